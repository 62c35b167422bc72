package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
	"github.com/spf13/pflag"
)

// credentialPrefix tells the systemd credentials that a repository may use from the daemon's own.
const credentialPrefix = "secret_"

type secretFlags struct{ dir, ageKey string }

func (f *secretFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "secrets", "", "folder with a file for each secret (default: the systemd credentials named "+credentialPrefix+"*)")
	flags.StringVar(&f.ageKey, "age-key", "", "file of age keys for SOPS files (default $SOPS_AGE_KEY_FILE, or where sops looks)")
}

func (f *secretFlags) reader() func(name string) (value.Value, error) {
	if f.dir != "" {
		return source.Secrets(f.dir, "")
	}
	return source.Secrets(os.Getenv("CREDENTIALS_DIRECTORY"), credentialPrefix)
}

func (f *secretFlags) keys() sops.Keys {
	var usual string
	if config, err := os.UserConfigDir(); err == nil && exists(filepath.Join(config, "sops", "age", "keys.txt")) {
		usual = filepath.Join(config, "sops", "age", "keys.txt")
	}
	return sops.Keys(cmp.Or(f.ageKey, os.Getenv("SOPS_AGE_KEY_FILE"), usual))
}
