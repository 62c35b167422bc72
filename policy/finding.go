package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/glob"
)

// Severity is what a finding means for the stack.
type Severity string

// The severities.
const (
	Deny     Severity = "deny"
	Warn     Severity = "warn"
	Deferred Severity = "deferred" // it hangs on a value that only apply will tell
	Waived   Severity = "waived"
)

// The findings that the engine makes itself.
const (
	errorRule      = "policy-error"
	unexpandedRule = "not-expanded"
)

// Finding is what one rule has to say about one place.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Stack    string   `json:"stack"`
	Resource string   `json:"resource"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
}

// Denies reports whether any finding stops the stack.
func Denies(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Deny })
}

func failure(pos diag.Pos, message string) Finding {
	return Finding{Rule: errorRule, Severity: Deny, File: pos.File, Line: pos.Line, Message: message}
}

func inOrder(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

// Waiver excuses findings. Rule, Stack and Resource may hold wildcards, and the last two match all if empty.
type Waiver struct {
	Rule, Stack, Resource, Reason string
	Expires                       time.Time // the start of its last day; zero for never
	Pos                           diag.Pos
}

func (w Waiver) covers(f *Finding) bool {
	return glob.Match(w.Rule, f.Rule) && glob.Match(cmp.Or(w.Stack, "*"), f.Stack) && glob.Covers(cmp.Or(w.Resource, "*"), f.Resource)
}

// waive applies the first live waiver that covers f. A rule that failed to run cannot be excused.
func (f *Finding) waive(waivers []Waiver, now time.Time) {
	if now.IsZero() {
		now = time.Now()
	}
	note := ""
	for _, waiver := range waivers {
		switch {
		case f.Rule == errorRule || !waiver.covers(f):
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
