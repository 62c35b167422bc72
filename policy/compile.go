package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// verdicts holds the names of the sets that findings are read from. Each may have a suffix, as in deny_root_login.
var verdicts = map[string]Severity{"deny": Deny, "violation": Deny, "warn": Warn, "deferred": Deferred}

// capabilities leaves out the functions that reach the network, the clock, the environment or chance.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(b *ast.Builtin) bool { return b.Nondeterministic })
	allowed.AllowNet = []string{}
	return allowed
})

// ruleset is the sets of findings that some modules define, ready to run.
type ruleset struct {
	rules []rule
	reads []string // the fields of the input that they refer to
}

// compile prepares every set of findings that the modules define. data is what data files hold.
func compile(ctx context.Context, compiler *ast.Compiler, modules map[string]*ast.Module, data object) (ruleset, error) {
	if compiler.Compile(modules); compiler.Failed() {
		return ruleset{}, located(compiler.Errors)
	}
	set, store := ruleset{reads: fieldsRead(compiler)}, inmem.NewFromObjectWithOpts(data, inmem.OptReturnASTValuesOnRead(true))
	faults, prepared := findSilentMistakes(compiler, value.Of(data)), map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(compiler.Modules)) {
		for _, definition := range compiler.Modules[file].Rules {
			r, isVerdict := describe(definition)
			query := definition.Ref().GroundPrefix()
			if !isVerdict || prepared[query.String()] {
				continue
			}
			var err error
			r.query, err = rego.New(rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(query)))),
				rego.Compiler(compiler), rego.Store(store), rego.StrictBuiltinErrors(true)).PrepareForEval(ctx)
			faults.AddAt(r.pos, "", err)
			set.rules, prepared[query.String()] = append(set.rules, r), true
		}
	}
	if len(faults) > 0 {
		return ruleset{}, faults.Err()
	}
	return set, nil
}

// fieldsRead lets the input be made of no more than rules look at.
func fieldsRead(compiler *ast.Compiler) []string {
	read := map[string]bool{}
	for _, module := range compiler.Modules {
		ast.WalkRefs(module, func(ref ast.Ref) bool {
			if !ref.HasPrefix(ast.InputRootRef) {
				return false
			}
			for name := range fields {
				if len(ref) == 1 || !ref[1].IsGround() || unquoted(ref[1]) == name {
					read[name] = true
				}
			}
			return false
		})
	}
	return slices.Sorted(maps.Keys(read))
}

// newCompiler returns one that holds rules to the input's schema.
func newCompiler() *ast.Compiler {
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, inputSchema())
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas).SetErrorLimit(0)
}

// describe returns the rule that a definition adds findings to, if it does.
// The rule is named by the suffix of its set, or else by the last part of its package.
func describe(definition *ast.Rule) (rule, bool) {
	verdict, name, _ := strings.Cut(nameOf(definition), "_")
	severity, isVerdict := verdicts[verdict]
	if !isVerdict || len(definition.Head.Args) > 0 || name != "" && !isSet(definition) {
		return rule{}, false
	}
	if name == "" {
		packagePath := definition.Module.Package.Path
		name = unquoted(packagePath[len(packagePath)-1])
	}
	about := Description{Name: strings.ReplaceAll(name, "_", "-"), Category: ownCategory, Severity: severity}
	for _, annotations := range slices.Concat(definition.Module.Annotations, definition.Annotations) {
		if annotations.Scope == "package" || slices.Contains(definition.Annotations, annotations) {
			about = annotated(about, annotations)
		}
	}
	return rule{about: about, severity: severity, pos: position(definition.Location)}, true
}

func nameOf(definition *ast.Rule) string { return definition.Head.Ref()[0].String() }

func isSet(definition *ast.Rule) bool {
	return definition.Head.RuleKind() == ast.MultiValue && len(definition.Head.Ref()) == 1
}

func position(location *ast.Location) diag.Pos {
	if location == nil {
		return diag.Pos{}
	}
	return diag.Pos{File: location.File, Line: location.Row}
}

// located turns OPA's errors into faults of one line each.
func located(errs ast.Errors) error {
	var faults diag.List
	for _, err := range errs {
		faults.Addf(position(err.Location), "%s", explain(err))
	}
	return faults.Err()
}

func explain(err *ast.Error) string {
	if detail, ok := err.Details.(*ast.RefErrInvalidDetail); ok && len(detail.OneOf) > 0 {
		var valid []string
		for _, key := range detail.OneOf {
			valid = append(valid, unquoted(key))
		}
		field := unquoted(detail.Ref[detail.Pos])
		return fmt.Sprintf("there is no field %q%s", field, cmp.Or(diag.Suggest(field, valid), "; there are "+strings.Join(valid, ", ")))
	}
	if name, ok := strings.CutPrefix(err.Message, "undefined function "); ok {
		if ast.BuiltinMap[name] != nil {
			return name + " is not available: rules cannot use the network, the clock, the environment or chance"
		}
		return err.Message + diag.Suggest(name, slices.Sorted(maps.Keys(ast.BuiltinMap)))
	}
	return err.Message
}

func unquoted(term fmt.Stringer) string { return strings.Trim(term.String(), `"`) }
