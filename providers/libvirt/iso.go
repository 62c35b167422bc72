package libvirt

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
)

const sectorSize = 2048

// buildISO returns an ISO 9660 image with Joliet names. The same files give the same bytes.
func buildISO(label string, files map[string]string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "damper-seed") // the library works from a folder
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	tree := filepath.Join(scratch, "tree")
	if err := writeTree(tree, files); err != nil {
		return nil, err
	}
	out, err := os.Create(filepath.Join(scratch, "seed.iso"))
	if err != nil {
		return nil, err
	}
	defer out.Close()
	system, err := iso9660.Create(file.New(out, false), 0, 0, sectorSize, tree)
	if err != nil {
		return nil, err
	}
	if err := system.Finalize(iso9660.FinalizeOptions{Joliet: true, VolumeIdentifier: label}); err != nil {
		return nil, err
	}
	image, err := os.ReadFile(out.Name())
	if err != nil {
		return nil, err
	}
	// The library stamps the time on both volume descriptors. This is how ECMA-119 spells four unspecified dates.
	const datesOffset = 813
	for _, descriptor := range []int{headSize, headSize + sectorSize} {
		copy(image[descriptor+datesOffset:], strings.Repeat("0000000000000000\x00", 4))
	}
	return image, nil
}

func writeTree(dir string, files map[string]string) error {
	for name, contents := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(contents), 0o600); err != nil {
			return err
		}
	}
	epoch := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	return filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(name, epoch, epoch)
	})
}
