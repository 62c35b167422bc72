package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
)

// rule is one set of findings, such as deny in one package.
type rule struct {
	name     string
	severity Severity
	pos      diag.Pos
	query    rego.PreparedEvalQuery
}

// result is a member of such a set. Text alone is its Message.
type result struct {
	Message  string `json:"msg"`
	Rule     string `json:"rule"`
	Resource string `json:"resource"`
	Property string `json:"property"`
	diag.Pos
}

func run(ctx context.Context, rules []rule, input *Input, secrets secrecy) (findings []Finding) {
	if len(rules) == 0 {
		return nil
	}
	parsed, err := ast.InterfaceToValue(document(input, secrets))
	if err != nil {
		return []Finding{failure(diag.Pos{}, "cannot make the input for rules: "+err.Error())}
	}
	nodes := make(map[string]*graph.Node, len(input.Nodes))
	for _, node := range input.Nodes {
		nodes[string(node.Address)] = node
	}
	for _, r := range rules {
		results, err := r.evaluate(ctx, parsed)
		for _, fault := range diag.Split(err) {
			findings = append(findings, failure(cmp.Or(fault.Pos, r.pos), fmt.Sprintf("rule %s failed: %s", r.name, fault.Message)))
		}
		for _, found := range results {
			pos := cmp.Or(found.locate(nodes[found.Resource]), r.pos)
			findings = append(findings, Finding{
				Rule: cmp.Or(found.Rule, r.name), Severity: r.severity,
				Resource: found.Resource, File: pos.File, Line: pos.Line, Message: found.Message,
			})
		}
	}
	return findings
}

func (r *rule) evaluate(ctx context.Context, input ast.Value) ([]result, error) {
	answers, err := r.query.Eval(ctx, rego.EvalParsedInput(input))
	if ctx.Err() != nil {
		return nil, fmt.Errorf("it was interrupted, or the rules ran for more than %s", timeLimit)
	}
	if failed, ok := errors.AsType[*topdown.Error](err); ok {
		return nil, diag.Errorf(position(failed.Location), "%s", strings.Join(strings.Fields(failed.Message), " "))
	}
	if err != nil {
		return nil, err
	}
	if len(answers) != 1 {
		return nil, errors.New("it gave no answer")
	}
	members, ok := answers[0].Expressions[0].Value.([]any)
	if !ok {
		return nil, errors.New("its answer is not a set")
	}
	results := make([]result, len(members))
	for i, member := range members {
		if results[i], err = decodeResult(member); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func decodeResult(member any) (result, error) {
	if message, ok := member.(string); ok {
		return result{Message: message}, nil
	}
	var decoded result
	data, _ := json.Marshal(member) // it came from JSON
	if err := json.Unmarshal(data, &decoded); err != nil || decoded.Message == "" {
		return result{}, fmt.Errorf(`a finding must be text, or an object with text under "msg", not %.200s`, data)
	}
	return decoded, nil
}

// locate returns the most exact place that a result names. node is its resource, or nil.
func (r result) locate(node *graph.Node) diag.Pos {
	if r.File != "" || node == nil {
		return r.Pos
	}
	property, _ := node.Properties.Entry(r.Property)
	return cmp.Or(property.Pos, property.Value.Pos(), node.Pos)
}
