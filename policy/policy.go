// Package policy judges a stack before anything is written, with rules in Rego.
//
// Rego fails open by nature: a misspelt field or a failed call just makes a rule not match.
// Here the first is a compile error, and the second a denial.
package policy

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Input is one stack, as it is wanted.
type Input struct {
	Stack, Cloud string
	// Nodes have their properties normalised and prepared. Any part may be unknown or secret.
	Nodes []*graph.Node
	// Written holds properties as templates gave them, before configs were embedded and fields were masked.
	Written    map[graph.Address]value.Value
	Parameters []graph.Parameter
	Outputs    []graph.Output
	// Files are those that the stack was compiled from, and Inline the parameters that damper.yaml sets.
	Files  map[string][]byte
	Inline value.Value
	// Sketch means that much is unknown for want of parameters, or because of a fault.
	Sketch bool

	// IDs holds those of the objects that exist, so that a reference to one can be traced to its resource.
	IDs map[graph.Address]string
	// Live holds the properties that are not in the cloud as they are wanted.
	Live    map[graph.Address]value.Value
	Changes []Change
	// Recorded counts the objects that the stack has before the changes.
	Recorded int
	// Inspect returns an object as the cloud shows it, or null if there is none. It is nil offline.
	Inspect func(resourceType, nameOrID string) (value.Value, error)

	Mandatory *Engine // the operator's rules, or nil
	Waivers   []Waiver
	Now       time.Time // only for the expiry of waivers; zero means the present
}

// Change is one step of a plan.
type Change struct {
	Address     graph.Address
	Type        string
	Action      string // create, update, replace or delete
	Drift       bool
	Destructive bool
	Fields      []string
	Pos         diag.Pos
}

// Engine holds a folder's rules, to be run beside the built-in ones. It is safe for concurrent use.
type Engine struct {
	// own is compiled apart, so that a repository cannot redefine what a built-in rule uses.
	own    ruleset
	house  house
	broken error
}

// Load compiles the rules and reads the data under dir. fsys may be nil, and dir empty or absent.
// Along with an error it returns an Engine that denies everything.
func Load(ctx context.Context, fsys fs.FS, dir string) (*Engine, error) {
	engine := &Engine{}
	if fsys != nil && dir != "" {
		engine.broken = engine.load(ctx, fsys, dir)
	}
	return engine, engine.broken
}

func (e *Engine) load(ctx context.Context, fsys fs.FS, dir string) error {
	files, err := readFolder(fsys, dir, false)
	if err != nil {
		return err
	}
	if e.house = files.house; len(files.modules) == 0 {
		return nil
	}
	if e.own, err = compile(ctx, newCompiler(), files.modules, files.data); err == nil && len(e.own.rules) == 0 {
		return diag.Errorf(diag.Pos{File: dir}, "no file here has a deny or warn rule, so none would have any effect")
	}
	return err
}

// IsEmpty reports whether the engine adds nothing to the built-in rules.
func (e *Engine) IsEmpty() bool { return len(e.own.rules) == 0 && !e.house.given }

// NeedPlan names the rules that find nothing without a plan. It is "*" if the engine's own read changes,
// since those may give their findings any name.
func (e *Engine) NeedPlan() []string {
	if slices.Contains(e.own.reads, "changes") || slices.Contains(e.own.reads, "live") {
		return []string{"*"}
	}
	return ruleNames(changeRules.name)
}

// Judge returns the findings on a stack, in file order. A rule that cannot be run to its end denies.
func (e *Engine) Judge(ctx context.Context, input Input) []Finding {
	ctx, cancel := limited(ctx, len(input.Nodes))
	defer cancel()

	findings := e.judge(ctx, newStack(input))
	if len(input.Live) > 0 {
		findings = append(findings, violations(e.judge(ctx, liveStack(input)), findings)...)
	}
	if e.broken != nil {
		findings = append(findings, failure(diag.Pos{File: diag.Split(e.broken)[0].Pos.File}, "nothing passes until the rules compile"))
	}
	for _, node := range input.Nodes {
		if node.Deferred && !input.Sketch {
			findings = append(findings, Finding{
				Rule: unexpandedRule, Severity: Deferred, Resource: string(node.Address), File: node.Pos.File, Line: node.Pos.Line,
				Message: "what this holds is not known yet, and is judged once it is",
			})
		}
	}
	for i := range findings {
		findings[i].Stack = input.Stack
		findings[i].mentionOrigin()
		findings[i].waive(input.Waivers, input.Now)
	}
	return inOrder(findings)
}

// judge runs the repository's rules and the operator's. Where both find the same, the operator's finding stands.
func (e *Engine) judge(ctx context.Context, s *stack) []Finding {
	general := runBuiltIn(ctx, s.view(&house{}, revealSecrets), generalRules...)
	builtIn, own := e.verdicts(ctx, s, general)
	findings, operator := slices.Concat(builtIn, own), s.Mandatory
	if operator == nil {
		return findings
	}
	builtIn, own = operator.verdicts(ctx, s, general)
	mandatory := slices.Concat(own, slices.DeleteFunc(builtIn, func(f Finding) bool {
		return !operator.house.enforces(f.Rule) && !slices.Contains(houseRuleNames, f.Rule) && f.Rule != errorRule
	}))
	taken := map[gist]Severity{}
	for i, f := range mandatory {
		mandatory[i].Mandatory, taken[f.gist()] = true, f.Severity
	}
	return append(mandatory, slices.DeleteFunc(findings, func(f Finding) bool { return taken[f.gist()] == Deny || taken[f.gist()] == f.Severity })...)
}

// verdicts adds the findings that hang on the engine's folder to those that do not.
func (e *Engine) verdicts(ctx context.Context, s *stack, general []Finding) (builtIn, own []Finding) {
	builtIn = slices.Concat(general, runBuiltIn(ctx, s.view(&e.house, revealSecrets), changeRules, houseRules))
	for i, f := range builtIn {
		if f.Severity == Warn && e.house.enforces(f.Rule) {
			builtIn[i].Severity = Deny
		}
	}
	own = e.own.run(ctx, s.view(&e.house, maskSecrets))
	for i := range own {
		own[i].Message = value.Scrub(own[i].Message, s.unhiddenSecrets()...)
	}
	return builtIn, own
}

// Document returns the input as the engine's own rules see it, ready for encoding/json.
func (e *Engine) Document(input Input) (any, error) {
	v := newStack(input).view(&e.house, maskSecrets)
	document := object{}
	for name, field := range fields {
		document[name] = field.make(v)
	}
	return document, v.faults.Err()
}
