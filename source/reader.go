package source

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// reader takes typed settings from a manifest's entries. A faulty one is noted, and read as empty.
type reader struct {
	fsys   fs.FS
	faults diag.List
}

// entries returns those of a map. Null counts as an empty one.
func (r *reader) entries(e value.Entry) []value.Entry {
	if kind := e.Value.Kind(); kind != value.KindMap && kind != value.KindNull {
		r.faults.Addf(e.Pos, "%s must be a map, not %s", e.Key, kind)
	}
	return e.Value.Entries()
}

// settings hands each entry of a map to the function for its key.
func (r *reader) settings(e value.Entry, known map[string]func(value.Entry), required ...string) {
	names := slices.Sorted(maps.Keys(known))
	// A required setting is not missed when another fault is the likely reason.
	explained := e.Value.Kind() != value.KindMap && !e.Value.IsNull()
	for _, setting := range r.entries(e) {
		if read, ok := known[setting.Key]; ok {
			read(setting)
			continue
		}
		hint := diag.Suggest(setting.Key, names)
		if explained = explained || hint != ""; hint == "" {
			hint = "; it takes " + strings.Join(names, ", ")
		}
		r.faults.Addf(setting.Pos, "%s has no setting %q%s", e.Key, setting.Key, hint)
	}
	for _, name := range required {
		if !e.Value.Has(name) && !explained {
			r.faults.Addf(e.Pos, "%s needs a %s", e.Key, name)
		}
	}
}

// items returns those of a list, each as an entry. Text alone counts as a list of one.
func (r *reader) items(e value.Entry) []value.Entry {
	switch kind := e.Value.Kind(); kind {
	case value.KindString:
		return []value.Entry{e}
	case value.KindList, value.KindNull:
	default:
		r.faults.Addf(e.Pos, "%s must be a list, not %s", e.Key, kind)
	}
	var items []value.Entry
	for _, item := range e.Value.Items() {
		items = append(items, value.Entry{Key: "an item of " + e.Key, Value: item, Pos: item.Pos()})
	}
	return items
}

func (r *reader) text(e value.Entry) string {
	text := strings.TrimSpace(e.Value.Text())
	switch kind := e.Value.Kind(); {
	case text != "":
	case kind == value.KindNull || kind == value.KindString:
		r.faults.Addf(e.Pos, "%s is empty", e.Key)
	case kind == value.KindList:
		r.faults.Addf(e.Pos, "%s must be text, not a list", e.Key)
	default:
		r.faults.Addf(e.Pos, "%s must be text, not %s; put it in quotes", e.Key, kind)
	}
	return text
}

func (r *reader) choice(e value.Entry, choices ...string) string {
	text := e.Value.Text()
	if !slices.Contains(choices, text) {
		r.faults.Addf(e.Pos, "%s must be one of %s, not %s%s", e.Key, strings.Join(choices, ", "), e.Value, diag.Suggest(text, choices))
		return ""
	}
	return text
}

// file returns the path in the repository of a file that is named relative to the manifest.
func (r *reader) file(e value.Entry) string {
	written := r.text(e)
	name := path.Join(path.Dir(e.Pos.File), written)
	switch {
	case written == "":
	case strings.Contains(written, `\`):
		r.faults.Addf(e.Pos, `%s: separate folders with "/"`, written)
	case strings.Contains(written, "://"):
		r.faults.Addf(e.Pos, "%s must be a file in the repository, not a URL", e.Key)
	case path.IsAbs(written):
		r.faults.Addf(e.Pos, "%s is absolute; give a path relative to %s", written, manifestName)
	case !fs.ValidPath(name):
		r.faults.Addf(e.Pos, "%s is outside the repository", written)
	default:
		r.checkExists(name, e.Pos)
		return name
	}
	return ""
}

func (r *reader) checkExists(name string, pos diag.Pos) {
	switch info, err := fs.Stat(r.fsys, name); {
	case errors.Is(err, fs.ErrNotExist):
		r.faults.Addf(pos, "there is no file %s%s", name, r.suggestPath(name))
	case err != nil:
		r.faults.Addf(pos, "cannot read %s: %v", name, cause(err))
	case info.IsDir():
		r.faults.Addf(pos, "%s is a folder, not a file", name)
	}
}

// suggestPath offers a near name for the first part of a path that does not exist.
func (r *reader) suggestPath(name string) string {
	dir := path.Dir(name)
	if _, err := fs.Stat(r.fsys, dir); err != nil && dir != "." {
		return r.suggestPath(dir)
	}
	return diag.Suggest(path.Base(name), namesIn(r.fsys, dir))
}
