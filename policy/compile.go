package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/damperhq/damper/internal/diag"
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

// compile prepares every set of findings that the files under dir define.
func compile(ctx context.Context, fsys fs.FS, dir string) ([]rule, error) {
	modules, err := parseFolder(fsys, dir)
	if err != nil || len(modules) == 0 {
		return nil, err
	}
	compiler := newCompiler()
	if compiler.Compile(modules); compiler.Failed() {
		return nil, located(compiler.Errors)
	}

	var rules []rule
	faults, prepared := findSilentMistakes(compiler), map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(compiler.Modules)) {
		for _, definition := range compiler.Modules[file].Rules {
			r, isVerdict := describe(definition)
			query := definition.Ref().GroundPrefix().String()
			if !isVerdict || prepared[query] {
				continue
			}
			r.query, err = rego.New(rego.Query(query), rego.Compiler(compiler), rego.StrictBuiltinErrors(true)).PrepareForEval(ctx)
			faults.AddAt(r.pos, "", err)
			rules, prepared[query] = append(rules, r), true
		}
	}
	if len(rules) == 0 && len(faults) == 0 {
		faults.Addf(diag.Pos{File: dir}, "no file here has a deny or warn rule, so none would have any effect")
	}
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return rules, nil
}

func newCompiler() *ast.Compiler {
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, inputSchema())
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas).SetErrorLimit(0)
}

// parseFolder reads the .rego files at any depth under dir, less their tests.
func parseFolder(fsys fs.FS, dir string) (map[string]*ast.Module, error) {
	modules := map[string]*ast.Module{}
	var faults diag.List
	_ = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error { // its errors are gathered
		switch {
		case name == dir && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			faults.AddAt(diag.Pos{File: name}, "", err)
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(name, "_test.rego"):
		case strings.EqualFold(path.Ext(name), ".rego"):
			modules[name], err = parseFile(fsys, name)
			faults.AddAt(diag.Pos{File: name, Line: 1}, "", err)
		case !entry.Type().IsRegular():
			faults.AddAt(diag.Pos{File: name}, "", checkHidesNoRules(fsys, name))
		}
		return nil
	})
	return modules, faults.Err()
}

// checkHidesNoRules fails for a submodule or a link to a folder, which a walk does not enter.
func checkHidesNoRules(fsys fs.FS, name string) error {
	info, err := fs.Stat(fsys, name)
	if err == nil && info.IsDir() {
		return errors.New("rules behind a link to a folder are not loaded; link each file")
	}
	return err
}

func parseFile(fsys fs.FS, name string) (*ast.Module, error) {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	module, err := ast.ParseModuleWithOpts(name, text, ast.ParserOptions{Capabilities: capabilities(), ProcessAnnotation: true})
	if several, ok := errors.AsType[ast.Errors](err); ok {
		return nil, located(several)
	}
	if one, ok := errors.AsType[*ast.Error](err); ok {
		return nil, located(ast.Errors{one})
	}
	return module, err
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
	return rule{name: strings.ReplaceAll(name, "_", "-"), severity: severity, pos: position(definition.Location)}, true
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
