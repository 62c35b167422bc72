package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("this test signs with %s", program)
	}
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatalf("%s %s: %v", program, args, err)
	}
	return string(out)
}

// sshSigner and gpgSigner return what git takes as a signing key, and the public key as the operator would list it.
func sshSigner(t *testing.T) (key, listed string) {
	key = filepath.Join(t.TempDir(), "key")
	output(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	return key, "# Ops\r\nann@example.org,bob@example.org namespaces=\"git\" " + output(t, "ssh-keygen", "-y", "-f", key)
}

func gpgSigner(t *testing.T) (key, listed string) {
	key = filepath.Base(t.TempDir()) + "@example.org"
	output(t, "gpg", "--batch", "--passphrase", "", "--quick-generate-key", key, "ed25519")
	t.Cleanup(func() { output(t, "gpgconf", "--kill", "gpg-agent") })
	return key, output(t, "gpg", "--export", "--armor", key)
}

func TestOnlySignedCommitsAreFollowed(t *testing.T) {
	t.Setenv("GNUPGHOME", t.TempDir())
	for format, newSigner := range map[string]func(*testing.T) (string, string){"ssh": sshSigner, "openpgp": gpgSigner} {
		t.Run(format, func(t *testing.T) {
			o, list := newOrigin(t), filepath.Join(t.TempDir(), "signers")
			o.git("config", "gpg.format", format)
			ours, listed := newSigner(t)
			theirs, unlisted := newSigner(t)
			write(t, list, listed)
			open := func() *Source {
				s, err := Open(Options{URL: o.bare, SignerFiles: []string{list}})
				if err != nil {
					t.Fatal(err)
				}
				return s
			}
			s := open()
			expect := func(s *Source, want, problem string) {
				t.Helper()
				var got string
				revision, err := s.Fetch(t.Context())
				if revision != nil {
					got = revision.ID
				}
				if got != want || (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
					t.Errorf("got %q, %v; want %q, %q", got, err, want, problem)
				}
			}

			good := o.push("one", "-S"+ours)
			expect(s, good, "")
			o.push("two")
			expect(s, good, "is not signed")
			expect(open(), "", "is not signed")

			// A good signature on other content.
			forged := filepath.Join(t.TempDir(), "commit")
			write(t, forged, strings.Replace(o.git("cat-file", "commit", good), o.git("rev-parse", good+"^{tree}"), o.git("rev-parse", "HEAD^{tree}"), 1)+"\n")
			o.git("push", "--force", "origin", o.git("hash-object", "-w", "-t", "commit", forged)+":refs/heads/main")
			expect(s, good, "valid")

			later := o.push("three", "-S"+theirs)
			expect(s, good, "listed")
			write(t, list, listed+unlisted)
			expect(s, later, "")
		})
	}
}

func TestSignersThatWouldNotBeHeededAreRefused(t *testing.T) {
	_, listed := sshSigner(t)
	list := filepath.Join(t.TempDir(), "signers")
	write(t, list, strings.Replace(listed, `namespaces="git"`, `valid-before="20200101"`, 1))
	if _, err := Open(Options{URL: os.TempDir(), SignerFiles: []string{list}}); err == nil || !strings.Contains(err.Error(), "signers:2: expected an SSH public key") {
		t.Errorf("got %v", err)
	}
}
