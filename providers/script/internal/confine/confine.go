// Package confine starts programs that run as the daemon's user, but cannot reach its files or its process.
package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits says what a program may reach, besides the system's programs and settings, which it may read.
type Limits struct {
	Folder  string   // the one place where it may write
	Private []string // what it may not read even among the system's folders
}

// system holds what ordinary programs read. resolv.conf is often a link into /run.
var system = []string{"/bin", "/etc", "/etc/resolv.conf", "/lib", "/lib32", "/lib64", "/nix/store", "/opt", "/proc", "/sbin", "/sys", "/usr"}

// credentials lists the usual places of the daemon's credentials, and of the system's in case the daemon is root.
func credentials() []string {
	paths := []string{
		"/etc/credstore", "/etc/damper", "/etc/gshadow", "/etc/gshadow-", "/etc/libvirt", "/etc/openstack", "/etc/pki/libvirt",
		"/etc/shadow", "/etc/shadow-", "/etc/ssl/private", "clouds.yaml", "secure.yaml",
		os.Getenv("CREDENTIALS_DIRECTORY"), os.Getenv("OS_CLIENT_CONFIG_FILE"), os.Getenv("OS_KEY"), os.Getenv("XDG_CONFIG_HOME"),
	}
	if file := os.Getenv("OS_CLIENT_CONFIG_FILE"); file != "" {
		paths = append(paths, filepath.Join(filepath.Dir(file), "secure.yaml"))
	}
	if home, _ := os.UserHomeDir(); home != "/" {
		paths = append(paths, home)
	}
	hostKeys, _ := filepath.Glob("/etc/ssh/*_key")
	return append(paths, hostKeys...)
}

// view is what may be read. The kernel can only allow, so a folder with something private in it is allowed entry by entry.
type view struct {
	folders, files []string
	listed         []string // folders whose names alone may be read
}

func newView(roots, private []string) view {
	var v view
	private = resolve(private)
	for _, root := range resolve(roots) {
		v.add(root, private)
	}
	return v
}

func (v *view) add(path string, private []string) {
	info, err := os.Lstat(path)
	switch {
	case err != nil, info.Mode()&os.ModeSymlink != 0: // a link is judged by where it leads
	case slices.ContainsFunc(private, func(p string) bool { return within(path, p) }):
	case !info.IsDir():
		v.files = append(v.files, path)
	case !slices.ContainsFunc(private, func(p string) bool { return within(p, path) }):
		v.folders = append(v.folders, path)
	default:
		v.listed = append(v.listed, path)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			v.add(filepath.Join(path, entry.Name()), private)
		}
	}
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// resolve returns the real paths of those that exist.
func resolve(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		path, _ = filepath.Abs(path)
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	return resolved
}
