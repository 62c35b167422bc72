package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
)

// runAsService runs this command again as systemd would run the daemon: as its user, with copies of its credentials.
// Root would pass checks that the service fails, and could leave files in the state that the service cannot open.
func runAsService(cmd *cobra.Command) error {
	account, err := serviceAccount()
	if err != nil {
		return fmt.Errorf("find the service's user: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/run", "damper-doctor") // in memory
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := copyCredentials(dir, int(account.Uid)); err != nil {
		return fmt.Errorf("copy the service's credentials: %w", err)
	}
	child := exec.CommandContext(cmd.Context(), self, os.Args[1:]...)
	child.Dir, child.Stdout, child.Stderr = "/", os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	child.Env = []string{
		"HOME=" + serviceHome, "STATE_DIRECTORY=" + serviceHome, "USER=" + serviceUser, "CREDENTIALS_DIRECTORY=" + dir,
		"OS_CLIENT_CONFIG_FILE=" + filepath.Join(dir, "clouds.yaml"), "TERM=" + os.Getenv("TERM"), "NO_COLOR=" + os.Getenv("NO_COLOR"),
	}
	err = child.Run()
	if _, said := errors.AsType[*exec.ExitError](err); said {
		return exitFailure
	}
	return err
}

func serviceAccount() (*syscall.Credential, error) {
	account, err := user.Lookup(serviceUser)
	if err != nil {
		return nil, err
	}
	groups, err := account.GroupIds()
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, fault := strconv.ParseUint(text, 10, 32)
		ids, err = append(ids, uint32(id)), errors.Join(err, fault)
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, err
}

// copyCredentials fills dir with what the next start would load. Those of the running service bring what drop-ins add.
func copyCredentials(dir string, owner int) error {
	files := map[string]string{}
	for _, folder := range [][2]string{
		{"/run/credentials/damper.service", ""}, {serviceConfigDir + "/credentials", ownPrefix}, {serviceConfigDir + "/secrets", credentialPrefix},
	} {
		entries, err := os.ReadDir(folder[0])
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			if !entry.IsDir() {
				files[folder[1]+entry.Name()] = filepath.Join(folder[0], entry.Name())
			}
		}
	}
	files["clouds.yaml"] = serviceConfigDir + "/clouds.yaml"
	for name, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		name = filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(name, content, 0o400), os.Chown(name, owner, -1)); err != nil {
			return err
		}
	}
	return os.Chown(dir, owner, -1) // last, so that root writes nothing in a folder of another user's
}
