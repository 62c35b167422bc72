// Package policy judges a stack before anything is written, with rules in Rego.
//
// Rego fails open by nature: a misspelt field or a failed call just makes a rule not match.
// Here the first is a compile error, and the second a denial.
package policy

import (
	"context"
	"embed"
	"io/fs"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
)

// timeLimit bounds the judging of one stack.
const timeLimit = 10 * time.Second

//go:embed rules
var builtInFiles embed.FS

var builtIn = sync.OnceValues(func() ([]rule, error) { return compile(context.Background(), builtInFiles, "rules") })

// Input is one stack, as it is wanted.
type Input struct {
	Stack, Cloud string
	// Nodes have their properties normalised and prepared. Any part may be unknown or secret.
	Nodes []*graph.Node
	// IDs holds those of the objects that exist, so that a reference to one can be traced to its resource.
	IDs     map[graph.Address]string
	Changes []Change
	Waivers []Waiver
	Now     time.Time // only for the expiry of waivers; zero means the present
}

// Change is one step of a plan.
type Change struct {
	Address     graph.Address
	Type        string
	Action      string // create, update, replace or delete
	Drift       bool
	Destructive bool
	Fields      []string
}

// Engine holds compiled rules. It is safe for concurrent use.
type Engine struct {
	// The two sets are compiled apart, so that a repository cannot redefine what a built-in rule uses.
	builtIn, own []rule
	broken       error
}

// Load compiles the .rego files under dir, to be run beside the built-in rules. fsys may be nil,
// and dir empty or absent. Along with an error it returns an Engine that denies everything.
func Load(ctx context.Context, fsys fs.FS, dir string) (*Engine, error) {
	var engine Engine
	engine.builtIn, engine.broken = builtIn()
	if engine.broken == nil && fsys != nil && dir != "" {
		engine.own, engine.broken = compile(ctx, fsys, dir)
	}
	return &engine, engine.broken
}

// Judge returns the findings on a stack, in file order. A rule that cannot be run to its end denies.
func (e *Engine) Judge(ctx context.Context, input Input) []Finding {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()

	// Only built-in rules see secrets in firewall rules, since their messages are known not to repeat them.
	findings := run(ctx, e.builtIn, &input, revealSecrets)
	findings = append(findings, run(ctx, e.own, &input, maskSecrets)...)
	if e.broken != nil {
		findings = append(findings, failure(diag.Pos{File: diag.Split(e.broken)[0].Pos.File}, "nothing passes until the rules compile"))
	}
	for _, node := range input.Nodes {
		if node.Deferred {
			findings = append(findings, Finding{
				Rule: unexpandedRule, Severity: Deferred, Resource: string(node.Address), File: node.Pos.File, Line: node.Pos.Line,
				Message: "what this holds is not known yet, and is judged once it is",
			})
		}
	}
	for i := range findings {
		findings[i].Stack = input.Stack
		findings[i].waive(input.Waivers, input.Now)
	}
	return inOrder(findings)
}
