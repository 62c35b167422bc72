package reconcile_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
)

// overreach holds commits that use more than limited allows, by the flag that each would take.
var overreach = map[string][]source.Files{
	"--allow-cloud": {{"damper.yaml": []byte("stacks: {app: {template: app.yaml, cloud: other}}")}},
	"--allow-secret": {
		{
			"damper.yaml": []byte("stacks: {app: {template: app.yaml, parameters: {p: {from_secret: theirs}}}}"),
			"app.yaml":    template("a Net label: {get_param: p}", "parameters: {p: {type: string}}"),
		},
		{
			"damper.yaml": []byte("stacks: {app: {template: app.yaml}, new: {template: new.yaml}}"),
			"new.yaml":    []byte("tosca_definitions_version: cloudify_dsl_1_3\nimports: [cloudify/types/types.yaml]\nnode_templates: {n: {type: cloudify.nodes.Root}}\noutputs: {o: {value: {get_secret: theirs}}}"),
		},
	},
}

func (s *site) limited() {
	s.Limits = permit.Limits{}.Closed("", "")
	s.Secret = func(name string) (value.Value, error) {
		s.t.Errorf("secret %s was read", name)
		return value.Null, nil
	}
	s.built("a Net label: x")
}

func TestAProposalIsHeldToTheLimits(t *testing.T) {
	scenario(t, "live or not", func(s *site) {
		s.limited()
		for flag, commits := range overreach {
			for _, commit := range commits {
				for _, live := range []bool{true, false} {
					if review := s.propose(live, commit); !review.Failed() || !strings.Contains(fmt.Sprint(review.Findings), flag) {
						s.t.Errorf("%s: found %v", commit["damper.yaml"], review.Findings)
					}
				}
			}
		}
	})
}

func TestACommitBeyondTheLimitsLeavesTheStackRepaired(t *testing.T) {
	for flag, commits := range overreach {
		scenario(t, flag, func(s *site) {
			s.limited()
			maps.Copy(s.files, commits[0])
			s.tamper("a", setLabel("tampered"))
			s.expectProblem(s.pass(state.InvalidTemplate), flag)
			s.expectContents("a=x")
		})
	}
}
