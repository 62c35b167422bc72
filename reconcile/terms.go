package reconcile

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/source"
)

// Term is a change to what stacks are judged by, or to what Damper may do to them.
type Term struct {
	Kind    TermKind `json:"kind"`
	Subject string   `json:"subject"`       // the file, or the stack of a setting
	Key     string   `json:"key,omitempty"` // of a setting
	// Old and New are empty for what is added and what is removed.
	Old string `json:"old"`
	New string `json:"new"`
}

// TermKind says what a Term changes.
type TermKind string

// The kinds of Term.
const (
	RuleTerm    TermKind = "rules"
	WaiverTerm  TermKind = "waiver"
	SettingTerm TermKind = "setting"
)

// policyDirs returns the folders of rules that govern any stack, or would govern a new one.
func (c *Checkout) policyDirs() []string {
	dirs := []string{c.PolicyDir}
	for _, stack := range c.Stacks {
		dirs = append(dirs, stack.PolicyDir)
	}
	for _, manifest := range c.Manifests {
		dirs = append(dirs, source.PolicyDir(manifest, c.Manifests))
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" }))))
}

// booksFor returns the rules that a revision has for a stack of another: those of its namesake, and those
// of the place where it is declared. A new stack in a place that has none is held to all that there are.
func (c *Checkout) booksFor(ctx context.Context, d *Desired) []*rulebook {
	all := c.policyDirs()
	dirs := slices.DeleteFunc(slices.Clone(all), func(dir string) bool {
		home := path.Dir(dir)
		return home != "." && !strings.HasPrefix(d.Pos.File, home+"/")
	})
	if declared := d.mayBeMapped == nil; declared && !c.AllowUnset && c.stack(d.Name) != nil {
		dirs = append(dirs, c.stack(d.Name).PolicyDir)
	} else if declared && len(dirs) == 0 {
		dirs = all
	}
	if len(dirs) == 0 {
		dirs = []string{""} // the built-in rules alone
	}
	var books []*rulebook
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		books = append(books, c.rulebook(ctx, dir))
	}
	return books
}

// amendsPolicy reports whether a stack of the head is judged otherwise once the head is merged.
func (c *comparison) amendsPolicy(ctx context.Context, d *Desired) bool {
	own := c.head.rulebook(ctx, d.PolicyDir).files.Digest()
	differs := func(book *rulebook) bool { return book.files.Digest() != own }
	return slices.ContainsFunc(c.base.booksFor(ctx, d), differs) || len(c.waiverTerms()) > 0
}

// ruleFaults finds the rules of the head that do not compile, and that no stack has complained of.
func (c *comparison) ruleFaults(ctx context.Context) (faults []filed) {
	for _, dir := range c.head.policyDirs() {
		if !slices.ContainsFunc(c.head.exams, func(e *exam) bool { return !e.desired.removal && e.desired.PolicyDir == dir }) {
			for _, fault := range faultsOf("", c.head.rulebook(ctx, dir).err, InvalidRule, policy.Deny, true) {
				faults = append(faults, filed{Finding: fault})
			}
		}
	}
	return faults
}

func (c *comparison) terms(ctx context.Context) []Term {
	return slices.Concat(c.settingTerms(), c.waiverTerms(), c.ruleTerms(ctx))
}

func (c *comparison) ruleTerms(ctx context.Context) (terms []Term) {
	inForce := func(checkout *Checkout) source.Files {
		files := source.Files{}
		for _, dir := range checkout.policyDirs() {
			maps.Copy(files, checkout.rulebook(ctx, dir).files)
		}
		return files
	}
	before, after := inForce(c.base.Checkout), inForce(c.head.Checkout)
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		// A work tree may have other line ends than its commits.
		old, now := strings.ReplaceAll(string(before[name]), "\r\n", "\n"), strings.ReplaceAll(string(after[name]), "\r\n", "\n")
		if old != now {
			terms = append(terms, Term{Kind: RuleTerm, Subject: name, Old: old, New: now})
		}
	}
	return terms
}

func (c *comparison) waiverTerms() (terms []Term) {
	lacks := func(waivers []source.Waiver, w source.Waiver) bool {
		return !slices.ContainsFunc(waivers, func(other source.Waiver) bool { other.Pos = w.Pos; return other == w })
	}
	for _, w := range c.base.Waivers {
		if lacks(c.head.Waivers, w) {
			terms = append(terms, Term{Kind: WaiverTerm, Subject: w.Pos.File, Old: describeWaiver(w)})
		}
	}
	for _, w := range c.head.Waivers {
		if lacks(c.base.Waivers, w) {
			terms = append(terms, Term{Kind: WaiverTerm, Subject: w.Pos.File, New: describeWaiver(w)})
		}
	}
	return terms
}

func describeWaiver(w source.Waiver) string {
	until := "for ever"
	if !w.Expires.IsZero() {
		until = "until " + w.Expires.Format(time.DateOnly)
	}
	return fmt.Sprintf("rule %s, stack %s, resource %s, %s: %s", w.Rule, w.Stack, w.Resource, until, w.Reason)
}

func (c *comparison) settingTerms() (terms []Term) {
	if c.base.AllowUnset || c.head.AllowUnset {
		return nil
	}
	for _, stack := range c.head.Stacks {
		before := c.base.stack(stack.Name)
		if before == nil { // only what departs from the defaults is news
			before = &source.Stack{Mode: source.Sync, Cloud: stack.Cloud, Region: stack.Region, Pos: stack.Pos}
		}
		old, now := settingsOf(before), settingsOf(stack)
		for _, key := range slices.Sorted(maps.Keys(now)) {
			if old[key] != now[key] && c.wants(stack.Name) {
				terms = append(terms, Term{Kind: SettingTerm, Subject: stack.Name, Key: key, Old: old[key], New: now[key]})
			}
		}
	}
	return terms
}

func settingsOf(stack *source.Stack) map[string]string {
	destructive := "approve"
	if stack.AllowDestructive {
		destructive = "allow"
	}
	var moves []string
	for _, from := range slices.Sorted(maps.Keys(stack.Moved)) {
		moves = append(moves, from+" to "+stack.Moved[from])
	}
	return map[string]string{
		"declared in": stack.Pos.File, "cloud": stack.Cloud, "region": stack.Region, "mode": string(stack.Mode), "destructive": destructive,
		"ignore_drift": strings.Join(stack.IgnoreDrift, ", "), "moved": strings.Join(moves, ", "),
	}
}
