package openstack

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/providers"
)

// isolate hides the OpenStack configuration of whoever runs the test, and moves to an empty directory.
func isolate(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Chdir(dir)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q in it", err, want)
	}
}

func TestOpen(t *testing.T) {
	const whole = "auth: {auth_url: $url, username: $user, password: $password, project_name: $project}"
	type files = map[string]string
	tests := map[string]struct {
		files     files
		variables string
		unnamed   bool
		err       string
	}{
		"the working directory": {files: files{"clouds.yaml": "clouds: {prod: {" + whole + "}}"}},
		"the user's directory, as Windows saves it": {
			files: files{"openstack/clouds.yml": "\ufeffclouds:\r\n  prod:\r\n    " + whole + "\r\n    interface: internalURL\r\n    verify: yes\r\n"},
		},
		"a chosen file and cloud": {
			files: files{"other.yaml": "clouds: {prod: {" + whole + "}}"}, variables: "OS_CLIENT_CONFIG_FILE=other.yaml OS_CLOUD=prod", unnamed: true,
		},
		"secure.yaml and a profile": {files: files{
			"clouds.yaml":        "clouds: {prod: {profile: acme, auth: {username: $user, password: stale, project-name: $project}}}",
			"secure.yaml":        "clouds: {prod: {auth: {password: $password}}}",
			"clouds-public.yaml": "public-clouds: {acme: {auth: {auth_url: $url}, regions: [RegionOne]}}",
		}},
		"the password in a variable": {
			files: files{"clouds.yaml": "clouds: {prod: {auth: {auth_url: $url, username: $user, project_name: $project}}}"}, variables: "OS_PASSWORD=$password",
		},
		"an openrc file": {
			variables: "OS_AUTH_URL=$url OS_USERNAME=$user OS_PASSWORD=$password OS_PROJECT_NAME=$project OS_USER_DOMAIN_NAME=Default OS_PROJECT_DOMAIN_ID=default",
			unnamed:   true,
		},
		"an application credential": {files: files{"clouds.yaml": `clouds: {prod: {auth_type: v3applicationcredential,
  auth: {auth_url: $url, application_credential_id: "$credential", application_credential_secret: CANARY-secret, project_name: $project}}}`}},
		"an application credential by name, in variables": {
			variables: "OS_AUTH_URL=$url OS_USERNAME=$user OS_APPLICATION_CREDENTIAL_NAME=damper OS_APPLICATION_CREDENTIAL_SECRET=CANARY-secret", unnamed: true,
		},
		"a token": {variables: "OS_AUTH_URL=$url OS_TOKEN=$token", unnamed: true},

		"no cloud":         {unnamed: true, err: "no cloud is chosen"},
		"an unknown cloud": {files: files{"clouds.yaml": "clouds: {prd: {}}"}, err: `there is no cloud "prod"; did you mean "prd"?`},
		"no auth":          {files: files{"clouds.yaml": "clouds:\n  prod: {}"}, err: `clouds.yaml:2: cloud "prod": auth_url is not set`},
		"a misspelt key": {
			files: files{"clouds.yaml": "clouds: {prod: {auth: {auth_url: $url, username: $user, pasword: CANARY}}}"},
			err:   `password is not set; is "pasword" a misspelling of it?`,
		},
		"a missing variable": {variables: "OS_AUTH_URL=$url OS_USERNAME=$user", unnamed: true, err: "OS_PASSWORD is not set"},
		"broken YAML":        {files: files{"clouds.yaml": "clouds:\n  prod:\n    password: !CANARY x\n"}, err: "clouds.yaml:3: this is not valid YAML"},
		"a wrong password": {
			files: files{"clouds.yaml": "clouds: {prod: {auth: {auth_url: $url, username: $user, password: CANARY, project_name: $project}}}"},
			err:   `cannot log in with cloud "prod": the credentials of user "demo" in project "demo" were refused`,
		},
		"a wrong region":   {files: files{"clouds.yaml": "clouds: {prod: {region_name: RegionOn, " + whole + "}}"}, err: `did you mean "RegionOne"?`},
		"single sign-on":   {files: files{"clouds.yaml": "clouds: {prod: {auth_type: v3oidcpassword, " + whole + "}}"}, err: `auth_type is "v3oidcpassword", not one of`},
		"a missing cacert": {files: files{"clouds.yaml": "clouds: {prod: {cacert: ca.pem, " + whole + "}}"}, err: "cacert cannot be read"},
	}

	isolate(t)
	cloud := sandboxCloud(t, false)
	auth := cloud.session.config.auth
	made := cloud.client.Post(fmt.Sprintf("%s/users/%s/application_credentials", auth.IdentityEndpoint, cloud.client.UserID()),
		`{"application_credential": {"name": "damper", "secret": "CANARY-secret"}}`)
	fill := strings.NewReplacer(
		"$url", auth.IdentityEndpoint, "$user", auth.Username, "$password", auth.Password, "$project", cloud.session.project.Name,
		"$credential", made["application_credential"].(map[string]any)["id"].(string), "$token", cloud.session.client.Token(),
	).Replace

	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			for path, content := range test.files {
				writeFile(t, path, fill(content))
			}
			for variable := range strings.FieldsSeq(fill(test.variables)) {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			name := "prod"
			if test.unnamed {
				name = ""
			}
			s, err := New(Options{}).Open(t.Context(), name)
			if err != nil && strings.Contains(err.Error(), "CANARY") {
				t.Errorf("the error shows a secret: %v", err)
			}
			if test.err != "" {
				wantError(t, err, test.err)
			} else if err != nil || s.Scope() != cloud.session.Scope() {
				t.Errorf("got session %v and error %v, want one in %s", s != nil, err, cloud.session.Scope())
			}
		})
	}
}

func TestOpenKeepsASessionUntilItsConfigurationChanges(t *testing.T) {
	isolate(t)
	cloud := sandboxCloud(t, false)
	open := func() providers.Session {
		s, err := cloud.provider.Open(t.Context(), cloud.name)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	if open() != providers.Session(cloud.session) {
		t.Error("it logged in again for nothing")
	}
	writeFile(t, filepath.Join(filepath.Dir(cloud.sandbox.CloudsFile), "secure.yaml"), "clouds: {sandbox: {interface: internal}}")
	if open() == providers.Session(cloud.session) {
		t.Error("it did not notice the change")
	}
}

func TestOpenVerifiesCertificates(t *testing.T) {
	isolate(t)
	server := httptest.NewUnstartedServer(sandbox.New(sandbox.Options{}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	writeFile(t, "clouds.yaml", string(sandbox.CloudsYAML(server.URL)))
	writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))

	_, err := New(Options{}).Open(t.Context(), "sandbox")
	wantError(t, err, "certificate signed by unknown authority")

	for _, setting := range []string{"cacert: ca.pem", "verify: false"} {
		writeFile(t, "secure.yaml", "clouds: {sandbox: {"+setting+"}}")
		s, err := New(Options{}).Open(t.Context(), "sandbox")
		if err == nil {
			_, err = s.Lookup(t.Context(), networks.name, "public")
		}
		if err != nil {
			t.Errorf("with %s: %v", setting, err)
		}
	}
}
