package dsl

import (
	"io/fs"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

// Resource returns a file that is named relative to the blueprint, such as a script.
func (b *Blueprint) Resource(name string, at diag.Pos) (content []byte, err error) {
	location, err := load.Locate(b.File, name)
	if err == nil {
		content, err = b.files.Read(location)
	}
	var faults diag.List
	faults.AddAt(at, "", err)
	return content, faults.Err()
}

const longestPath = 1024

// openMentioned opens each file that a text in v names. Any of them may turn out to be a template,
// and what a stack opens while it compiles is what the state keeps of its revision.
func (r *reader) openMentioned(v value.Value) {
	for _, item := range v.Items() {
		r.openMentioned(item)
	}
	for _, e := range v.Entries() {
		r.openMentioned(e.Value)
	}
	name := v.Text()
	if name == "" || len(name) > longestPath || strings.Contains(name, "\n") || r.mentioned[name] {
		return
	}
	r.mentioned[name] = true
	if location, err := load.Locate(r.File, name); err == nil && r.isFile(location) {
		_, _ = r.files.Read(location) // whoever needs the file reports the error
	}
}

func (r *reader) isFile(location string) bool {
	if load.IsURL(location) {
		return false
	}
	info, err := fs.Stat(r.options.FS, location)
	return err == nil && !info.IsDir() && info.Size() <= load.MaxFileSize
}
