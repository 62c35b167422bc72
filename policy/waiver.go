package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/glob"
)

// Waiver excuses findings. Rule, Stack and Resource may hold wildcards, and the last two match all if empty.
type Waiver struct {
	Rule, Stack, Resource, Reason string
	Expires                       time.Time // the start of its last day; zero for never
	Pos                           diag.Pos
}

func (w Waiver) covers(f *Finding) bool {
	return glob.Match(w.Rule, f.Rule) && glob.Match(cmp.Or(w.Stack, "*"), f.Stack) && glob.Covers(cmp.Or(w.Resource, "*"), f.Resource)
}

// nearMiss explains a waiver that would cover f but for a typo.
func (w Waiver) nearMiss(f *Finding) string {
	for _, field := range []struct {
		name   string
		value  *string
		actual string
	}{{"rule", &w.Rule, f.Rule}, {"stack", &w.Stack, f.Stack}, {"resource", &w.Resource, f.Resource}} {
		written := *field.value
		if *field.value = field.actual; w.covers(f) && diag.Suggest(written, []string{field.actual}) != "" {
			return fmt.Sprintf(" (the waiver at %s is for %s %q, not %q)", w.Pos, field.name, written, field.actual)
		}
		*field.value = written
	}
	return ""
}

// waive applies the first live waiver that covers f. A rule that failed to run cannot be excused.
func (f *Finding) waive(waivers []Waiver, now time.Time) {
	if now.IsZero() {
		now = time.Now()
	}
	note := ""
	for _, waiver := range waivers {
		switch {
		case f.Rule == errorRule:
		case !waiver.covers(f):
			note = cmp.Or(note, waiver.nearMiss(f))
		case waiver.Expires.IsZero() || now.Before(waiver.Expires.AddDate(0, 0, 1)):
			f.Severity = Waived
			f.Message += fmt.Sprintf(" (waived at %s: %s)", waiver.Pos, waiver.Reason)
			return
		default:
			note = fmt.Sprintf(" (the waiver at %s expired on %s)", waiver.Pos, waiver.Expires.Format(time.DateOnly))
		}
	}
	f.Message += note
}
