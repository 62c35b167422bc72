package openstack

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// markKey is where servers and volumes carry their mark, among their metadata.
const markKey = "damper:mark"

const longestMetadata = 255

var metadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)

// withTextMetadata returns properties with every metadata value as text, the only thing that the
// services store. As in Heat, other values become JSON.
func withTextMetadata(properties value.Value, keys *regexp.Regexp, faults *diag.List) value.Value {
	given := properties.Get("metadata")
	if given.Kind() != value.KindMap {
		return properties
	}
	metadata := given.Transform(func(v value.Value) value.Value {
		if v.Kind() == value.KindString || v.IsUnknown() {
			return v
		}
		return v.PythonJSON()
	})
	for _, entry := range metadata.Entries() {
		pos := cmp.Or(entry.Pos, given.Pos())
		switch length := utf8.RuneCountInString(text(entry.Value)); {
		case strings.EqualFold(entry.Key, markKey):
			faults.Addf(pos, "the metadata key %s is kept for the ownership mark", markKey)
		case !keys.MatchString(entry.Key):
			faults.Addf(pos, "the metadata key %q must match %s", entry.Key, keys)
		case entry.Value.IsKnown() && length > longestMetadata:
			faults.Addf(pos, "the metadata value of %q has %d characters, and the limit is %d", entry.Key, length, longestMetadata)
		}
	}
	return properties.With("metadata", metadata.At(given.Pos()))
}

func markedMetadata(want providers.Instance) value.Value {
	return want.Properties.Get("metadata").With(markKey, value.String(string(want.Mark)))
}

func metadataMark(object value.Value) providers.Mark {
	return providers.ParseMark(object.Get("metadata").Get(markKey).Text())
}

func carriesMark(object value.Value, mark providers.Mark) bool {
	return object.Get("metadata").Get(markKey).Text() == string(mark)
}

// asShown returns a server or volume without its mark, and with the secrets that it was given masked again.
func asShown(object, applied value.Value) value.Value {
	metadata := object.Get("metadata").Without(markKey)
	for _, entry := range applied.Get("metadata").Entries() {
		if entry.Value.HasSecret() && metadata.Has(entry.Key) {
			metadata = metadata.With(entry.Key, metadata.Get(entry.Key).Secret())
		}
	}
	for _, field := range []string{"name", "description", "tags"} {
		if applied.Get(field).HasSecret() {
			object = object.With(field, object.Get(field).Secret())
		}
	}
	return object.With("metadata", metadata)
}

// findByMetadata returns the IDs of the servers or volumes that carry a mark.
// It filters by nothing, since the object may have been renamed, and Nova takes a name as a pattern.
func (s *session) findByMetadata(ctx context.Context, c collection, mark providers.Mark) ([]string, error) {
	objects, err := s.readMentioning(ctx, c, time.Now(), string(mark))
	var ids []string
	for _, object := range objects {
		if carriesMark(object, mark) {
			ids = append(ids, c.idOf(object))
		}
	}
	return ids, err
}

// putMetadata replaces all of an object's metadata.
func (s *session) putMetadata(ctx context.Context, c collection, id string, want providers.Instance) error {
	_, err := s.call(ctx, c.request(http.MethodPut, id, "metadata").with(map[string]any{"metadata": markedMetadata(want)}))
	return err
}
