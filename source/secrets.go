package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/damperhq/damper/internal/value"
)

const maxSecretSize = 1 << 20

// secretName has no separator and no leading dot, so it cannot lead out of the folder.
var secretName = regexp.MustCompile(`^[\w-][\w.-]{0,254}$`)

// Secrets returns a function that reads the secrets that a repository names, each from the file in dir whose name is prefix and its own.
func Secrets(dir, prefix string) func(name string) (value.Value, error) {
	return func(name string) (value.Value, error) {
		if !secretName.MatchString(name) {
			return value.Null, fmt.Errorf(`%.300q cannot name a secret: use letters, digits, "_", "-" and, after the first, "."`, name)
		}
		if dir == "" {
			return value.Null, fmt.Errorf("secret %q needs a folder of secrets; pass --secrets", name)
		}
		data, err := readSecret(filepath.Join(dir, prefix+name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return value.Null, fmt.Errorf("there is no secret %q in %s", prefix+name, dir)
		case err != nil:
			return value.Null, fmt.Errorf("cannot read secret %q: %w", name, cause(err))
		}
		return value.String(string(withoutLineEnd(bytes.TrimPrefix(data, []byte("\ufeff"))))).Secret(), nil
	}
}

func readSecret(file string) ([]byte, error) {
	switch info, err := os.Stat(file); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() > maxSecretSize:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSecretSize>>20)
	}
	return os.ReadFile(file)
}

// withoutLineEnd drops what an editor adds to one line. Several lines, such as a private key's, keep theirs.
func withoutLineEnd(data []byte) []byte {
	if line := bytes.TrimRight(data, "\r\n"); !bytes.Contains(line, []byte("\n")) {
		return line
	}
	return data
}
