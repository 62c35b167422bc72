package api

import (
	"encoding/json"
	"slices"
	"strings"
)

// shortestClip is what a value keeps, however many others there are.
const shortestClip = 128

// Clip returns changes whose values take about budget bytes. The longest give way first.
func Clip(changes []Change, budget int) []Change {
	var sizes []int
	for _, change := range changes {
		for _, field := range change.Fields {
			sizes = append(sizes, len(field.Old), len(field.New), len(field.ShownOld), len(field.ShownNew))
		}
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := budget / (len(sizes) - i); size > share {
			return clipTo(changes, max(share, shortestClip))
		}
		budget -= size
	}
	return changes
}

func clipTo(changes []Change, limit int) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Fields = slices.Clone(changes[i].Fields)
		for j := range changes[i].Fields {
			field := &changes[i].Fields[j]
			for _, value := range []*json.RawMessage{&field.Old, &field.New, &field.ShownOld, &field.ShownNew} {
				if len(*value) > limit {
					*value, _ = json.Marshal(Shorten(textOf(*value), limit)) // a string always can be
					field.Clipped = true
				}
			}
		}
	}
	return changes
}

// textOf returns a string as it is, and any other value as its JSON.
func textOf(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value)
	}
	return *text
}

// Shorten cuts text that is longer than limit bytes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
