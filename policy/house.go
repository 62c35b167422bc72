package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/glob"
	"github.com/damperhq/damper/internal/value"
)

// house is what house.yaml sets. A rule whose setting is absent is off.
type house struct {
	Images         *names `json:"images,omitempty"`
	Flavors        *names `json:"flavors,omitempty"`
	Networks       *names `json:"networks,omitempty"`
	Metadata       *names `json:"metadata,omitempty"`
	MaxCores       *int64 `json:"max_cores,omitempty"`
	MaxMemory      *int64 `json:"max_memory,omitempty"`
	MaxFloatingIPs *int64 `json:"max_floating_ips,omitempty"`
	MaxChange      *int64 `json:"max_change_percent,omitempty"`

	given    bool
	sizes    map[string]size
	enforced names
}

// size is a server's, with its memory in MiB.
type size struct{ cores, memory int64 }

func (h *house) enforces(rule string) bool {
	return slices.ContainsFunc(h.enforced, func(pattern string) bool { return glob.Match(pattern, rule) })
}

func (h *house) read(document value.Value) error {
	if h.given {
		return diag.Errorf(document.Pos(), "there is another house file in this folder; keep one")
	}
	h.given, h.sizes = true, map[string]size{}
	var r settingsReader
	r.settings(document, map[string]func(value.Entry){
		"images":             func(e value.Entry) { h.Images = r.names(e) },
		"flavors":            func(e value.Entry) { h.Flavors = r.names(e) },
		"networks":           func(e value.Entry) { h.Networks = r.names(e) },
		"metadata":           func(e value.Entry) { h.Metadata = r.names(e) },
		"max_cores":          func(e value.Entry) { h.MaxCores = r.count(e) },
		"max_memory":         func(e value.Entry) { h.MaxMemory = r.count(e) },
		"max_floating_ips":   func(e value.Entry) { h.MaxFloatingIPs = r.count(e) },
		"max_change_percent": func(e value.Entry) { h.MaxChange = r.count(e) },
		"flavor_sizes":       func(e value.Entry) { h.sizes = r.sizes(e) },
		"enforce":            func(e value.Entry) { h.enforced = r.rules(e) },
	})
	return r.Err()
}

type settingsReader struct{ diag.List }

func (r *settingsReader) settings(given value.Value, readers map[string]func(value.Entry)) {
	for _, entry := range given.Entries() {
		if read := readers[entry.Key]; read != nil {
			read(entry)
		} else {
			r.Addf(entry.Pos, "unknown setting %q%s", entry.Key, diag.Suggest(entry.Key, slices.Sorted(maps.Keys(readers))))
		}
	}
}

func (r *settingsReader) expect(e value.Entry, kind value.Kind) {
	if e.Value.Kind() != kind {
		r.Addf(e.Pos, "%s must be %s, not %s", e.Key, kind, e.Value.Kind())
	}
}

func (r *settingsReader) names(e value.Entry) *names {
	r.expect(e, value.KindList)
	var found names
	for _, item := range e.Value.Items() {
		if found = append(found, item.Text()); item.Kind() != value.KindString {
			r.Addf(item.Pos(), "an item of %s must be text, not %s; put it in quotes", e.Key, item.Kind())
		}
	}
	return &found
}

func (r *settingsReader) count(e value.Entry) *int64 {
	if r.expect(e, value.KindInt); e.Value.Int() < 0 {
		r.Addf(e.Pos, "%s cannot be negative", e.Key)
	}
	return new(e.Value.Int())
}

func (r *settingsReader) sizes(e value.Entry) map[string]size {
	r.expect(e, value.KindMap)
	sizes := map[string]size{}
	for _, flavor := range e.Value.Entries() {
		var s size
		r.settings(flavor.Value, map[string]func(value.Entry){
			"cores":  func(e value.Entry) { s.cores = *r.count(e) },
			"memory": func(e value.Entry) { s.memory = *r.count(e) },
		})
		if sizes[flavor.Key] = s; s.cores == 0 || s.memory == 0 {
			r.Addf(flavor.Pos, "flavor %s needs its cores and its memory in MiB, as in {cores: 2, memory: 4096}", flavor.Key)
		}
	}
	return sizes
}

func (r *settingsReader) rules(e value.Entry) names {
	patterns, known := *r.names(e), ruleNames("*")
	for i, pattern := range patterns {
		if !slices.ContainsFunc(known, func(rule string) bool { return glob.Match(pattern, rule) }) {
			r.Addf(e.Value.Index(i).Pos(), "no built-in rule is called %q%s", pattern, diag.Suggest(strings.ToLower(pattern), known))
		}
	}
	return patterns
}
