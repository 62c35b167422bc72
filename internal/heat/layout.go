package heat

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source/hot"
)

// layout gives paths to the files of a stack. Heat knows them by the keys that a client
// chose, mostly file:// URLs of someone's machine, and templates refer to them by those.
type layout struct {
	stored value.Value // text by key
	// templates and plain hold only what is referred to. Heat also keeps files that are
	// no longer used, and the environment files with their hidden values in the clear.
	templates map[string]value.Value
	plain     map[string]bool
	paths     map[string]string // by key
}

// referrer returns what is to stand in place of a file's key.
type referrer func(key string, isTemplate bool) string

func newLayout(stored, template, registry value.Value) (*layout, error) {
	l := &layout{stored: stored, templates: map[string]value.Value{}, plain: map[string]bool{}, paths: map[string]string{}}
	var failure error
	var reach referrer
	reach = func(key string, isTemplate bool) string {
		switch _, seen := l.templates[key]; {
		case !stored.Has(key) || seen:
		case !isTemplate:
			l.plain[key] = true
		default:
			nested, err := yaml.Parse(key, []byte(stored.Get(key).Text()))
			if l.templates[key] = nested; err != nil {
				failure = err
			}
			mapTemplate(nested, reach)
		}
		return key
	}
	mapTemplate(template, reach)
	mapRegistry(registry, reach)
	maps.DeleteFunc(l.plain, func(key string, _ bool) bool { _, both := l.templates[key]; return both })
	l.place("templates", slices.Sorted(maps.Keys(l.templates)))
	l.place("files", slices.Sorted(maps.Keys(l.plain)))
	return l, failure
}

// mapTemplate passes each reference to a file through refer. As with Heat's client, any key "type" counts.
func mapTemplate(v value.Value, refer referrer) value.Value {
	if v.Kind() != value.KindMap {
		return v.Transform(func(item value.Value) value.Value { return mapTemplate(item, refer) })
	}
	entries := slices.Clone(v.Entries())
	for i, entry := range entries {
		item := entry.Value
		switch embedded := item.Get("template").Get("get_file"); {
		case entry.Key == "get_file" && item.Kind() == value.KindString:
			item = value.String(refer(item.Text(), false))
		case entry.Key == "type" && item.Kind() == value.KindString, entry.Key == "resources" && item.Kind() == value.KindList:
			item = mapRegistry(item, refer)
		case entry.Key == "properties" && v.Get("type").Text() == embeddedType && embedded.Kind() == value.KindString:
			refer(embedded.Text(), true)
			fallthrough
		default:
			item = mapTemplate(item, refer)
		}
		entries[i].Value = item
	}
	return value.Map(entries...)
}

// mapRegistry passes each string that names a template through refer.
func mapRegistry(v value.Value, refer referrer) value.Value {
	if hot.IsTemplateName(v.Text()) {
		return value.String(refer(v.Text(), true))
	}
	return v.Transform(func(item value.Value) value.Value { return mapRegistry(item, refer) })
}

// from returns the referrer for the file at a path.
func (l *layout) from(file string) referrer {
	return func(key string, _ bool) string {
		target, placed := l.paths[key]
		if !placed {
			return key // a URL that Heat fetched itself, or a name that the compiler will report
		}
		relative, _ := filepath.Rel(path.Dir(file), target) // both are within the folder
		return filepath.ToSlash(relative)
	}
}

// place puts files in a folder, and keeps as much of their own paths as tells them apart.
func (l *layout) place(folder string, keys []string) {
	segments := make([][]string, len(keys))
	for i, key := range keys {
		segments[i] = segmentsOf(key)
	}
	for len(keys) > 0 && !slices.ContainsFunc(segments, func(s []string) bool { return len(s) == 1 || s[0] != segments[0][0] }) {
		for i := range segments {
			segments[i] = segments[i][1:]
		}
	}
	// Names are compared in lower case, for file systems that do.
	taken := map[string]bool{}
	for _, each := range segments {
		for dir := path.Dir(path.Join(each...)); dir != "."; dir = path.Dir(dir) {
			taken[strings.ToLower(dir)] = true
		}
	}
	for i, key := range keys {
		wanted := path.Join(segments[i]...)
		name, extension := wanted, path.Ext(wanted)
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, extension), n, extension)
		}
		taken[strings.ToLower(name)], l.paths[key] = true, path.Join(folder, name)
	}
}

var (
	unfitForPath = regexp.MustCompile(`[^\pL\pN_.+@=,-]`)
	// reserved names mean something to git or to Damper, at any depth.
	reserved = regexp.MustCompile(`(?i)^(\.git.*|\.damper|damper\.ya?ml)$`)
)

const longestSegment = 200

// segmentsOf returns at least one name, and none that could lead out of a folder.
func segmentsOf(key string) []string {
	if parsed, err := url.Parse(key); err == nil && parsed.Scheme != "" && parsed.Opaque == "" {
		key = parsed.Hostname() + "/" + parsed.Path
	}
	var segments []string
	for segment := range strings.SplitSeq(path.Clean("/"+key), "/") {
		segment = unfitForPath.ReplaceAllString(segment, "_")
		segment = strings.ToValidUTF8(segment[max(0, len(segment)-longestSegment):], "")
		if reserved.MatchString(segment) {
			segment = "_" + segment
		}
		if strings.Trim(segment, ".") != "" {
			segments = append(segments, segment)
		}
	}
	if segments == nil {
		return []string{"file"}
	}
	return segments
}
