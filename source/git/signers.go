package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const (
	pgpKeysHeader      = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	sshSignatureHeader = "-----BEGIN SSH SIGNATURE-----"
)

// signers are the keys that may sign the commit at the tip.
type signers struct {
	pgp []string // armoured blocks
	ssh []ssh.PublicKey
}

func readSigners(files []string) (signers, error) {
	var s signers
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			err = s.add(file, strings.TrimPrefix(string(data), "\ufeff"))
		}
		if err != nil {
			return signers{}, err
		}
	}
	return s, nil
}

// add takes what gpg --export --armor writes, or SSH keys as in a .pub or an allowed_signers file.
func (s *signers) add(file, text string) error {
	if blocks := strings.Split(text, pgpKeysHeader); len(blocks) > 1 {
		for _, block := range blocks[1:] {
			s.pgp = append(s.pgp, pgpKeysHeader+block)
		}
		return nil
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The principals of an allowed_signers line stand where this parser takes options.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Replace(line, ` namespaces="git" `, " ", 1)))
		if err != nil {
			return fmt.Errorf(`%s:%d: expected an SSH public key, with no option but namespaces="git"`, file, i+1)
		}
		s.ssh = append(s.ssh, key)
	}
	return nil
}

func (s signers) verify(commit *object.Commit) error {
	switch {
	case commit.PGPSignature == "":
		return errors.New("it is not signed")
	case strings.HasPrefix(commit.PGPSignature, sshSignatureHeader):
		return s.verifySSH(commit)
	}
	for _, keys := range s.pgp {
		if _, err := commit.Verify(keys); err == nil {
			return nil
		}
	}
	return errors.New("it has no valid signature by a listed GPG key")
}

func (s signers) verifySSH(commit *object.Commit) error {
	signature, err := sshsig.Unarmor([]byte(commit.PGPSignature))
	if err != nil {
		return fmt.Errorf("its signature cannot be read: %w", err)
	}
	for _, key := range s.ssh {
		if bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) {
			signed, err := unsigned(commit)
			if err == nil {
				err = sshsig.Verify(signed, signature, key, signature.HashAlgorithm, "git")
			}
			if err != nil {
				return fmt.Errorf("its signature is not valid: %w", err)
			}
			return nil
		}
	}
	return fmt.Errorf("it is signed by %s, which is not listed", ssh.FingerprintSHA256(signature.PublicKey))
}

func unsigned(commit *object.Commit) (io.Reader, error) {
	var encoded plumbing.MemoryObject
	if err := commit.EncodeWithoutSignature(&encoded); err != nil {
		return nil, err
	}
	return encoded.Reader()
}

// admit fails unless a listed key has signed the commit. The files are read each time, so a new key needs no restart.
func admit(tip *checkout, signerFiles []string) error {
	if len(signerFiles) == 0 {
		return nil
	}
	s, err := readSigners(signerFiles)
	if err == nil {
		err = s.verify(tip.commit)
	}
	if err != nil {
		return fmt.Errorf("commit %.12s is refused: %w", tip.revision.ID, err)
	}
	return nil
}
