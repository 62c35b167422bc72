package policy

import (
	"bytes"
	_ "embed"
	"encoding/json"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// inputVersion goes up when a field of the input changes its meaning, or goes.
const inputVersion = 1

//go:embed input.schema.json
var inputSchemaJSON []byte

func inputSchema() any { return util.MustUnmarshalJSON(inputSchemaJSON) }

// Schema returns the JSON schema of what rules see.
func Schema() []byte { return bytes.Clone(inputSchemaJSON) }

type object = map[string]any

// names is a list that rules never see as null.
type names []string

func (n names) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, n...)) }

// secrecy says whether rules see the value of a secret where it decides a verdict.
// Only built-in rules do, since their messages are known not to repeat it.
type secrecy bool

const revealSecrets, maskSecrets secrecy = true, false

// view is a stack as one set of rules sees it.
type view struct {
	*stack
	house   *house
	secrets secrecy

	firewall []firewallRule
	terms    map[string]*ast.Term
	faults   diag.List
}

func (s *stack) view(h *house, secrets secrecy) *view {
	return &view{stack: s, house: h, secrets: secrets, terms: map[string]*ast.Term{}}
}

// inputField makes one field of the input. Unless it varies with the view, all views of a stack share it.
type inputField struct {
	make   func(*view) any
	varies bool
}

// fields is the input, which input.schema.json describes.
var fields = map[string]inputField{
	"version":        {make: func(*view) any { return inputVersion }},
	"stack":          {make: func(v *view) any { return v.Stack }},
	"cloud":          {make: func(v *view) any { return v.Cloud }},
	"live":           {make: func(v *view) any { return v.live }},
	"recorded":       {make: func(v *view) any { return v.Recorded }},
	"house":          {make: func(v *view) any { return v.house }, varies: true},
	"resources":      {make: listOf((*view).resources)},
	"edges":          {make: listOf((*view).edges)},
	"changes":        {make: listOf((*view).changes)},
	"parameters":     {make: listOf((*view).parameters)},
	"outputs":        {make: listOf((*view).outputs)},
	"secrets":        {make: listOf((*view).leaks)},
	"scripts":        {make: listOf((*view).scripts)},
	"waits":          {make: listOf((*view).waits)},
	"connections":    {make: listOf((*view).connections), varies: true},
	"domains":        {make: listOf((*view).domains)},
	"operations":     {make: listOf((*view).operations)},
	"firewall_rules": {make: listOf((*view).firewallRules), varies: true},
	"exposures":      {make: listOf((*view).exposures), varies: true},
	"servers":        {make: listOf((*view).servers), varies: true},
	"uses":           {make: listOf((*view).uses), varies: true},
}

func listOf[T any](list func(*view) []T) func(*view) any {
	return func(v *view) any { return append([]T{}, list(v)...) }
}

// document returns an input that has the named fields.
func (v *view) document(wanted []string) (ast.Value, error) {
	document := ast.NewObject()
	for _, name := range wanted {
		terms := v.shared
		if fields[name].varies {
			terms = v.terms
		}
		if terms[name] == nil {
			converted, err := ast.InterfaceToValue(fields[name].make(v))
			if err != nil {
				return nil, err
			}
			terms[name] = ast.NewTerm(converted)
		}
		document.Insert(ast.StringTerm(name), terms[name])
	}
	return document, v.faults.Err()
}

func (s *stack) resources() (resources []any) {
	for _, node := range s.Nodes {
		if node.Type == graph.Barrier {
			continue
		}
		var unknown, secret []string
		for _, property := range node.Properties.Entries() {
			if !property.Value.IsKnown() {
				unknown = append(unknown, property.Key)
			}
			if property.Value.HasSecret() {
				secret = append(secret, property.Key)
			}
		}
		resources = append(resources, object{
			"address": string(node.Address), "name": node.Name, "type": node.Type,
			"file": node.Pos.File, "line": node.Pos.Line, "external": !node.ExternalID.IsNull(),
			"properties": masked(node.Properties), "metadata": masked(node.Metadata),
			"unknown": list(unknown), "secret": list(secret),
		})
	}
	return resources
}

func (s *stack) edges() (edges []any) {
	for _, node := range s.Nodes {
		for _, need := range node.Needs {
			edges = append(edges, object{"from": string(node.Address), "to": string(need)})
		}
	}
	return edges
}

func (s *stack) changes() (changes []any) {
	for _, change := range s.Changes {
		changes = append(changes, object{
			"address": string(change.Address), "type": change.Type, "action": change.Action, "file": change.Pos.File, "line": change.Pos.Line,
			"drift": change.Drift, "destructive": change.Destructive, "fields": list(change.Fields),
		})
	}
	return changes
}

// masked returns a map for rules to read. It is an object even if the whole of it is unset or secret.
func masked(v value.Value) any { return value.Map(v.Entries()...).Native() }

func list(texts []string) any { return value.Strings(texts...).Native() }
