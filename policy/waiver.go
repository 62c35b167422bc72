package policy

import (
	"cmp"
	"fmt"
	"slices"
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

func (w Waiver) expired(now time.Time) bool {
	return !w.Expires.IsZero() && !cmp.Or(now, time.Now()).Before(w.Expires.AddDate(0, 0, 1))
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
	note := ""
	for _, waiver := range waivers {
		switch {
		case f.Rule == errorRule:
		case !waiver.covers(f):
			note = cmp.Or(note, waiver.nearMiss(f))
		case f.Mandatory:
			note = fmt.Sprintf(" (the waiver at %s cannot excuse a rule of the operator's)", waiver.Pos)
		case !waiver.expired(now):
			f.Severity = Waived
			f.Message += fmt.Sprintf(" (waived at %s: %s)", waiver.Pos, waiver.Reason)
			return
		default:
			note = fmt.Sprintf(" (the waiver at %s expired on %s)", waiver.Pos, waiver.Expires.Format(time.DateOnly))
		}
	}
	f.Message += note
}

// Judged is how one stack came out, as far as its waivers go.
type Judged struct {
	Stack    string
	Findings []Finding
	// Whole means that all of the stack was judged: it was not left out, and has no fault.
	Whole bool
	// Unheard names the rules that had nothing to go on, such as those on changes in an offline check.
	Unheard []string
}

// IdleWaivers reports the waivers that have expired, and those that are sure to excuse nothing in any of the stacks.
func IdleWaivers(waivers []Waiver, stacks []Judged, now time.Time) (idle []Finding) {
	for _, w := range waivers {
		finding := Finding{Severity: Warn, File: w.Pos.File, Line: w.Pos.Line}
		switch {
		case w.expired(now):
			finding.Rule, finding.Message = expiredRule, fmt.Sprintf("the waiver of %s expired on %s", w.Rule, w.Expires.Format(time.DateOnly))
		case !slices.ContainsFunc(stacks, w.mayServe):
			finding.Rule, finding.Message = unusedRule, fmt.Sprintf("the waiver of %s excuses nothing; remove it", w.Rule)
		default:
			continue
		}
		idle = append(idle, finding)
	}
	return idle
}

func (w Waiver) mayServe(stack Judged) bool {
	if !glob.Match(cmp.Or(w.Stack, "*"), stack.Stack) {
		return false
	}
	return !stack.Whole || slices.ContainsFunc(stack.Unheard, func(rule string) bool { return rule == "*" || glob.Match(w.Rule, rule) }) ||
		slices.ContainsFunc(stack.Findings, func(f Finding) bool {
			return f.Rule == errorRule || f.Rule == unexpandedRule || w.covers(&f) && !f.Mandatory
		})
}
