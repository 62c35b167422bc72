package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// findSilentMistakes looks for Rego that is valid, but can never give the finding that its author expects.
func findSilentMistakes(compiler *ast.Compiler, data value.Value) (faults diag.List) {
	for _, module := range compiler.Modules {
		for _, definition := range module.Rules {
			faults.Add(checkHead(compiler, definition))
			if held, ok := dataAt(data, definition.Ref().GroundPrefix()); ok && !held.IsNull() {
				faults.Addf(position(definition.Location), "a data file sets %s too", definition.Ref().GroundPrefix())
			}
			ast.WalkTerms(definition, func(term *ast.Term) bool {
				ref, isRef := term.Value.(ast.Ref)
				if !isRef || !ref.HasPrefix(ast.DefaultRootRef) {
					return false
				}
				if _, held := dataAt(data, ref.GroundPrefix()); !held && len(compiler.GetRules(ref.GroundPrefix())) == 0 {
					faults.Addf(position(term.Location), "no rule defines %s, and no data.yaml holds it", ref.GroundPrefix())
				}
				return false
			})
		}
	}
	return faults
}

// dataAt follows a reference through the maps of data files. What lies within a list is not checked.
func dataAt(data value.Value, ref ast.Ref) (value.Value, bool) {
	for _, step := range ref[1:] {
		if data.Kind() == value.KindList {
			break
		}
		if !data.Has(unquoted(step)) {
			return value.Null, false
		}
		data = data.Get(unquoted(step))
	}
	return data, true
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
