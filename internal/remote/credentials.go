package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// maxKeySize keeps a path such as /dev/zero from filling the memory.
const maxKeySize = 1 << 20

// Credentials are offered in the order of the fields. Nothing is offered that is not named here.
type Credentials struct {
	Key      string // a private key's text
	KeyFile  string // may begin with ~/
	Agent    bool   // the keys of the agent at $SSH_AUTH_SOCK, if there is one
	HomeKeys bool   // those of ~/.ssh/id_* that exist and have no passphrase
	Password string // also unlocks Key and KeyFile, if they have a passphrase
	Blank    bool   // offer Password even if it is empty, as it is on a new network device
}

// methods returns the ways to log in. They work until ctx ends.
func (c Credentials) methods(ctx context.Context) ([]ssh.AuthMethod, error) {
	signers, err := c.signers(ctx)
	if err != nil {
		return nil, err
	}
	var methods []ssh.AuthMethod
	if len(signers) > 0 {
		methods = append(methods, ssh.PublicKeys(signers...)) // as one, since the library tries a method once
	}
	if c.Password != "" || c.Blank {
		methods = append(methods, ssh.Password(c.Password), ssh.KeyboardInteractive(c.answer))
	}
	if len(methods) == 0 {
		return nil, errors.New("there is no key or password to log in with")
	}
	return methods, nil
}

func (c Credentials) signers(ctx context.Context) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	if c.Key != "" {
		signer, err := parseKey([]byte(c.Key), c.Password)
		if err != nil {
			return nil, fmt.Errorf("the given key %w", err)
		}
		signers = append(signers, signer)
	}
	if c.KeyFile != "" {
		signer, err := readKey(c.KeyFile, c.Password)
		if err != nil {
			return nil, err
		}
		signers = append(signers, signer)
	}
	if c.Agent {
		signers = append(signers, agentKeys(ctx)...)
	}
	if c.HomeKeys {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if signer, err := readKey("~/.ssh/"+name, ""); err == nil {
				signers = append(signers, signer)
			}
		}
	}
	return signers, nil
}

// answer gives the password to hosts that ask for it as a question, as PAM and many network devices do.
func (c Credentials) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i := range answers {
		if !echoed[i] {
			answers[i] = c.Password
		}
	}
	return answers, nil
}

// agentKeys passes over an agent that is out of reach, as ssh does.
func agentKeys(ctx context.Context) []ssh.Signer {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	signers, _ := agent.NewClient(socket).Signers()
	return signers
}

func readKey(name, passphrase string) (ssh.Signer, error) {
	file, err := os.Open(expandHome(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeySize))
	if err != nil {
		return nil, err
	}
	signer, err := parseKey(text, passphrase)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return signer, nil
}

// parseKey returns errors that end a sentence about the key, and quote none of it.
func parseKey(text []byte, passphrase string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); err != nil {
			return nil, errors.New("is locked by a passphrase")
		}
	}
	if err != nil {
		return nil, errors.New("is not a private key in OpenSSH or PEM form")
	}
	return signer, nil
}

func expandHome(name string) string {
	rest, ok := strings.CutPrefix(name, "~/")
	home, err := os.UserHomeDir()
	if !ok || err != nil {
		return name
	}
	return filepath.Join(home, rest)
}
