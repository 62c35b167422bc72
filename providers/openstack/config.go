package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// config is how to reach one cloud.
type config struct {
	origin   string // where it came from, for messages
	auth     gophercloud.AuthOptions
	endpoint gophercloud.EndpointOpts
	tls      *tls.Config
	// source is all that it was made from, certificates included.
	source []string
}

func (c config) equal(other config) bool { return slices.Equal(c.source, other.source) }

// loadConfig reads a cloud's entry in clouds.yaml, or the OS_* variables if it has no name.
func loadConfig(file, cloud string) (config, error) {
	given, err := findSettings(file, cloud)
	if err != nil {
		return config{}, err
	}
	c := config{origin: given.origin, source: []string{given.values.Key()}}
	c.auth = given.authOptions()
	availability := given.choice("interface", "public", "internal", "admin", "publicURL", "internalURL", "adminURL")
	c.endpoint = gophercloud.EndpointOpts{
		Region:       given.text("region_name"),
		Availability: gophercloud.Availability(strings.TrimSuffix(availability, "URL")),
	}
	c.loadTLS(given)
	return c, given.faults.Err()
}

// settings are a cloud's keys in one flat map, with those of auth among them.
type settings struct {
	origin string
	pos    diag.Pos // zero for variables
	values value.Value
	faults diag.List
}

// text returns the first of the keys that is set.
func (s *settings) text(keys ...string) string {
	for _, key := range keys {
		switch v := s.values.Get(key); {
		case v.IsEmpty():
		case v.Kind() == value.KindList || v.Kind() == value.KindMap:
			s.faultf(key, "must be text, not %s; put it in quotes", v.Kind())
		default:
			return v.PythonText().Text()
		}
	}
	return ""
}

func (s *settings) require(keys ...string) string {
	if !slices.ContainsFunc(keys, func(key string) bool { return !s.values.Get(key).IsEmpty() }) {
		hint := ""
		for _, key := range s.values.Keys() {
			if !isSetting(key) && diag.Suggest(key, keys) != "" {
				hint = fmt.Sprintf("; is %q a misspelling of it?", key)
			}
		}
		s.faultf(keys[0], "is not set%s", hint)
	}
	return s.text(keys...)
}

// choice returns a key's value, which must be one of allowed. The first is the default.
func (s *settings) choice(key string, allowed ...string) string {
	chosen := cmp.Or(s.text(key), allowed[0])
	i := slices.IndexFunc(allowed, func(a string) bool { return strings.EqualFold(a, chosen) })
	if i < 0 {
		s.faultf(key, "is %q, not one of %s%s", chosen, strings.Join(allowed, ", "), diag.Suggest(chosen, allowed))
	}
	return allowed[max(i, 0)]
}

func (s *settings) flag(key string, otherwise bool) bool {
	if s.text(key) == "" {
		return otherwise
	}
	return slices.Contains([]string{"true", "yes", "1"}, s.choice(key, "true", "false", "yes", "no", "1", "0"))
}

func (s *settings) faultf(key, format string, args ...any) {
	name := fmt.Sprintf("%s: %s", s.origin, key)
	if s.pos == (diag.Pos{}) {
		name = variableFor(key)
	}
	s.faults.Addf(cmp.Or(s.values.Get(key).Pos(), s.pos), "%s %s", name, fmt.Sprintf(format, args...))
}

func (s *settings) authOptions() gophercloud.AuthOptions {
	auth := gophercloud.AuthOptions{IdentityEndpoint: s.require("auth_url")}
	if url := auth.IdentityEndpoint; url != "" && !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") {
		s.faultf("auth_url", "must begin with https:// or http://")
	}
	method := "password"
	switch {
	case s.text("auth_type") != "":
		method = strings.TrimPrefix(s.choice("auth_type", "password", "v3password", "v3applicationcredential", "token", "v3token"), "v3")
	case s.text("application_credential_id", "application_credential_name") != "":
		method = "applicationcredential"
	case s.text("token") != "" && s.text("password") == "":
		method = "token"
	}

	switch method {
	case "applicationcredential":
		auth.ApplicationCredentialSecret = s.require("application_credential_secret")
		if auth.ApplicationCredentialID = s.text("application_credential_id"); auth.ApplicationCredentialID == "" {
			auth.ApplicationCredentialName = s.require("application_credential_id", "application_credential_name")
			s.readUser(&auth)
		}
		auth.Scope = &gophercloud.AuthScope{} // it belongs to one project, and Keystone refuses to be told which
		return auth
	case "token":
		auth.TokenID = s.require("token")
	default:
		auth.Password = s.require("password")
		s.readUser(&auth)
	}

	// With no project, Keystone takes the token's, or the user's default one.
	auth.Scope = &gophercloud.AuthScope{ProjectID: s.text("project_id", "tenant_id")}
	if name := s.text("project_name", "tenant_name"); auth.Scope.ProjectID == "" && name != "" {
		auth.Scope.ProjectName = name
		auth.Scope.DomainID, auth.Scope.DomainName = s.domain("project_")
	}
	return auth
}

func (s *settings) readUser(auth *gophercloud.AuthOptions) {
	if auth.UserID = s.text("user_id"); auth.UserID == "" {
		auth.Username = s.require("username")
		auth.DomainID, auth.DomainName = s.domain("user_")
	}
}

// domain returns the ID or the name of the user's or the project's domain.
func (s *settings) domain(of string) (id, name string) {
	for _, prefix := range []string{of, ""} {
		if id := s.text(prefix + "domain_id"); id != "" {
			return id, ""
		}
		if name := s.text(prefix + "domain_name"); name != "" {
			return "", name
		}
	}
	return cmp.Or(s.text("default_domain"), "default"), ""
}

func (c *config) loadTLS(s *settings) {
	read := func(key string) []byte {
		path := s.text(key)
		if path == "" {
			return nil
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			s.faultf(key, "cannot be read: %v", err)
		}
		c.source = append(c.source, string(data))
		return data
	}
	c.tls = &tls.Config{InsecureSkipVerify: !s.flag("verify", true) || s.flag("insecure", false)}
	if authorities := read("cacert"); authorities != nil {
		if c.tls.RootCAs = x509.NewCertPool(); !c.tls.RootCAs.AppendCertsFromPEM(authorities) {
			s.faultf("cacert", "holds no PEM certificate")
		}
	}
	if certificate := read("cert"); certificate != nil {
		key := read("key")
		if key == nil {
			key = certificate
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			s.faultf("cert", "cannot be used: %v", err)
		}
		c.tls.Certificates = []tls.Certificate{pair}
	}
}
