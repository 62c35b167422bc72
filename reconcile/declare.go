package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source"
)

// declare compiles a stack. upstream holds the results of the stacks that it depends on.
func (r *Reconciler) declare(ctx context.Context, checkout *Checkout, stack *source.Stack, upstream map[string]*Result) *Desired {
	return r.complete(r.outline(ctx, checkout, stack, upstream), checkout, stack)
}

// outline is the cheap part of declare: all but reading the template.
func (r *Reconciler) outline(ctx context.Context, checkout *Checkout, stack *source.Stack, upstream map[string]*Result) *Desired {
	d := &Desired{commit: checkout.commit, declaration: declaration{
		Name: stack.Name, Origin: checkout.Origin, Revision: checkout.Revision, Pos: stack.Pos,
		DependsOn: stack.DependsOn, Mode: cmp.Or(stack.Mode, source.Sync), AllowDestructive: stack.AllowDestructive,
		IgnoreDrift: stack.IgnoreDrift, Moved: stack.Moved, PolicyDir: stack.PolicyDir,
		Inputs: inputs{Cloud: cmp.Or(stack.Cloud, r.Cloud), Region: stack.Region, Template: stack.Template, Environments: stack.Environments, URLs: source.Files{}},
	}}
	if d.Waivers = checkout.waivers(); checkout.AllowUnset {
		d.mayBeMapped = func(node *graph.Node) bool {
			// Heat does not look a member's type up before it builds the group.
			isMember := strings.HasSuffix(string(node.Address), "]")
			return checkout.maps(node.Type) || isMember && !r.Catalog.IsTypo(node.Type)
		}
	}
	var faults diag.List
	faults.Add(stack.Err)
	faults.Add(d.importFrom(upstream, stack))
	faults.Add(d.readSecrets(stack.Secrets, r.secret))

	book := checkout.rulebook(ctx, stack.PolicyDir)
	d.rules, d.Rules, d.Mandate, d.inline = book.engine, book.files, r.Mandate.digest, stack.Parameters
	faults.AddAt(stack.Pos, "", book.err)
	d.faults = faults.Err()
	return d
}

func (r *Reconciler) complete(d *Desired, checkout *Checkout, stack *source.Stack) *Desired {
	faults := diag.Split(d.faults)
	var fetch func(string) ([]byte, error)
	if r.Fetch != nil {
		fetch = func(url string) (content []byte, err error) {
			d.Inputs.URLs[url], err = checkout.fetch(url, r.Fetch)
			return d.Inputs.URLs[url], err
		}
	}
	if err := r.Limits.Cloud(stack.Cloud); err != nil && stack.Cloud != "" {
		faults.AddAt(stack.Pos, "", err) // and with no program, nothing is asked of that cloud
	} else if stack.Template != "" {
		recorder := source.Record(checkout.FS)
		for _, fault := range diag.Split(d.compile(recorder, checkout.AllowUnset || stack.Err != nil, suppliers{fetch, r.secret, r.Decrypt})) {
			if stack.Err == nil || fault.Pos.Line > 0 { // damper.yaml has said where it names a missing file
				faults.AddAt(stack.Pos, "", fault)
			} else if fault.Pos.File == stack.Template {
				d.program = nil // whose plan would say so again
			}
		}
		d.Inputs.Files, d.asked = recorder.Files(), recorder.Asked()
	}
	d.faults = faults.Err()
	return d
}

// importFrom sets the parameters, with the outputs of other stacks among them.
func (d *Desired) importFrom(upstream map[string]*Result, stack *source.Stack) error {
	for _, name := range stack.DependsOn {
		if result := upstream[name]; result == nil || !result.built {
			d.blocked = fmt.Errorf("it depends on stack %s, which is %s", name, conditionOf(result))
		} else if len(result.Pending) > 0 {
			d.awaitsUpstream = true
		}
	}
	var faults diag.List
	parameters := value.Map().Merge(stack.Parameters)
	for _, each := range stack.Imports {
		imported := value.Unknown("")
		if result := upstream[each.Stack]; result != nil && result.built && !result.Outputs.IsUnknown() {
			switch output := result.Outputs.Get(each.Output); {
			case !result.Outputs.Has(each.Output):
				faults.Addf(each.Pos, "stack %s has no output %q%s", each.Stack, each.Output, diag.Suggest(each.Output, result.Outputs.Keys()))
			case output.IsNull(): // the parameter would quietly take its default
				faults.Addf(each.Pos, "output %s of stack %s has no value", each.Output, each.Stack)
			default:
				imported = output
			}
		}
		parameters = parameters.Merge(value.Map(value.Entry{Key: each.Parameter, Value: imported.At(each.Pos), Pos: each.Pos}))
	}
	d.Inputs.Parameters = value.Stored(parameters)
	return faults.Err()
}

func conditionOf(result *Result) string {
	if result == nil || result.Condition == "" {
		return "not built yet"
	}
	return string(result.Condition)
}
