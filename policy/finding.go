package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/damperhq/damper/internal/diag"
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
	unusedRule     = "unused-waiver"
	expiredRule    = "expired-waiver"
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

	// Parameter gave the value at fault, and Origin is where it got that value. The message says so too.
	Parameter string   `json:"parameter,omitempty"`
	Origin    diag.Pos `json:"origin,omitzero"`
	// Live findings are about the cloud as it is, and not about git. They never deny.
	Live bool `json:"live,omitempty"`
	// Mandatory findings come from the operator's rules, and no waiver excuses them.
	Mandatory bool `json:"mandatory,omitempty"`
	// Sensitive means that the source at this place may hold a secret, so no excerpt of it may be shown.
	Sensitive bool `json:"-"`
}

// Denies reports whether any finding stops the stack.
func Denies(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Deny })
}

func failure(pos diag.Pos, message string) Finding {
	return Finding{Rule: errorRule, Severity: Deny, File: pos.File, Line: pos.Line, Message: message}
}

// gist is what a finding says, wherever it points.
type gist struct{ rule, resource, message string }

func (f *Finding) gist() gist { return gist{f.Rule, f.Resource, f.Message} }

func (f *Finding) mentionOrigin() {
	if f.Parameter != "" {
		f.Message += fmt.Sprintf(" (from parameter %s, at %s)", f.Parameter, f.Origin)
	}
}

func inOrder(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}
