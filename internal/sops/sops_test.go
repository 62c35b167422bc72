package sops_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/sops/sopstest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

const plain = `# a comment
parameters:
  password: "CANARY-1: é"
  key: |
    CANARY-2
    second line
  port: 5432
  ratio: 0.5
  debug: false
  empty: ""
  nothing: null
  hosts:
    # a comment in a list
    - CANARY-3
    - {name: CANARY-4}
  word_unencrypted: "yes"
  numbers_unencrypted: [1, 2.5, true, 3.0]
`

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	document, err := yaml.Parse("env.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestOpensWhatSOPSWrites(t *testing.T) {
	key := sopstest.NewKey(t)
	asJSON, err := parse(t, plain).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	for name, encrypted := range map[string]string{
		"YAML":          key.Encrypt("env.yaml", plain),
		"JSON":          key.Encrypt("env.json", string(asJSON)),
		"some keys":     key.Encrypt("env.yaml", plain, "--encrypted-regex", "^(password|key|hosts)$"),
		"a partial MAC": key.Encrypt("env.yaml", plain, "--mac-only-encrypted"),
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(key.Encrypt("env.yaml", plain), "\n", "\r\n"),
	} {
		got, err := sops.Keys(key.File).Open(parse(t, encrypted))
		if err != nil || !got.Equal(parse(t, plain)) {
			t.Errorf("%s: got %s, %v", name, got.Reveal(), err)
		}
		if shown := got.String(); strings.Contains(shown, "CANARY") || !strings.Contains(shown, "yes") {
			t.Errorf("%s: exactly the encrypted values should be secret: %s", name, shown)
		}
	}
}

func TestRefusesWhatItCannotTrust(t *testing.T) {
	key := sopstest.NewKey(t)
	encrypted := key.Encrypt("env.yaml", plain)
	for _, test := range []struct{ keys, text, want string }{
		{key.File, strings.Replace(encrypted, `"yes"`, `"no"`, 1), "does not match its MAC"},
		{key.File, regexp.MustCompile(`    port: .*\n`).ReplaceAllString(encrypted, ""), "does not match its MAC"},
		{key.File, strings.Replace(encrypted, "password:", "banner:", 1), "env.yaml:3: the value cannot be decrypted"},
		{sopstest.NewKey(t).File, encrypted, "has no key for age1"},
		{"", encrypted, "--age-key"},
		{key.File, "a: b\nsops: {mac: x, pgp: [{fp: AB}]}", "env.yaml:2: cannot decrypt the file: it has no age recipient"},
	} {
		if got, err := sops.Keys(test.keys).Open(parse(t, test.text)); err == nil || !strings.Contains(err.Error(), test.want) || !got.IsNull() {
			t.Errorf("got %s, %v; want %q", got, err, test.want)
		}
	}
}

func TestWithNoOpenerValuesAreUnknown(t *testing.T) {
	const sealed = `"ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"`
	got, err := sops.Opener(nil).Open(parse(t, "parameters: {password: "+sealed+", user: ops}\nsops: {mac: "+sealed+"}"))
	password := got.Get("parameters").Get("password")
	if err != nil || got.Has("sops") || !password.IsUnknown() || !password.IsSecret() || got.Get("parameters").Get("user").Text() != "ops" {
		t.Errorf("got %s, %v", got, err)
	}
}
