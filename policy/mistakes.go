package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/damperhq/damper/internal/diag"
)

// findSilentMistakes looks for Rego that is valid, but can never give the finding that its author expects.
func findSilentMistakes(compiler *ast.Compiler) (faults diag.List) {
	for _, module := range compiler.Modules {
		for _, definition := range module.Rules {
			faults.Add(checkHead(compiler, definition))
			ast.WalkTerms(definition, func(term *ast.Term) bool {
				if ref, ok := term.Value.(ast.Ref); ok && ref.HasPrefix(ast.DefaultRootRef) && len(compiler.GetRules(ref.GroundPrefix())) == 0 {
					faults.Addf(position(term.Location), "no rule defines %s", ref.GroundPrefix())
				}
				return false
			})
		}
	}
	return faults
}

func checkHead(compiler *ast.Compiler, definition *ast.Rule) error {
	name, pos := nameOf(definition), position(definition.Location)
	verdict, _, _ := strings.Cut(name, "_")
	_, isVerdict := describe(definition)
	unused := len(compiler.Graph.Dependents(definition)) == 0
	switch {
	case isVerdict && isSet(definition):
	case isVerdict, unused && verdicts[verdict] != "":
		return diag.Errorf(pos, `%s must be a set of findings: write "%s contains msg if { ... }"`, name, name)
	case unused && isSet(definition):
		if hint := diag.Suggest(verdict, slices.Sorted(maps.Keys(verdicts))); hint != "" {
			return diag.Errorf(pos, "nothing reads %s%s", name, hint)
		}
	}
	return nil
}
