package openstack

import (
	"context"
	"fmt"
	"net/url"
	"regexp"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Neutron takes no tags in the call that makes an object, so the mark ends its description.

const descriptionRoom = 255 - len(" [damper:]") - providers.MarkLength

var markPattern = regexp.MustCompile(fmt.Sprintf(` ?\[damper:([a-z0-9.]{%d})\]`, providers.MarkLength))

func markedDescription(text string, mark providers.Mark) string {
	return fmt.Sprintf("%s [damper:%s]", fitDescription(text), mark)
}

// fitDescription shortens a description until there is room for the mark.
func fitDescription(text string) string {
	letters := []rune(text)
	return string(letters[:min(len(letters), descriptionRoom)])
}

// splitDescription takes the last mark out of a live description, even if someone wrote after it.
func splitDescription(live string) (text string, mark providers.Mark) {
	all := markPattern.FindAllStringSubmatchIndex(live, -1)
	if all == nil {
		return live, ""
	}
	at := all[len(all)-1]
	return live[:at[0]] + live[at[1]:], providers.Mark(live[at[2]:at[3]])
}

func describedMark(object value.Value) providers.Mark {
	_, mark := splitDescription(object.Get("description").Text())
	return mark
}

func withoutMark(object value.Value) value.Value {
	description, _ := splitDescription(object.Get("description").Text())
	return object.With("description", value.String(description))
}

// findDescribed returns the IDs of the objects whose description carries the mark.
func (s *session) findDescribed(ctx context.Context, c collection, mark providers.Mark, query url.Values) ([]string, error) {
	objects, err := s.list(ctx, c, query)
	var ids []string
	for _, object := range objects {
		if mark != "" && describedMark(object) == mark {
			ids = append(ids, c.idOf(object))
		}
	}
	return ids, err
}
