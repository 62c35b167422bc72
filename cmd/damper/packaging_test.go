package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Every setting that the packaged config suggests is one that the daemon takes.
func TestPackagedConfig(t *testing.T) {
	sample, err := os.ReadFile("../../packaging/config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", dir)
	config := regexp.MustCompile(`(?m)^#([a-z]|  -)`).ReplaceAllString(string(sample), "$1")
	config = strings.ReplaceAll(config, serviceConfigDir, dir)
	faults := []error{os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600), os.CopyFS(filepath.Join(dir, "policy"), os.DirFS("../../examples/house-rules/policy"))}
	for _, mention := range regexp.MustCompile(`credential:([a-z-]+)`).FindAllStringSubmatch(config, -1) {
		faults = append(faults, os.WriteFile(filepath.Join(dir, ownPrefix+mention[1]), []byte("https://example.org"), 0o600))
	}

	a, root := &app{}, &cobra.Command{}
	a.register(root)
	cmd, f := a.daemonCommand()
	root.AddCommand(cmd)
	faults = append(faults, cmd.ParseFlags([]string{"--config", filepath.Join(dir, "config.yaml")}), cmd.PreRunE(cmd, nil))
	for _, each := range f.parts {
		if checked, ok := each.(checkedPart); ok {
			faults = append(faults, checked.check())
		}
	}
	if err := errors.Join(faults...); err != nil || !strings.HasSuffix(a.libvirt.URI, "keyfile="+filepath.Join(dir, "own_kvm-key")) {
		t.Errorf("libvirt_uri is %q: %v", a.libvirt.URI, err)
	}
}
