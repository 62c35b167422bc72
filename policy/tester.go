package policy

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/damperhq/damper/internal/diag"
)

// TestResult is how one Rego test went.
type TestResult struct {
	Name string `json:"name"`
	// Pos is that of the expression that failed, or else of the test.
	diag.Pos
	Failure string `json:"failure,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
	Printed string `json:"printed,omitempty"`
}

// Test runs the Rego tests under dir, with the data files there and the functions that rules have.
// Rules that would not load are an error.
func Test(ctx context.Context, fsys fs.FS, dir string) ([]TestResult, error) {
	if _, err := Load(ctx, fsys, dir); err != nil {
		return nil, err
	}
	files, err := readFolder(fsys, dir, true)
	if err != nil {
		return nil, err
	}
	return files.test(ctx)
}

func (f *folder) test(ctx context.Context) (results []TestResult, err error) {
	// Tests give rules only a part of the input, so they are not held to its schema.
	compiler := ast.NewCompiler().WithCapabilities(capabilities()).WithEnablePrintStatements(true)
	outcomes, err := tester.NewRunner().SetCompiler(compiler).SetStore(inmem.NewFromObject(f.data)).SetModules(f.modules).
		SetTimeout(timeLimit).RaiseBuiltinErrors(true).CapturePrintOutput(true).EnableTracing(true).RunTests(ctx, nil)
	if compiler.Failed() {
		return nil, located(compiler.Errors)
	}
	if err != nil {
		return nil, err
	}
	for outcome := range outcomes {
		result := TestResult{
			Name: strings.TrimPrefix(outcome.Package, "data.") + "." + outcome.Name, Pos: position(outcome.Location),
			Skipped: outcome.Skip, Printed: string(outcome.Output),
		}
		if outcome.Error != nil {
			result.Failure = strings.Join(strings.Fields(outcome.Error.Error()), " ")
		} else if outcome.Fail {
			result.Failure = "it does not hold"
			if at := lastFailure(outcome); at != nil {
				result.Pos, result.Failure = position(at), "this does not hold: "+strings.Join(strings.Fields(string(at.Text)), " ")
			}
		}
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b TestResult) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return results, ctx.Err()
}

// lastFailure returns the furthest expression of the test's own text that failed.
func lastFailure(outcome *tester.Result) (furthest *ast.Location) {
	test := outcome.Location
	lastRow := test.Row + strings.Count(string(test.Text), "\n")
	for _, event := range outcome.Trace {
		at := event.Location
		if event.Op == topdown.FailOp && at != nil && at.File == test.File && test.Row <= at.Row && at.Row <= lastRow && (furthest == nil || at.Row >= furthest.Row) {
			furthest = at
		}
	}
	return furthest
}
