package permit_test

import (
	"testing"

	"github.com/damperhq/damper/internal/permit"
)

func TestLimits(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	listed := permit.Limits{
		Clouds: []string{"dev-*"}, Secrets: []string{"web_*", "db"}, SSHKeys: []string{"/keys/web", "~/.ssh/deploy"},
		SSHHosts: []string{"192.0.2.0/25", "2001:db8::1", "*.Web.example", "db*", "198.51.100.*"},
	}.Closed("prod", "")
	closed, all := permit.Limits{}.Closed("prod", ""), []string{permit.All}
	for name, test := range map[string]struct {
		check            func(string) error
		allowed, refused []string
	}{
		"listed clouds, without the default": {listed.Cloud, []string{"dev-a"}, []string{"prod", "", "dev", "xdev-a"}},
		"listed secrets":                     {listed.Secret, []string{"web_tls", "db"}, []string{"db2", "DB", "*"}},
		"listed keys": {
			listed.SSHKey, []string{"/keys/web/a", "/keys//web/./b", "~/.ssh/deploy", "/home/ops/.ssh/deploy"},
			[]string{"/keys/website", "/keys/web/../db", "/keys/web/link/../a", "~/.ssh/id_rsa", "web/a"},
		},
		"listed hosts": {
			listed.SSHHost, []string{"192.0.2.5", "::ffff:192.0.2.5", "2001:DB8:0::1", "a.web.example", "db1", "198.51.100.7"},
			[]string{"192.0.2.200", "192.0.2.5.example", "web.example", "a.b.web.example", "db1.example", "198.51.100.example", "2001:db8::1%lo", ""},
		},
		"the default cloud":       {closed.Cloud, []string{"prod"}, []string{"dev", ""}},
		"the cloud of variables":  {permit.Limits{}.Closed("", "").Cloud, []string{""}, []string{"prod"}},
		"an empty list of clouds": {permit.Limits{Clouds: []string{}}.Closed("prod", "").Cloud, nil, []string{"prod"}},
		"no secret":               {closed.Secret, nil, []string{"db", ""}},
		"no host":                 {closed.SSHHost, nil, []string{"db1"}},
		"no key":                  {closed.SSHKey, nil, []string{"key"}},
		"every key":               {permit.Limits{SSHKeys: all}.Closed("", "").SSHKey, []string{"../key"}, nil},
		"no limit":                {permit.Limits{}.Cloud, []string{"prod", ""}, nil},
	} {
		for _, each := range test.allowed {
			if err := test.check(each); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		for _, each := range test.refused {
			if test.check(each) == nil {
				t.Errorf("%s: %q is allowed", name, each)
			}
		}
	}
}

func TestAPatternThatCouldMatchNoHostIsRefused(t *testing.T) {
	for pattern, sound := range map[string]bool{"*": true, "::1": true, "10.0.0.0/8": true, "a:22": false, "me@a": false, "10.0.0.0/33": false, "": false} {
		if err := permit.CheckHost(pattern); (err == nil) != sound {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}
