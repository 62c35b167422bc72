package libvirt

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/providers"
)

// readProperties reads properties in flow style as the planner does.
func readProperties(t *testing.T, k *kind, properties string) (value.Value, error) {
	t.Helper()
	given, err := yaml.Parse("stack.yaml", []byte("{"+properties+"}"))
	if err != nil {
		t.Fatal(err)
	}
	node := &graph.Node{Pos: given.Pos()}
	if node.Properties, err = k.Normalize(given, node.Pos); err != nil {
		return value.Null, err
	}
	return k.Prepare(node)
}

func mustRead(t *testing.T, k *kind, properties string) value.Value {
	t.Helper()
	p, err := readProperties(t, k, properties)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRefusedProperties(t *testing.T) {
	const subnet = "subnets: [{cidr: 10.0.0.0/24, "
	for k, cases := range map[*kind]map[string]string{
		poolKind: {"path: images": "not an absolute path", "name: ../x": "cannot be a name"},
		volumeKind: {
			"name: a":                        "size is required",
			"size: 20":                       "add a unit",
			"size: 1 GiBs":                   "not a size",
			"size: 9999999P":                 "too large",
			"source: {}":                     "either a url or a file",
			"source: {url: 'file:///i'}":     "not an http or https URL",
			"source: {file: i, sha256: abc}": "64 hexadecimal digits",
			"source: {file: i}, backing: b":  "not both",
			"backing: b, format: raw":        "an overlay has the format qcow2",
			"backing: a/b":                   "not an absolute path",
			"size: 1G, backing_format: raw":  "no effect without backing",
			"backing: b, allocation: 1G":     "for an empty volume",
		},
		cloudInitKind: {
			"files: {../x: a}":                    "not a relative path",
			"files: {/x: a}":                      "not a relative path",
			"files: {a: x, a/b: y}":               "both a file and a folder",
			"files: {a: [x]}":                     "a file is text",
			"files: {user-data: a}, user_data: b": "both give user-data",
			"meta_data: [a]":                      "text or a map",
			"label: 'a b'":                        "not a label",
			"name: a, volume: b":                  "no effect with volume",
		},
		networkKind: {
			"name: a":                                                    "mode nat needs subnets",
			"mode: bridge":                                               "needs the property bridge",
			"mode: bridge, bridge: b, mtu: 9000":                         "mtu has no effect",
			"mode: isolated, forward_device: e":                          "forward_device has no effect",
			"bridge: a-name-that-is-too-long":                            "15 characters",
			"xml: '<domain/>'":                                           "not a network's XML",
			"xml: '<network><uuid>1</uuid></network>'":                   "leave out <uuid>",
			"xml: '<network><bridge title=\"a\"/></network>'":            "/network/bridge/@title is not",
			"subnets: [{cidr: 10.0.0.1}]":                                "not an address range",
			subnet + "address: 10.0.1.1}]":                               "outside its subnet",
			subnet + "dhcp: {start: 10.0.0.9, end: 10.0.0.8}}]":          "runs upwards",
			subnet + "dhcp: {}}, {cidr: 10.0.1.0/24, dhcp: {}}]":         "only one subnet of each family",
			subnet + "hosts: [{ip: 10.0.0.2}]}]":                         "has a name or its mac",
			subnet + "hosts: [{ip: 10.0.0.1, name: a}]}]":                "taken twice",
			subnet + "hosts: [{ip: 10.0.0.2, name: 'a,b'}]}]":            "not a DNS name",
			subnet + "hosts: [{ip: 10.0.0.2, mac: 52:54:00:12:34:56}]}]": "put it in quotes",
		},
	} {
		for properties, want := range cases {
			if _, err := readProperties(t, k, properties); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "stack.yaml:1") {
				t.Errorf("%s {%s}: got %v, want %q", k.Type, properties, err, want)
			}
		}
	}
}

func TestUnknownPropertiesAreNoFault(t *testing.T) {
	for k, properties := range map[*kind]string{
		poolKind: "path: /p", volumeKind: "size: 1G, backing: b", cloudInitKind: "user_data: a, files: {a: b}",
		networkKind: "mode: nat, subnets: [{cidr: 10.0.0.0/24}], xml: <network/>",
	} {
		known := mustRead(t, k, properties)
		for _, field := range known.Keys() {
			p, err := k.Prepare(&graph.Node{Properties: known.With(field, value.Unknown("x"))})
			if k.LinksOf(p); err != nil {
				t.Errorf("%s with %s unknown: %v", k.Type, field, err)
			}
		}
	}
}

func TestSizes(t *testing.T) {
	for size, want := range map[string]int64{"1048576": 1 << 20, "512 B": 512, "64k": 64 << 10, "1.5 GiB": 3 << 29, "2G": 2 << 30, "2GB": 2e9, "1Ti": 1 << 40} {
		if got := mustRead(t, volumeKind, "size: "+size).Get("size").Int(); got != want {
			t.Errorf("%s is %d, want %d", size, got, want)
		}
	}
}

func TestAPasswordMakesTheURISecret(t *testing.T) {
	if p := mustRead(t, poolKind, "uri: 'qemu+ssh://me:CANARY@kvm/system'"); strings.Contains(p.String(), "CANARY") {
		t.Errorf("properties = %s", p)
	}
}

func TestAVolumeIsNamedAfterItsContents(t *testing.T) {
	source := func(url, digit string) value.Value {
		return mustRead(t, volumeKind, "source: {url: 'https://"+url+"', sha256: "+strings.Repeat(digit, 64)+"}")
	}
	first, moved, other := source("a", "a"), source("b", "A"), source("a", "b")
	if !first.Get("suffix").Equal(moved.Get("suffix")) || sourceCost(first, moved) != providers.Free {
		t.Error("an image that moved counts as another")
	}
	if first.Get("suffix").Equal(other.Get("suffix")) || sourceCost(first, other) != providers.Replace {
		t.Error("another image counts as the same")
	}
}

func TestSeedFiles(t *testing.T) {
	const meta = `{"instance-id": "s"}` + "\n"
	for properties, want := range map[string]map[string]string{
		"":                            {"user-data": "", "meta-data": meta},
		"user_data: a, files: {b: c}": {"user-data": "a", "meta-data": meta, "b": "c"},
		"meta_data: 'instance-id: x'": {"user-data": "", "meta-data": "instance-id: x"},
		"meta_data: {instance-id: x}": {"user-data": "", "meta-data": `{"instance-id": "x"}` + "\n"},
		"files: {a/b: c}":             {"a/b": "c"},
	} {
		if diff := cmp.Diff(want, seedFiles(mustRead(t, cloudInitKind, "name: s, "+properties))); diff != "" {
			t.Errorf("{%s}:\n%s", properties, diff)
		}
	}
}

func TestDefaultDHCPRanges(t *testing.T) {
	for cidr, want := range map[string]string{
		"10.0.0.0/24": "10.0.0.2 10.0.0.254", "10.0.0.9/28": "10.0.0.10 10.0.0.14", "10.0.0.0/8": "10.0.0.2 10.0.255.254", "fd00::/64": "fd00::2 fd00::fffe",
	} {
		dhcp := mustRead(t, networkKind, "subnets: [{cidr: '"+cidr+"', dhcp: {}}]").Get("subnets").Index(0).Get("dhcp")
		if got := dhcp.Get("start").Text() + " " + dhcp.Get("end").Text(); got != want {
			t.Errorf("%s leases %s, want %s", cidr, got, want)
		}
	}
}

func TestNetworkXMLAsWindowsSavesIt(t *testing.T) {
	p := mustRead(t, networkKind, `xml: "\uFEFF<?xml version='1.0' encoding='UTF-8'?>\r\n<network>\r\n<forward mode='route'/>\r\n</network>\r\n"`)
	if got := p.Get("mode").Text(); got != "route" {
		t.Errorf("mode = %q", got)
	}
}
