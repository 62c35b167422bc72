package policy

import (
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Description says what a rule is for. Its texts are plain, with code in backticks.
type Description struct {
	Name     string   `json:"name"`
	Category string   `json:"category"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	Why      string   `json:"why"`
	Fix      string   `json:"fix"`
}

// The categories besides the folders of built-in rules.
const (
	EngineCategory = "engine"
	ownCategory    = "own"
)

var engineRules = []Description{{
	Name: errorRule, Category: EngineCategory, Severity: Deny, Title: "A rule could not be run",
	Why: "A rule that fails, runs out of time or gives a malformed finding has judged nothing, so nothing may pass. No waiver excuses it.",
	Fix: "Correct the rule at the line given. `damper policy input` prints what it was reading.",
}, {
	Name: unexpandedRule, Category: EngineCategory, Severity: Deferred, Title: "What a group or nested stack holds is not known yet",
	Why: "Its size, type or condition hangs on a value that only apply will tell. Its members are judged before they are written.",
	Fix: "Nothing needs to change.",
}, {
	Name: unusedRule, Category: EngineCategory, Severity: Warn, Title: "A waiver excuses nothing",
	Why: "It will excuse the next mistake that it happens to match, and nobody will have reviewed that.",
	Fix: "Remove the waiver, or correct its `rule`, `stack` or `resource`.",
}, {
	Name: expiredRule, Category: EngineCategory, Severity: Warn, Title: "A waiver has expired",
	Why: "What it used to excuse counts again.",
	Fix: "Fix what it excused and remove it, or set a later `expires`.",
}}

// Rules describes the built-in rules, by category, and then the findings that the engine makes itself.
func Rules() []Description { return slices.Clone(descriptions()) }

// Explain describes a built-in rule.
func Explain(name string) (Description, bool) {
	i := slices.IndexFunc(descriptions(), func(d Description) bool { return d.Name == name })
	if i < 0 {
		return Description{}, false
	}
	return descriptions()[i], true
}

var descriptions = sync.OnceValue(func() []Description {
	builtIn, _ := readFolder(builtInFiles, "rules", false) // the package's tests parse them
	var all []Description
	for _, file := range slices.Sorted(maps.Keys(builtIn.modules)) {
		for _, annotations := range builtIn.modules[file].Annotations {
			all = append(all, annotated(Description{Name: ruleName(file), Category: path.Base(path.Dir(file))}, annotations))
		}
	}
	return append(all, engineRules...)
})

// Rules describes the rules that the engine has beside the built-in ones.
func (e *Engine) Rules() (own []Description) {
	for _, r := range e.own.rules {
		i := slices.IndexFunc(own, func(d Description) bool { return d.Name == r.about.Name })
		if i < 0 {
			own = append(own, r.about)
		} else if own[i].Severity != Deny && r.severity != Deferred {
			own[i].Severity = r.severity
		}
	}
	return own
}

// annotated fills in a description from a METADATA comment.
func annotated(d Description, annotations *ast.Annotations) Description {
	if severity, ok := annotations.Custom["severity"].(string); ok {
		d.Severity = Severity(severity)
	}
	d.Title, d.Why = annotations.Title, annotations.Description
	d.Fix, _ = annotations.Custom["fix"].(string)
	return d
}
