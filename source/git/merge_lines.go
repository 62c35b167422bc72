package git

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// diffTimeout is when the search for a short diff settles for a long one.
const diffTimeout = time.Second

// edit puts text in place of the whole lines from byte start to byte end.
type edit struct {
	start, end int
	text       string
}

// mergeLines fails, as git does, where the two sides made different edits to the same or to adjacent lines.
func mergeLines(ancestor, ours, theirs string) (string, bool) {
	all := slices.Concat(edits(ancestor, ours), edits(ancestor, theirs))
	slices.SortFunc(all, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var merged strings.Builder
	at := 0
	for i, e := range slices.Compact(all) {
		if i > 0 && e.start <= at {
			return "", false
		}
		merged.WriteString(ancestor[at:e.start])
		merged.WriteString(e.text)
		at = e.end
	}
	return merged.String() + ancestor[at:], true
}

func edits(from, to string) (found []edit) {
	at := 0
	for _, part := range diff.DoWithTimeout(from, to, diffTimeout) {
		if part.Type == diffmatchpatch.DiffEqual {
			at += len(part.Text)
			continue
		}
		if len(found) == 0 || found[len(found)-1].end != at {
			found = append(found, edit{start: at, end: at})
		}
		if last := &found[len(found)-1]; part.Type == diffmatchpatch.DiffInsert {
			last.text += part.Text
		} else {
			at += len(part.Text)
			last.end = at
		}
	}
	return found
}
