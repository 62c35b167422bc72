package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// These are as in packaging/damper.service.
const (
	serviceUser      = "damper"
	serviceHome      = "/var/lib/damper"
	serviceConfigDir = "/etc/damper"
	// ownPrefix marks the systemd credentials that come from the folder credentials, which no repository can name.
	ownPrefix = "own_"
)

// resolveCredential turns a setting of the form credential:NAME into the path of the service's copy of that file.
func resolveCredential(setting string) (string, error) {
	name, ok := strings.CutPrefix(setting, "credential:")
	if !ok {
		return setting, nil
	}
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	if dir == "" {
		return "", fmt.Errorf("%s exists only within the systemd service; elsewhere give the path of a file", setting)
	}
	if file := filepath.Join(dir, ownPrefix+name); !strings.Contains(name, "/") && exists(file) {
		return file, nil
	}
	return "", fmt.Errorf("the service has no credential %q; put the file in %s/credentials, and restart the service", name, serviceConfigDir)
}
