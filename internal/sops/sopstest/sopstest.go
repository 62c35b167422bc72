// Package sopstest encrypts files for tests, with the real sops.
package sopstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

// Key is a new age key.
type Key struct {
	File      string
	t         *testing.T
	recipient string
}

// NewKey skips the test where sops is not installed.
func NewKey(t *testing.T) Key {
	t.Helper()
	if _, err := exec.LookPath("sops"); err != nil {
		t.Skip("sops is not installed")
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	key := Key{File: filepath.Join(t.TempDir(), "keys.txt"), t: t, recipient: identity.Recipient().String()}
	if err := os.WriteFile(key.File, []byte(identity.String()+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return key
}

// Encrypt returns text encrypted, in the format that name's extension stands for.
func (k Key) Encrypt(name, text string, options ...string) string {
	k.t.Helper()
	sops := exec.Command("sops", slices.Concat([]string{"--encrypt", "--age", k.recipient, "--filename-override", name}, options, []string{"/dev/stdin"})...)
	sops.Stdin, sops.Stderr = strings.NewReader(text), k.t.Output()
	encrypted, err := sops.Output()
	if err != nil {
		k.t.Fatal(err)
	}
	return string(encrypted)
}
