package libvirt

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
)

// readJoliet collects the files under a folder's record, as a guest's kernel finds them.
func readJoliet(image, record []byte, path string, files map[string]string) {
	contents := image[binary.LittleEndian.Uint32(record[2:])*sectorSize:][:binary.LittleEndian.Uint32(record[10:])]
	if record[25]&2 == 0 {
		files[path[1:]] = string(contents)
		return
	}
	for at := 0; at < len(contents); at += max(int(contents[at]), 1) {
		if entry := contents[at:]; entry[0] != 0 && entry[32] > 1 { // neither padding, nor . or ..
			readJoliet(image, entry, path+"/"+strings.ReplaceAll(string(entry[33:33+int(entry[32])]), "\x00", ""), files)
		}
	}
}

func TestAnISOHoldsItsFiles(t *testing.T) {
	names := rapid.StringMatching(`((openstack|a\.b c|long-folder-name-[12])/){0,3}(\w[\w.+@=, -]{0,62}\w|user-data-\d)`)
	texts := rapid.Map(rapid.SampledFrom([]int{0, 1, sectorSize, sectorSize + 1}), func(n int) string { return strings.Repeat("x", n) })
	property.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(names, texts, 1, 8).Draw(t, "files")
		image, err := buildISO("cidata", want)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		readJoliet(image, image[jolietDescriptor+156:], "", got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTheSameFilesGiveTheSameISO(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := map[string]string{"user-data": "a", "user-data-2": "", "deep/er/file": strings.Repeat("b", sectorSize)}
		first, err := buildISO("cidata", files)
		time.Sleep(time.Hour)
		if second, again := buildISO("cidata", files); err != nil || again != nil || !bytes.Equal(first, second) {
			t.Errorf("the images differ (%v, %v)", err, again)
		}
	})
}
