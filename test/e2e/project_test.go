//go:build lab

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

const authURL = "http://127.0.0.1:5000/v3"

type object = sandboxtest.Object

// project is an OpenStack project of the test's own, so that all in it can be accounted for.
type project struct {
	*sandboxtest.Client
	name, cloudsFile string
}

// newProject starts with objects that are not Damper's, some named like those of its stacks.
func newProject(t *testing.T) *project {
	if os.Getenv("LAB") == "" {
		t.Fatal(`this test needs the lab: test/lab/lab up && eval "$(test/lab/lab env)"`)
	}
	p := &project{name: "e2e-" + strings.ToLower(rand.Text()[:6]), cloudsFile: filepath.Join(t.TempDir(), "clouds.yaml")}
	admin := sandboxtest.NewClient(t, sandboxtest.Login{AuthURL: authURL, User: "admin", Password: "lab", Project: "admin"})
	id := idOf(admin.Post("identity/projects", object{"project": object{"name": p.name}})["project"])
	t.Cleanup(func() { admin.Delete("identity/projects/" + id) })
	admin.Put(fmt.Sprintf("identity/projects/%s/users/%s/roles/%s", id, admin.ID("identity/users", "demo"), admin.ID("identity/roles", "member")), nil)
	p.Client = sandboxtest.NewClient(t, sandboxtest.Login{AuthURL: authURL, User: "demo", Password: "lab", Project: p.name})
	clouds := fmt.Sprintf("clouds: {e2e: {auth: {auth_url: %q, username: demo, password: lab, project_name: %s, user_domain_id: default, project_domain_id: default}}}", authURL, p.name)
	must(t, os.WriteFile(p.cloudsFile, []byte(clouds), 0o600))

	private := p.create(t, "network/networks", "network", object{"name": "private"})
	p.Post("network/subnets", object{"subnet": object{"network_id": private, "ip_version": 4, "cidr": "10.0.0.0/16"}})
	p.create(t, "network/security-groups", "security_group", object{"name": "fleet", "description": "a colleague's"})
	p.create(t, "network/security-groups", "security_group", object{"name": "colleague"})
	p.create(t, "network/ports", "port", object{"name": "colleague", "network_id": private})
	return p
}

func (p *project) create(t *testing.T, collection, key string, body object) string {
	id := idOf(p.Post(collection, object{key: body})[key])
	t.Cleanup(func() { p.Do("DELETE", collection+"/"+id, nil) })
	return id
}

func idOf(item any) string { return fmt.Sprint(item.(object)["id"]) }

// snapshot describes each object by its ID, with all that a write would change.
func (p *project) snapshot() map[string]string {
	own := "?project_id=" + p.ProjectID()
	all := map[string]string{}
	for _, collection := range []string{
		"compute/servers/detail", "volume/volumes/detail", "network/networks" + own, "network/subnets" + own, "network/ports" + own,
		"network/routers" + own, "network/floatingips" + own, "network/security-groups" + own,
	} {
		kind := strings.FieldsFunc(collection, func(r rune) bool { return r == '/' || r == '?' })[1]
		for _, item := range p.List(collection) {
			all[kind+" "+idOf(item)] = fmt.Sprint(item["name"], " ", item["status"], " ", item["revision_number"], " ", item["updated"], " ", item["updated_at"])
		}
	}
	return all
}

// openstack runs the real client.
func (p *project) openstack(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Getenv("LAB"), append([]string{
		"run", "env", "-u", "OS_CLOUD", "openstack", "--os-auth-url", authURL, "--os-username", "demo", "--os-password", "lab",
		"--os-project-name", p.name, "--os-user-domain-id", "default", "--os-project-domain-id", "default",
	}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("openstack %s: %v\n%s", args, err, out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
