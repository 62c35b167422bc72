package libvirt

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

func preparedDomain(t *testing.T, properties string) (value.Value, error) {
	t.Helper()
	var given value.Value
	if err := json.Unmarshal([]byte("{"+properties+"}"), &given); err != nil {
		t.Fatal(err)
	}
	normal, faults := domainKind.Normalize(given, diag.Pos{})
	p, err := prepareDomain(&graph.Node{Properties: normal})
	return p, errors.Join(faults, err)
}

func TestDomainFaults(t *testing.T) {
	for properties, want := range map[string]string{
		`"memory": 2048`:                                            "add a unit",
		`"memory": 524288`:                                          "512 KiB is too little",
		`"memory": "2G", "max_memory": "1G"`:                        "max_memory is less than memory",
		`"vcpus": 0`:                                                "not between 1 and",
		`"nvram": "/a"`:                                             "no effect without firmware uefi",
		`"description": "a\u0001"`:                                  "control character",
		`"graphics": {"password": "123456789"}`:                     "at most 8 bytes",
		`"disks": [{"file": "/a", "block": "/b"}]`:                  "exactly one of volume, file, block",
		`"disks": [{"file": "/a"}, {"file": "/a"}]`:                 "two disks have the file",
		`"disks": [{"file": "/a", "target": "a'b"}]`:                "not a name such as vda",
		`"disks": [{"file":"/a","bus":"ide","target":"vda"}]`:       "begins with hd",
		`"interfaces": [{"model": "e1000"}]`:                        "exactly one of network, bridge",
		`"xml": "<domain>"`:                                         "XML syntax error",
		`"xml": "<network/>"`:                                       "expected element type <domain>",
		`"xml": "<domain><uuid>1</uuid></domain>"`:                  "remove its <uuid>",
		`"xml": "<domain><devices><dsk a='1'/></devices></domain>"`: "no element /domain/devices/dsk",
	} {
		if _, err := preparedDomain(t, properties); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", properties, err, want)
		}
	}
}

func TestDomainXML(t *testing.T) {
	const whole = `"xml": "\ufeff<?xml version='1.0'?>\r\n<domain type='qemu'><memory unit='GiB'>4</memory><currentMemory>1048576</currentMemory><os><type>hvm</type></os></domain>"`
	for properties, parts := range map[string][]string{
		``:                          {`type="qemu"`, `machine="q35"`, `mode="host-model"`, `>1024</memory>`, "<serial", "!<graphics"},
		`"cpu": "host-passthrough"`: {`mode="maximum"`},
		`"arch": "aarch64"`:         {`machine="virt"`, "!<apic"},
		`"console": false`:          {"!<serial"},
		whole:                       {`>4096</memory>`, `>1024</currentMemory>`, "!<serial", "!<cpu"},
		whole + `, "memory": "2G"`:  {`>4096</memory>`, `>2048</currentMemory>`},
		`"xml": "<domain><memoryBacking><hugepages/></memoryBacking><features><pae/></features></domain>"`: {"<hugepages>", "<pae>", "<acpi>"},
		`"disks": [{"file": "/new"}, {"file": "/old.qcow2"}]`:                                              {`"/new"></source><target dev="vdb"`, `type="qcow2"></driver><source file="/old.qcow2"></source><target dev="vda"`},
	} {
		p, err := preparedDomain(t, properties)
		if err != nil {
			t.Fatalf("%s: %v", properties, err)
		}
		document := xmlOf(domainXML(p, circumstances{hostArch: "x86_64", emulated: true, targets: map[string]string{"/old.qcow2": "vda"}}))
		for _, part := range parts {
			if part, absent := strings.CutPrefix(part, "!"); strings.Contains(document, part) == absent {
				t.Errorf("%s: want %q (absent: %t) in %s", properties, part, absent, document)
			}
		}
	}
}
