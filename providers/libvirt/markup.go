package libvirt

import (
	"encoding/xml"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// parsed reads the answer of a call for an XML document: parsed[libvirtxml.Network](h.NetworkGetXMLDesc(network, 0)).
func parsed[T any](document string, err error) (*T, error) {
	result := new(T)
	if err == nil {
		err = xml.Unmarshal([]byte(document), result)
	}
	return result, err
}

// markup is any XML element, for the work that needs no knowledge of it.
type markup struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []markup   `xml:",any"`
}

// xmlOf is for libvirtxml's documents and devices, whose encoding cannot fail.
func xmlOf(v any) string {
	document, _ := xml.Marshal(v)
	return string(document)
}

func treeOf(d *libvirtxml.Domain) *markup {
	tree, _ := parsed[markup](xmlOf(d), nil)
	return tree
}

// paths lists, in order, the elements that say anything.
func (e *markup) paths(parent string) []string {
	if len(e.Attributes)+len(e.Children) == 0 && strings.TrimSpace(e.Text) == "" {
		return nil
	}
	own := parent + "/" + e.XMLName.Local
	paths := []string{own}
	for _, child := range e.Children {
		paths = append(paths, child.paths(own)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// places lists the paths of the elements and attributes within e.
func (e *markup) places(parent string) []string {
	path := parent + "/" + e.XMLName.Local
	places := []string{path}
	for _, attribute := range e.Attributes {
		if attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" && attribute.Value != "" && attribute.Value != "0" {
			places = append(places, path+"/@"+attribute.Name.Local)
		}
	}
	for _, child := range e.Children {
		places = append(places, child.places(path)...)
	}
	return places
}

// within reports whether other says all that e does, wherever it is plugged in.
func (e *markup) within(other markup) bool {
	missesAttribute := func(a xml.Attr) bool { return !slices.Contains(other.Attributes, a) }
	missesChild := func(child markup) bool {
		return child.XMLName.Local != "address" && !slices.ContainsFunc(other.Children, child.within)
	}
	return e.XMLName == other.XMLName && e.Text == other.Text &&
		!slices.ContainsFunc(e.Attributes, missesAttribute) && !slices.ContainsFunc(e.Children, missesChild)
}
