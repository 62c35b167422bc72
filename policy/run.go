package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// rule is one set of findings, such as deny in one package.
type rule struct {
	about    Description
	severity Severity
	pos      diag.Pos
	query    rego.PreparedEvalQuery
}

// result is a member of such a set. Text alone is its Message.
type result struct {
	Message  string      `json:"msg"`
	Rule     string      `json:"rule"`
	Property value.Value `json:"property"` // a name, or a path
	Excerpt  string      `json:"excerpt"`
	place
}

func (set ruleset) run(ctx context.Context, v *view) (findings []Finding) {
	if len(set.rules) == 0 {
		return nil
	}
	input, err := v.document(set.reads)
	if err != nil {
		return []Finding{failure(diag.Pos{}, "cannot make the input for rules: "+err.Error())}
	}
	shared := topdown.NewVirtualCache() // so that what several rules build on is computed once
	for _, r := range set.rules {
		results, err := r.evaluate(ctx, rego.EvalParsedInput(input), rego.EvalVirtualCache(shared))
		for _, fault := range diag.Split(err) {
			findings = append(findings, failure(cmp.Or(fault.Pos, r.pos), fmt.Sprintf("rule %s failed: %s", r.about.Name, fault.Message)))
			shared = topdown.NewVirtualCache()
		}
		for _, found := range results {
			at := v.locate(found)
			pos := cmp.Or(at.Pos, r.pos)
			findings = append(findings, Finding{
				Rule: cmp.Or(found.Rule, r.about.Name), Severity: r.severity, Resource: found.Resource, File: pos.File, Line: pos.Line,
				Message: found.Message, Parameter: at.Origin.Parameter, Origin: at.Origin.Pos,
			})
		}
	}
	return findings
}

func (r *rule) evaluate(ctx context.Context, options ...rego.EvalOption) ([]result, error) {
	answers, err := r.query.Eval(ctx, options...)
	if ctx.Err() != nil {
		return nil, whyEnded(ctx)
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
