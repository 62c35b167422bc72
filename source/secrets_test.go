package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecrets(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "secrets")
	if err := os.MkdirAll(filepath.Join(dir, "folder"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"user": "admin\n", "windows": "\ufeffadmin\r\n", "spaced": " a b \n", "key": "one\ntwo\n",
		"large": strings.Repeat("x", maxSecretSize+1), "../outside": "other",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"user": "admin", "windows": "admin", "spaced": " a b ", "key": "one\ntwo\n"} {
		if got, err := Secrets(dir, "")(name); err != nil || !got.IsSecret() || got.Reveal().Text() != want {
			t.Errorf("%s is %q, %v; want the secret %q", name, got.Reveal().Text(), err, want)
		}
	}
	for name, want := range map[string]string{
		"absent": "there is no secret", "folder": "not a file", "large": "limit of 1 MiB",
		"../outside": "cannot name", "..": "cannot name", "": "cannot name", filepath.Join(top, "outside"): "cannot name",
	} {
		if _, err := Secrets(dir, "")(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", name, err, want)
		}
	}
	if _, err := Secrets("", "")("user"); err == nil || !strings.Contains(err.Error(), "--secrets") {
		t.Errorf("with no folder: %v", err)
	}
}
