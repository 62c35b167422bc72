package libvirt

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/providers"
)

const notesNamespace = "https://github.com/damperhq/damper/xmlns/domain/1"

// domainNotes is Damper's element in a domain's metadata. A start copies it from the definition to
// the running domain, where it tells what that was started with, and is gone once the domain stops.
type domainNotes struct {
	XMLName   xml.Name
	Namespace string         `xml:"xmlns:damper,attr,omitempty"`
	Mark      providers.Mark `xml:"mark,attr"`
	// BootDisk is the target of the first disk, which is never unplugged.
	BootDisk string `xml:"boot-disk,attr,omitempty"`
	// Built stands for the elements that libvirt rewrites at a start, as they were asked for.
	Built digests `xml:"built,attr,omitempty"`

	// Pending stands, by part, for the differences that the running domain could not be rid of.
	Pending  digests   `xml:"pending,attr,omitempty"`
	Shutdown time.Time `xml:"shutdown,attr"` // when the guest was asked for it
}

// digests is an attribute of the form "name=digest name=digest".
type digests map[string]string

func (d digests) MarshalText() ([]byte, error) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(d)) {
		pairs = append(pairs, name+"="+d[name])
	}
	return []byte(strings.Join(pairs, " ")), nil
}

func (d *digests) UnmarshalText(pairs []byte) error {
	*d = digests{}
	for pair := range strings.FieldsSeq(string(pairs)) {
		name, digest, _ := strings.Cut(pair, "=")
		(*d)[name] = digest
	}
	return nil
}

// keyedDigest gives no hint of a password in what it stands for, to those who can read a domain's XML.
func keyedDigest(key string, parts ...any) string {
	sum := hmac.New(sha256.New, []byte(key))
	fmt.Fprintln(sum, parts...)
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// notesIn returns empty notes for a domain that has none, or none that can be read.
func notesIn(d *libvirtxml.Domain) domainNotes {
	metadata, err := parsed[struct {
		Notes []domainNotes `xml:",any"`
	}]("<metadata>"+cmp.Or(d.Metadata, &libvirtxml.DomainMetadata{}).XML+"</metadata>", nil)
	i := slices.IndexFunc(metadata.Notes, func(n domainNotes) bool { return n.XMLName.Space == notesNamespace })
	if err != nil || i < 0 {
		return domainNotes{}
	}
	return metadata.Notes[i]
}

// addTo puts the notes first, since libvirt keeps only the first element of a namespace.
func (n domainNotes) addTo(d *libvirtxml.Domain) {
	n.XMLName, n.Namespace = xml.Name{Local: "damper:notes"}, notesNamespace
	d.Metadata = &libvirtxml.DomainMetadata{XML: xmlOf(n) + cmp.Or(d.Metadata, &libvirtxml.DomainMetadata{}).XML}
}

// saveNotes changes only the running domain.
func (m *machine) saveNotes() error { return m.writeNotes(m.notes, virt.DomainAffectLive) }

func (m *machine) writeNotes(n domainNotes, where virt.DomainModificationImpact) error {
	n.XMLName, n.Namespace = xml.Name{Local: "notes"}, ""
	return m.DomainSetMetadata(m.domain, int32(virt.DomainMetadataElement),
		virt.OptString{xmlOf(n)}, virt.OptString{"damper"}, virt.OptString{notesNamespace}, where)
}
