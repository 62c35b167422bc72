//go:build lab

package libvirt_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/source"
)

const (
	pool   = "pool Pool name: p, path: /srv/p"
	inPool = "pool: {get_resource: pool}, "
)

func TestPools(t *testing.T) {
	onOneHost(t, map[string]func(*bench){
		"life and drift": func(b *bench) {
			b.converges(stackOf(pool), "create pool")
			b.shows("virsh pool-info p | tr -s ' '", "State: running", "Autostart: yes", "Persistent: yes")
			b.sh("virsh pool-destroy p")
			b.converges(stackOf(pool), "update pool: state (drift)")
			b.sh("virsh pool-dumpxml p >/tmp/p.xml; virsh pool-destroy p; virsh pool-undefine p; virsh pool-create /tmp/p.xml")
			b.converges(stackOf(pool), "update pool: autostart, state (drift)")
			b.converges(stackOf(pool+", autostart: false"), "update pool: autostart")
			b.shows("virsh pool-info p | tr -s ' '", "State: running", "Autostart: no", "Persistent: yes")
			b.converges(stackOf("pool Pool name: p, path: /srv/q, autostart: false"), "replace pool: path")
			b.shows("ls /srv", "q", "!p")
		},
		"volumes outlast their pool's definition": func(b *bench) {
			template := stackOf("pool Pool", "disk Volume "+inPool+"size: 1M")
			b.Apply(template)
			before := b.sh("stat -c '%n %i' /var/lib/libvirt/images/*/*")
			b.sh("virsh pool-destroy $(virsh -q pool-list --name)")
			b.converges(template, "update pool: state (drift)", "wait disk")
			b.sh("p=$(virsh -q pool-list --name); virsh pool-destroy $p; virsh pool-undefine $p")
			b.converges(template, "create pool (drift)", "wait disk")
			b.shows("stat -c '%n %i' /var/lib/libvirt/images/*/*", before)
		},
		"files and folders of others stay": func(b *bench) {
			b.sh("mkdir /srv/q")
			b.Apply(stackOf(pool, "other Pool path: /srv/q"))
			b.sh("echo precious >/srv/p/theirs; virsh pool-refresh p")
			b.Destroy()
			b.shows("cat /srv/p/theirs; rmdir /srv/q; rm -r /srv/p", "precious")
		},
		"a pool of the same name is left alone, and can be used": func(b *bench) {
			b.sh("virsh pool-create-as p dir --target /srv/p --build")
			b.fails(stackOf(pool), "the host has a pool named p that this resource did not make")
			b.Apply(stackOf("pool Pool  | external_id: p", "disk Volume "+inPool+"name: d, size: 1M", "outputs: {path: {value: {get_attr: [pool, path]}}}"))
			if got := b.Outputs().Get("path").Text(); got != "/srv/p" {
				b.t.Errorf("path = %q", got)
			}
			b.Destroy()
			b.sh("virsh pool-destroy p; rmdir /srv/p")
		},
		"handing over by name deletes nothing": func(b *bench) {
			b.Apply(stackOf(pool, "disk Volume "+inPool+"name: d, size: 1M"))
			b.converges(stackOf("pool Pool  | external_id: p", "renamed Volume pool: p | external_id: d"))
			b.Destroy()
			b.sh("virsh vol-delete d p; virsh pool-destroy p; virsh pool-delete p; virsh pool-undefine p")
		},
	})
}

func TestVolumes(t *testing.T) {
	onOneHost(t, map[string]func(*bench){
		"empty ones grow and never shrink": func(b *bench) {
			sized := func(size string) string {
				return stackOf(pool, "q Volume "+inPool+"name: q, size: "+size, "r Volume "+inPool+"name: r, format: raw, allocation: 1M, size: "+size)
			}
			b.converges(sized("10MB"), "create pool", "create q", "create r")
			b.shows("qemu-img info /srv/p/q; qemu-img info /srv/p/r", "format: qcow2", "compat: 1.1", "format: raw", "(10000384 bytes)", "disk size: 1 MiB")
			b.converges(sized("1G"), "update q: size", "update r: size")
			b.shows("qemu-img info /srv/p/q; stat -c 'raw %s' /srv/p/r", "virtual size: 1 GiB", "raw 1073741824")
			b.fails(sized("512M"), "has 1 GiB and cannot shrink to 512 MiB")
			b.sh("virsh vol-resize q 2G --pool p")
			b.converges(sized("1G"))
			b.sh("rm /srv/p/q")
			b.converges(sized("1G"), "create q (drift)")
		},
		"one in use grows, and is not deleted": func(b *bench) {
			b.Apply(stackOf(pool, "q Volume "+inPool+"name: q, size: 1G"))
			stop := b.runOutsider("<disk type='file'><driver type='qcow2'/><source file='/srv/p/q'/><target dev='vda'/></disk>")
			defer stop()
			b.converges(stackOf(pool, "q Volume "+inPool+"name: q, size: 3G"), "update q: size")
			b.shows("virsh domblkinfo outsider vda", "3221225472")
			b.fails(stackOf(pool), "domain outsider runs on the volume")
		},
		"overlays": func(b *bench) {
			base := "base Volume " + inPool + "name: base, format: raw, size: 1G"
			overlays := []string{
				pool, "a Volume " + inPool + "name: a, backing: base", "b Volume " + inPool + "name: b, backing: {get_resource: base}, size: 2G", base,
				"c Volume " + inPool + "name: c, backing: /var/lib/lab/debian.qcow2, backing_format: qcow2",
			}
			b.Apply(stackOf(overlays...))
			b.shows("qemu-img info /srv/p/a", "virtual size: 1 GiB", "backing file: /srv/p/base", "backing file format: raw")
			b.shows("qemu-img info /srv/p/b", "virtual size: 2 GiB", "backing file: /srv/p/base")
			b.shows("qemu-img info /srv/p/c", "virtual size: 2 GiB", "backing file format: qcow2")
			b.fails(stackOf(append(overlays, "d Volume "+inPool+"backing: base, size: 1M")...), "less than the 1 GiB of the backing image")
			b.fails(stackOf(append(overlays, "d Volume "+inPool+"backing: /var/lib/lab/debian.qcow2")...), "set backing_format")
			b.fails(stackOf(pool, overlays[1]), "volume a in pool p is an overlay on it")
		},
		"an overlay that the pool has not heard of keeps its base": func(b *bench) {
			b.Apply(stackOf(pool, "base Volume "+inPool+"name: base, format: raw, size: 1M"))
			b.sh("qemu-img create -f qcow2 -b /srv/p/base -F raw /srv/p/theirs")
			b.fails(stackOf(pool), "volume theirs in pool p is an overlay on it")
			b.sh("rm /srv/p/theirs")
		},
		"a new base image stands beside the old one until its overlays have gone": func(b *bench) {
			on := func(format string) string {
				return stackOf(pool, "base Volume "+inPool+"size: 1G, format: "+format, "top Volume "+inPool+"backing: {get_resource: base}")
			}
			b.Apply(on("raw"))
			b.Apply(on("qcow2"))
			b.shows("ls /srv/p | wc -l; qemu-img info --backing-chain /srv/p/*-top-*", "2\n", "backing file format: qcow2")
		},
		"a file of the same name is left alone": func(b *bench) {
			b.Apply(stackOf(pool))
			b.sh("echo precious >/srv/p/theirs")
			b.fails(stackOf(pool, "v Volume "+inPool+"name: theirs, size: 1M"), "the host has a volume named theirs")
			b.fails(stackOf(pool, "v CloudInit "+inPool+"name: theirs"), "the host has a volume named theirs")
			b.fails(stackOf(pool, "v CloudInit "+inPool+"volume: theirs"), "not one that this stack made")
			b.Destroy()
			b.shows("cat /srv/p/theirs; rm -r /srv/p", "precious")
		},
	})
}

// serveImage allows downloads from a server of the test's own.
func (b *bench) serveImage(handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	b.t.Cleanup(server.Close)
	b.options.Download = source.Downloader([]string{server.Listener.Addr().String()})
	b.restart()
	return server.URL + "/image"
}

func TestUploads(t *testing.T) {
	raw := bytes.Repeat([]byte("0123456789abcdef"), 9<<16)
	sum := fmt.Sprintf("%x", sha256.Sum256(raw))
	from := func(source string) string { return stackOf(pool, "v Volume "+inPool+"name: v, source: {"+source+"}") }
	onOneHost(t, map[string]func(*bench){
		"a qcow2 file, grown": func(b *bench) {
			b.sh("qemu-img create -f qcow2 /tmp/i 64M; qemu-io -c 'write -P 7 1M 1M' /tmp/i")
			image, err := b.host.Command("cat", "/tmp/i").Output()
			b.options.ImageDirs = []string{b.t.TempDir()}
			if err != nil || os.WriteFile(filepath.Join(b.options.ImageDirs[0], "i"), image, 0o600) != nil {
				b.t.Fatal(err)
			}
			b.restart()
			b.fails(stackOf(pool, "v Volume "+inPool+"format: raw, source: {file: i}"), "the image is qcow2, but format is raw")
			b.fails(stackOf(pool, "v Volume "+inPool+"size: 1M, source: {file: i}"), "less than the 64 MiB of the image")
			b.Apply(stackOf(pool, "v Volume "+inPool+"name: v, size: 1G, source: {file: i}", "top Volume "+inPool+"name: top, backing: v"))
			b.shows("qemu-img check /srv/p/v; qemu-img compare /tmp/i /srv/p/v; qemu-img info /srv/p/top", "No errors", "identical", "virtual size: 1 GiB", "backing file format: qcow2")
		},
		"a URL, its checksum and its mirror": func(b *bench) {
			url := b.serveImage(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(raw) })
			b.fails(from("url: '"+url+"', sha256: "+strings.Repeat("a", 64)), "the image has the sha256 "+sum)
			b.shows("head -c 32768 /srv/p/v | tr -d '\\0' | wc -c | sed 's/^/head /'", "head 0")
			b.Apply(from("url: '" + url + "', sha256: " + sum))
			b.shows("sha256sum /srv/p/v", sum)
			b.restart()
			b.converges(from("url: '" + url + "?mirror', sha256: " + sum))
			other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { b.t.Error("a host that is not allowed was called") }))
			defer other.Close()
			b.fails(stackOf(pool, "w Volume "+inPool+"source: {url: '"+other.URL+"'}"), "has not allowed downloads")
		},
		"a download that breaks off fails": func(b *bench) {
			url := b.serveImage(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", fmt.Sprint(len(raw)))
				_, _ = w.Write(raw[:len(raw)/2])
			})
			b.fails(from("url: '"+url+"'"), "read the source: unexpected EOF")
		},
		"half an upload is not ready after a restart": func(b *bench) {
			ctx, interrupt := context.WithCancel(b.t.Context())
			var requests atomic.Int32
			template := from("url: '" + b.serveImage(func(w http.ResponseWriter, r *http.Request) {
				if _, _ = w.Write(raw[:len(raw)/2]); requests.Add(1) == 1 {
					interrupt()
					<-r.Context().Done()
				}
				_, _ = w.Write(raw[len(raw)/2:])
			}) + "'")
			b.Converge(ctx, template)
			b.restart()
			b.converges(template, "replace v")
			b.shows("sha256sum /srv/p/v", sum)
		},
	})
}

func TestSeedDisks(t *testing.T) {
	file := func(name string) string { return "isoinfo -J -i /srv/p/s -x /" + name }
	seed := func(properties string, more ...string) string {
		return stackOf(append(more, pool, "s CloudInit "+inPool+properties)...)
	}
	onOneHost(t, map[string]func(*bench){
		"life and drift": func(b *bench) {
			template := seed("name: s, user_data: {get_resource: c}, meta_data: {local-hostname: web}, network_config: {version: 2}",
				"c OS::Heat::CloudConfig cloud_config: {runcmd: [hello]}")
			b.Apply(template)
			b.shows("blkid -p /srv/p/s", `LABEL="cidata"`, `TYPE="iso9660"`)
			b.shows(file("user-data")+";"+file("meta-data")+";"+file("network-config"), "#cloud-config", "hello", `{"instance-id": "s", "local-hostname": "web"}`, `{"version": 2}`)
			whole := b.sh("sha256sum /srv/p/s")
			b.sh("sed -i s/hello/jello/ /srv/p/s")
			b.converges(template, "update s: written (drift)")
			b.shows("sha256sum /srv/p/s", whole)
			b.sh("rm /srv/p/s")
			b.converges(template, "create s (drift)")

			stop := b.runOutsider("<disk type='file' device='cdrom'><source file='/srv/p/s'/><target dev='hda'/></disk>")
			defer stop()
			inode := b.sh("stat -c 'inode %i size %s' /srv/p/s")
			b.converges(seed("name: s, user_data: short"), "update s: user_data, meta_data, network_config", "delete c")
			b.shows("stat -c 'inode %i size %s' /srv/p/s; tr -cd '[:print:]' </srv/p/s", inode, "short", `"instance-id": "s"`, "!hello")
		},
		"many files in many folders": func(b *bench) {
			var files, want []string
			for i := range 150 {
				name := fmt.Sprintf("folder-%d/a folder with a long name %d/a-file-with-a-long-name.%d.txt", i%2, i%70, i)
				files, want = append(files, fmt.Sprintf("'%s': 'text %d.'", name, i)), append(want, name)
			}
			b.Apply(seed("name: s, files: {" + strings.Join(files, ", ") + "}"))
			b.shows("isoinfo -J -f -i /srv/p/s", want...)
			b.shows(file("'"+want[149]+"'"), "text 149.")
		},
		"a file that took its place is left alone": func(b *bench) {
			b.Apply(seed("name: s"))
			b.sh("echo precious >/srv/p/s")
			b.fails(seed("name: s"), "the host has a volume named s")
			b.Destroy()
			b.shows("cat /srv/p/s; rm -r /srv/p", "precious")
		},
		"free files, in a volume of the stack": func(b *bench) {
			files := "volume: s, label: config-2, files: {openstack/latest/user_data: one, openstack/latest/Meta_Data.json: two, empty: ''}"
			volume := "v Volume " + inPool + "name: s, format: raw, size: 1M"
			b.Apply(seed(files, volume))
			b.shows("blkid -p /srv/p/s; isoinfo -J -f -i /srv/p/s;"+file("openstack/latest/user_data"), `LABEL="config-2"`, "/openstack/latest/Meta_Data.json", "/empty", "one", "!meta-data")
			b.converges(stackOf(pool, volume), "delete s")
			b.converges(seed(files, volume), "create s")
			b.fails(seed("volume: q", volume, "q Volume "+inPool+"name: q, size: 1M"), "not an empty raw volume")
		},
	})
}
