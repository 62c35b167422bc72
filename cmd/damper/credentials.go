package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// These are as in packaging/damper.service.
const (
	serviceUser      = "damper"
	serviceHome      = "/var/lib/damper"
	serviceConfigDir = "/etc/damper"
	serviceConfig    = serviceConfigDir + "/config.yaml"
	// ownPrefix marks the systemd credentials that come from the folder credentials, which no repository can name.
	ownPrefix = "own_"
)

// credentialMention is a whole setting, or a parameter of a URI.
var credentialMention = regexp.MustCompile(`(^|[?&]\w+=)credential:([^&]*)`)

// resolveCredentials turns each credential:NAME in a setting into the path of the service's copy of that file.
func resolveCredentials(setting string) (string, error) {
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	for _, mention := range credentialMention.FindAllStringSubmatch(setting, -1) {
		name := mention[2]
		file := filepath.Join(dir, ownPrefix+name)
		if dir == "" {
			return "", fmt.Errorf("credential:%s exists only within the systemd service; elsewhere give the path of a file", name)
		}
		if strings.Contains(name, "/") || !exists(file) {
			return "", fmt.Errorf("the service has no credential %q; put the file in %s/credentials, and restart the service", name, serviceConfigDir)
		}
		setting = strings.Replace(setting, mention[0], mention[1]+file, 1)
	}
	return setting, nil
}

// readSecretFile never quotes the name, which may be the secret itself, put there by mistake.
func readSecretFile(key, file string) (string, error) {
	if file == "" || strings.Contains(file, "://") {
		return "", fmt.Errorf("%s must name a file that holds the secret", key)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, errors.Unwrap(err))
	}
	secret := trimSecret(content)
	if secret == "" {
		return "", fmt.Errorf("%s: the file is empty", key)
	}
	return secret, nil
}

// trimSecret takes off what an editor may have put around a token.
func trimSecret(content []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
}
