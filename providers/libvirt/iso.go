package libvirt

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
)

const (
	sectorSize = 2048
	// The offsets of the volume descriptors.
	plainDescriptor, jolietDescriptor = headSize, headSize + sectorSize
)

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
	system, err := iso9660.Create(file.New(sparseFile{out}, false), 0, 0, sectorSize, tree)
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
	for _, descriptor := range []int{plainDescriptor, jolietDescriptor} {
		copy(image[descriptor+datesOffset:], strings.Repeat("0000000000000000\x00", 4))
	}
	linkJolietFolders(image)
	return image, nil
}

// sparseFile is a new file that passes over writes of zeros. go-diskfs 1.9.4 pads
// a file that needs no padding with a whole sector, which may be the Joliet root.
type sparseFile struct{ *os.File }

func (f sparseFile) WriteAt(data []byte, offset int64) (int, error) {
	if isBlank(data) {
		return len(data), nil
	}
	return f.File.WriteAt(data, offset)
}

// linkJolietFolders mends a fault of go-diskfs 1.9.4, whose Joliet entries for folders point into the plain tree.
// It writes the folders of each tree one after the other, in the same order, and each begins with a record of itself.
func linkJolietFolders(image []byte) {
	const (
		rootRecord, pathTable = 156, 140  // within a volume descriptor
		extent, size, date    = 2, 10, 18 // within a record
		flags, isFolder       = 25, 2
	)
	number := func(at int) int { return int(binary.LittleEndian.Uint32(image[at:])) }
	next := func(folder int) int { return folder + (number(folder+size)+sectorSize-1)/sectorSize*sectorSize }

	twins := map[int]int{} // the offset of each Joliet folder, by the sector of the plain one
	plain, joliet := number(plainDescriptor+rootRecord+extent)*sectorSize, number(jolietDescriptor+rootRecord+extent)*sectorSize
	record, end := joliet, number(jolietDescriptor+pathTable)*sectorSize
	for ; joliet < end; plain, joliet = next(plain), next(joliet) {
		twins[plain/sectorSize] = joliet
	}
	for record < end {
		if image[record] == 0 { // the rest of the sector is padding
			record += sectorSize - record%sectorSize
			continue
		}
		if twin, ok := twins[number(record+extent)]; ok && image[record+flags]&isFolder != 0 {
			copy(image[record+extent:record+date], image[twin+extent:])
		}
		record += int(image[record])
	}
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
