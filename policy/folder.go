package policy

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// folder is what a folder of policy holds.
type folder struct {
	modules map[string]*ast.Module
	data    object
	house   house
	faults  diag.List
}

func isTest(file string) bool { return strings.HasSuffix(file, "_test.rego") }

// readFolder reads the rules and data at any depth under dir, and with withTests their tests.
func readFolder(fsys fs.FS, dir string, withTests bool) (*folder, error) {
	f := &folder{modules: map[string]*ast.Module{}, data: object{}}
	_ = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error { // its errors are gathered
		extension := strings.ToLower(path.Ext(name))
		stem, isData := strings.TrimSuffix(name, path.Ext(name)), slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
		switch {
		case name == dir && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			f.faults.AddAt(diag.Pos{File: name}, "", err)
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || isTest(name) && !withTests:
		case extension == ".rego":
			f.modules[name], err = parseFile(fsys, name)
			f.faults.AddAt(diag.Pos{File: name, Line: 1}, "", err)
		case isData && stem == path.Join(dir, "house"):
			f.faults.Add(f.house.read(f.document(fsys, name)))
		case isData && path.Base(stem) == "data":
			f.addData(strings.TrimPrefix(name, dir+"/"), f.document(fsys, name))
		case !entry.Type().IsRegular():
			f.faults.AddAt(diag.Pos{File: name}, "", checkHidesNoRules(fsys, name))
		}
		return nil
	})
	return f, f.faults.Err()
}

// document reads a file that holds a map, or nothing.
func (f *folder) document(fsys fs.FS, name string) (document value.Value) {
	data, err := fs.ReadFile(fsys, name)
	if err == nil {
		document, err = yaml.ParseStrict(name, data)
	}
	if err == nil && !document.IsNull() && document.Kind() != value.KindMap {
		err = diag.Errorf(document.Pos(), "expected a map, found %s", document.Kind())
	}
	f.faults.AddAt(diag.Pos{File: name, Line: 1}, "", err)
	return document
}

// addData follows OPA: the keys of a/b/data.yaml are under data.a.b.
func (f *folder) addData(file string, document value.Value) {
	parent, steps := f.data, strings.Split(file, "/")
	for _, step := range steps[:len(steps)-1] {
		if _, taken := parent[step]; !taken {
			parent[step] = object{}
		}
		child, isMap := parent[step].(object)
		if !isMap {
			f.faults.Addf(document.Pos(), "another data file sets %s", step)
			return
		}
		parent = child
	}
	for _, entry := range document.Entries() {
		if _, taken := parent[entry.Key]; taken {
			f.faults.Addf(entry.Pos, "another data file sets %s", entry.Key)
		}
		parent[entry.Key] = entry.Value.Native()
	}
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
