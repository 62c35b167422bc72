package source

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// manifest is one damper.yaml. Its own faults are those that may hide a stack or a waiver.
type manifest struct {
	reader
	stacks  []*draft
	waivers []Waiver
}

func readManifest(fsys fs.FS, file string) *manifest {
	m := &manifest{reader: reader{fsys: fsys}}
	start := diag.Pos{File: file, Line: 1}
	data, err := fs.ReadFile(fsys, file)
	if err != nil {
		m.faults.Addf(start, "cannot read the file: %v", cause(err))
		return m
	}
	document, err := yaml.ParseStrict(file, data)
	m.faults.AddAt(start, "", err)
	if document.IsNull() {
		if err == nil {
			m.faults.Addf(start, `the file is empty; if it is meant to declare nothing, write "stacks: {}"`)
		}
		return m
	}

	var defaults, stacks, waivers value.Entry
	m.settings(value.Entry{Key: manifestName, Value: withoutExtensions(document), Pos: start}, map[string]func(value.Entry){
		"defaults": func(e value.Entry) { defaults = e },
		"stacks":   func(e value.Entry) { stacks = e },
		"waivers":  func(e value.Entry) { waivers = e },
	})
	// Any fault so far may have cost the stacks their defaults, and so sent them to the wrong cloud.
	base := draft{Stack: Stack{Mode: Sync, Parameters: value.Map()}, reader: reader{fsys: fsys, faults: slices.Clone(m.faults)}}
	base.settings(defaults, base.defaultable())
	m.readStacks(stacks, base)
	for _, waiver := range m.items(waivers) {
		m.readWaiver(waiver)
	}
	return m
}

// withoutExtensions drops the keys that start with "x-", which are a place to put YAML anchors.
func withoutExtensions(document value.Value) value.Value {
	if document.Kind() != value.KindMap {
		return document
	}
	return value.Map(slices.DeleteFunc(slices.Clone(document.Entries()), func(e value.Entry) bool { return strings.HasPrefix(e.Key, "x-") })...)
}

func (m *manifest) readStacks(stacks value.Entry, base draft) {
	if stacks.Key != "" && stacks.Value.IsNull() {
		m.faults.Addf(stacks.Pos, `stacks is empty; if it is meant to be, write "stacks: {}"`)
	}
	for _, e := range m.entries(stacks) {
		if err := CheckName(e.Key); err != nil {
			m.faults.AddAt(e.Pos, "", err)
			continue
		}
		d := base
		d.faults = slices.Clone(base.faults)
		d.read(e)
		m.stacks = append(m.stacks, &d)
	}
	if len(m.stacks) == 0 {
		m.faults = append(m.faults, base.faults...)
	}
}

func (m *manifest) readWaiver(item value.Entry) {
	waiver, faultsBefore := Waiver{Stack: "*", Resource: "*", Pos: item.Pos}, len(m.faults)
	item.Key = "a waiver"
	m.settings(item, map[string]func(value.Entry){
		"rule":     func(e value.Entry) { waiver.Rule = m.text(e) },
		"stack":    func(e value.Entry) { waiver.Stack = m.text(e) },
		"resource": func(e value.Entry) { waiver.Resource = m.text(e) },
		"reason":   func(e value.Entry) { waiver.Reason = m.text(e) },
		"expires":  func(e value.Entry) { waiver.Expires = m.date(e) },
	}, "rule", "reason")
	// A waiver that is misspelt in part would excuse more than was meant.
	if len(m.faults) == faultsBefore {
		m.waivers = append(m.waivers, waiver)
	}
}

func (m *manifest) date(e value.Entry) time.Time {
	date, err := time.Parse(time.DateOnly, e.Value.Text())
	if err != nil || date.IsZero() {
		m.faults.Addf(e.Pos, "%s must be a date written as YYYY-MM-DD, not %s", e.Key, e.Value)
	}
	return date
}
