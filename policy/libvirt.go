package policy

import (
	"cmp"
	"encoding/xml"
	"net/netip"
	"net/url"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// connection is a libvirt URI that a template gives. The operator's default is not the repository's to judge.
type connection struct {
	place
	Transport string `json:"transport"`
	Host      string `json:"host"`
	Loopback  bool   `json:"loopback"`
	Verified  bool   `json:"verified"`
	Unknown   bool   `json:"unknown"`
}

func (v *view) connections() (connections []connection) {
	seen := map[trace]bool{} // one URI is often given to every resource
	for _, node := range v.managed {
		uri := node.Properties.Get("uri")
		at := trace{uri.Pos(), uri.Reveal().Text()}
		if !strings.HasPrefix(node.Type, "Damper::Libvirt::") || uri.IsEmpty() || seen[at] {
			continue
		}
		seen[at] = true
		c := connection{place: v.placeOfKey(node, node.Properties, "uri"), Verified: true, Unknown: !uri.IsKnown()}
		if v.secrets == revealSecrets {
			uri = uri.Reveal()
		}
		c.read(uri.Text())
		connections = append(connections, c)
	}
	return connections
}

// read takes what it can from a URI, parts of which may be placeholders.
func (c *connection) read(uri string) {
	scheme, rest, ok := strings.Cut(uri, "://")
	if !ok {
		c.Unknown = true
		return
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, _, _ := strings.Cut(rest, "/")
	c.Host = (&url.URL{Host: authority[strings.LastIndex(authority, "@")+1:]}).Hostname()
	c.Loopback = c.Host == "" || isLoopback(c.Host)
	if _, c.Transport, _ = strings.Cut(strings.ToLower(scheme), "+"); c.Transport == "" && c.Host != "" {
		c.Transport = "tls"
	}
	c.Transport = cmp.Or(c.Transport, "unix")
	options, _ := url.ParseQuery(query) // the provider refuses one that is malformed
	c.Verified = cmp.Or(options.Get("no_verify"), "0") == "0" && options.Get("known_hosts_verify") != "ignore"
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// domain is what a libvirt guest has of its host, whether properties or raw XML give it.
type domain struct {
	place
	Consoles  []console  `json:"consoles"`
	HostPaths []hostPath `json:"host_paths"`
}

type console struct {
	place
	Loopback bool `json:"loopback"`
	Password bool `json:"password"`
	Unknown  bool `json:"unknown"`
}

type hostPath struct {
	place
	Kind     string `json:"kind"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"readonly"`
}

func (s *stack) domains() (domains []domain) {
	volumes := map[string]bool{} // a volume's ID is its path
	for _, id := range s.IDs {
		volumes[id] = true
	}
	for _, node := range s.ofType(libvirtDomain) {
		d := domain{place: s.placeOf(node, node.Pos), Consoles: []console{}, HostPaths: []hostPath{}}
		if graphics := node.Properties.Get("graphics"); !graphics.IsEmpty() && graphics.Get("type").Reveal().Text() != "none" {
			listen := field(graphics, "listen")
			d.Consoles = append(d.Consoles, console{
				place:    s.placeOfKey(node, graphics, "listen"),
				Loopback: listen.IsEmpty() || isLoopback(listen.Reveal().Text()), Password: !graphics.Get("password").IsEmpty(), Unknown: !listen.IsKnown(),
			})
		}
		for _, disk := range node.Properties.Get("disks").Items() {
			for _, kind := range []string{"file", "block"} {
				if path := disk.Get(kind); path.Kind() == value.KindString && !path.IsEmpty() && !volumes[path.Text()] {
					d.HostPaths = append(d.HostPaths, hostPath{s.placeOfKey(node, disk, kind), kind, path.Text(), disk.Get("readonly").Reveal().Bool()})
				}
			}
		}
		d.readXML(s.placeOfKey(node, node.Properties, "xml"), node.Properties.Get("xml"))
		domains = append(domains, d)
	}
	return domains
}

// domainXML is the part of libvirt's format that rules judge.
type domainXML struct {
	Graphics []struct {
		Listen   string `xml:"listen,attr"`
		Password string `xml:"passwd,attr"`
		Listens  []struct {
			Address string `xml:"address,attr"`
			Network string `xml:"network,attr"`
		} `xml:"listen"`
	} `xml:"devices>graphics"`
	Disks       []deviceXML `xml:"devices>disk"`
	Filesystems []deviceXML `xml:"devices>filesystem"`
}

type deviceXML struct {
	Source struct {
		File  string `xml:"file,attr"`
		Block string `xml:"dev,attr"`
		Dir   string `xml:"dir,attr"`
	} `xml:"source"`
	ReadOnly *struct{} `xml:"readonly"`
}

func (d *domain) readXML(at place, text value.Value) {
	if text.IsUnknown() {
		d.Consoles = append(d.Consoles, console{place: at, Unknown: true})
		return
	}
	var parsed domainXML
	_ = xml.Unmarshal([]byte(text.Reveal().Text()), &parsed) // the provider refuses XML that is malformed
	for _, graphics := range parsed.Graphics {
		c := console{place: at, Loopback: graphics.Listen == "" || isLoopback(graphics.Listen), Password: graphics.Password != ""}
		for _, listen := range graphics.Listens {
			c.Loopback = c.Loopback && listen.Network == "" && (listen.Address == "" || isLoopback(listen.Address))
		}
		d.Consoles = append(d.Consoles, c)
	}
	for _, device := range append(parsed.Disks, parsed.Filesystems...) {
		for _, source := range [][2]string{{"file", device.Source.File}, {"block", device.Source.Block}, {"directory", device.Source.Dir}} {
			if kind, path := source[0], source[1]; path != "" {
				d.HostPaths = append(d.HostPaths, hostPath{at, kind, value.String(path).Conceal(text).Text(), device.ReadOnly != nil})
			}
		}
	}
}

func domainSize(properties value.Value) size {
	properties = properties.Reveal()
	return size{
		cores:  properties.Get("vcpus").Int(),
		memory: max(properties.Get("memory").Int(), properties.Get("max_memory").Int()) >> 20,
	}
}
