package openstack

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// These properties are named after their headers.
const (
	readACL       = "X-Container-Read"
	writeACL      = "X-Container-Write"
	containerMeta = "X-Container-Meta"
	accountMeta   = "X-Account-Meta"
)

const (
	containerMarkKey     = "damper-mark"
	longestContainerName = 256
)

var containerKind = &kind{
	Kind: providers.Kind{
		Type: "OS::Swift::Container",
		Doc:  "A container of objects. Anyone can use its name again, so one that loses its ownership mark is no longer Damper's.",
		Data: providers.Precious,
		Fields: []providers.Field{
			{Name: "name", Doc: "The container's name.", DefaultsToName: true, Clean: cleanContainerName},
			{Name: readACL, Doc: "Who may read it, such as `.r:*` for everyone.", Clean: cleanACL, Cost: providers.Update},
			{Name: writeACL, Doc: "Who may write to it.", Clean: cleanACL, Cost: providers.Update},
			{Name: containerMeta, Type: providers.Map, Doc: "Its metadata.", Cost: providers.Update},
			{Name: accountMeta, Type: providers.Map, Doc: "Metadata for the whole account. Keys are set and never removed, since other containers may count on them.", Cost: providers.Update},
			{Name: "PurgeOnDelete", Type: providers.Boolean, Doc: "Whether its objects are deleted with it. Otherwise only an empty container is deleted.", Default: false, Cost: providers.Free},
		},
		Attributes: []providers.Attribute{
			{Name: "DomainName", Doc: "Swift's host."},
			{Name: "RootURL", Doc: "The URL of the account."},
			{Name: "WebsiteURL", Doc: "The URL of the container."},
			{Name: "ObjectCount", Doc: "How many objects it holds."},
			{Name: "BytesUsed", Doc: "Their size."},
			{Name: "HeadContainer", Doc: "Its headers.", Follows: []string{readACL, writeACL, containerMeta}},
			{Name: "show", Doc: "The same as HeadContainer."},
		},
		Prepare: prepareContainer,
	},
	driver: func(s *session) providers.Driver { return containerDriver{s} },
}

func cleanContainerName(v value.Value) (value.Value, error) {
	if strings.Contains(v.Text(), "/") || v.Len() > longestContainerName {
		return v, fmt.Errorf("a container's name has no slash, and %d bytes at most", longestContainerName)
	}
	return v, nil
}

var referrer = regexp.MustCompile(`^\.(?:r|ref|referer|referrer)\s*:\s*(-?)\s*(?:\*\s*(\S))?`)

// cleanACL spells an access list as Swift stores it.
func cleanACL(v value.Value) (value.Value, error) {
	if strings.ContainsFunc(strings.TrimSpace(v.Text()), unicode.IsControl) {
		return v, fmt.Errorf("%s is not one line of text", v)
	}
	var grants []string
	for grant := range strings.SplitSeq(v.Text(), ",") {
		if grant = strings.TrimSpace(grant); grant != "" {
			grants = append(grants, referrer.ReplaceAllString(grant, ".r:$1$2"))
		}
	}
	return value.String(strings.Join(grants, ",")), nil
}

var headerName = regexp.MustCompile("^[a-z0-9!#$%&'*+.^_`|~-]+$")

// prepareContainer gives metadata the form that it has in headers: keys of any case are one, and an empty value is none.
func prepareContainer(node *graph.Node) (value.Value, error) {
	var faults diag.List
	p := node.Properties
	for _, field := range []string{containerMeta, accountMeta} {
		if p.Get(field).Kind() != value.KindMap {
			continue
		}
		var entries []value.Entry
		for _, entry := range withoutEmpty(p.Get(field)).Entries() {
			key, v := strings.ToLower(entry.Key), entry.Value.PythonText()
			if v.IsKnown() {
				v = value.String(strings.TrimSpace(text(v))).DerivedFrom(v)
			}
			switch {
			case !headerName.MatchString(key):
				faults.Addf(entry.Pos, "the key %q of %s cannot be part of a header's name", entry.Key, field)
			case foldHeader(key) == containerMarkKey:
				faults.Addf(entry.Pos, "the key %s is kept for the ownership mark", entry.Key)
			case strings.ContainsFunc(text(v), unicode.IsControl):
				faults.Addf(entry.Pos, "the value of %q in %s is not one line of text", entry.Key, field)
			}
			entries = append(entries, value.Entry{Key: key, Value: v, Pos: entry.Pos})
		}
		p = p.With(field, withoutEmpty(value.Map(entries...)))
	}
	return p, faults.Err()
}

// foldHeader undoes what servers and proxies do to the name of a header.
func foldHeader(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
