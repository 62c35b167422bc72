package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	openssh "golang.org/x/crypto/ssh/knownhosts"
)

// Trust says which key a host must show. The first field that knows the host decides; a host that none knows is refused.
type Trust struct {
	Any bool // no check at all
	// Files are in the format of known_hosts, and need not exist.
	// With none, they are $SSH_KNOWN_HOSTS, or else the user's and the system's.
	Files    []string
	Pinned   string // a key in the form of authorized_keys
	FirstUse bool   // accept any key, and report it in Client.FirstKey
}

// checker checks one host. Without algorithms, a host may offer a key of another type than the known one, and seem to be an impostor.
type checker struct {
	check      ssh.HostKeyCallback
	algorithms []string
	first      string
}

func (t Trust) checker(address string) (*checker, error) {
	if t.Any {
		return &checker{check: ssh.InsecureIgnoreHostKey()}, nil
	}
	files := t.files()
	known, err := knownhosts.NewDB(existing(files)...)
	if err != nil {
		return nil, err
	}
	c := &checker{algorithms: known.HostKeyAlgorithms(address)}
	var pinned ssh.PublicKey
	if len(c.algorithms) == 0 && t.Pinned != "" {
		if pinned, _, _, _, err = ssh.ParseAuthorizedKey([]byte(t.Pinned)); err != nil {
			return nil, fmt.Errorf("read the pinned key: %w", err)
		}
		c.algorithms = algorithmsOf(pinned)
	}
	c.check = func(host string, from net.Addr, key ssh.PublicKey) error {
		if certificate, ok := key.(*ssh.Certificate); ok && len(known.HostKeys(host)) == 0 {
			key = certificate.Key // no authority is known for this host, but its key can be pinned
		}
		err := known.HostKeyCallback()(host, from, key)
		listed, isKeyError := errors.AsType[*openssh.KeyError](err)
		shown := key.Type() + " " + ssh.FingerprintSHA256(key)
		switch {
		case err == nil:
		case !isKeyError:
			return fmt.Errorf("%w: %w", ErrHostKey, err)
		case len(listed.Want) > 0:
			return fmt.Errorf("%w: its key, %s, is not the one at %s:%d", ErrHostKey, shown, listed.Want[0].Filename, listed.Want[0].Line)
		case pinned != nil && !bytes.Equal(key.Marshal(), pinned.Marshal()):
			return fmt.Errorf("%w: its key, %s, is not the one that it first showed, %s; if the change is yours, add the new key to %s",
				ErrHostKey, shown, ssh.FingerprintSHA256(pinned), files[0])
		case pinned != nil:
		case t.FirstUse && c.first == "": // the check runs again whenever the session's keys are renewed
			c.first, pinned = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), key
		default:
			return fmt.Errorf("%w: it is not among the known hosts; check its key, %s, and add it to %s", ErrHostKey, shown, files[0])
		}
		return nil
	}
	return c, nil
}

func (t Trust) files() []string {
	if len(t.Files) > 0 {
		return t.Files
	}
	if files := filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS")); len(files) > 0 {
		return files
	}
	return []string{"~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"}
}

// existing leaves out files that are absent, and a home that a service may not enter.
func existing(files []string) []string {
	var found []string
	for _, name := range files {
		_, err := os.Stat(expandHome(name))
		hidden := strings.HasPrefix(name, "~/") && errors.Is(err, fs.ErrPermission)
		if !hidden && !errors.Is(err, fs.ErrNotExist) {
			found = append(found, expandHome(name))
		}
	}
	return found
}

func algorithmsOf(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}
