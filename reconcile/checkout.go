package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/source"
)

// Checkout is one revision of a repository.
type Checkout struct {
	*source.Repository
	FS fs.FS
	// Origin names the repository. Only stacks that came from it are pruned when it lacks them.
	Origin   string
	Revision string
	// AllowUnset takes parameters with no value as unknown, for templates that no stack declares.
	AllowUnset bool
	// Mapped holds the types, or prefixes that end in "*", which environments lying near such templates map.
	Mapped []string
	// PolicyDir holds the rules for such templates.
	PolicyDir string

	commit  api.Commit
	tickets atomic.Pointer[state.Tickets]

	mu        sync.Mutex
	rulebooks map[string]*rulebook // by folder
	fetched   source.Files         // by URL, so that a revision means one thing
}

// rulebook is a folder of rules, compiled once for all the stacks that it governs.
type rulebook struct {
	engine *policy.Engine
	files  source.Files
	err    error
}

func (c *Checkout) rulebook(ctx context.Context, dir string) *rulebook {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rulebooks[dir] == nil {
		book, recorder := &rulebook{}, source.Record(c.FS)
		book.engine, book.err = policy.Load(context.WithoutCancel(ctx), recorder, dir)
		book.files = recorder.Files()
		if c.rulebooks == nil {
			c.rulebooks = map[string]*rulebook{}
		}
		c.rulebooks[dir] = book
	}
	return c.rulebooks[dir]
}

func (c *Checkout) fetch(url string, get func(string) ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	content, ok := c.fetched[url]
	c.mu.Unlock()
	if ok {
		return content, nil
	}
	content, err := get(url)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.fetched == nil {
			c.fetched = source.Files{}
		}
		c.fetched[url] = content
	}
	return content, err
}

func (c *Checkout) stack(name string) *source.Stack {
	if i := slices.IndexFunc(c.Stacks, func(s *source.Stack) bool { return s.Name == name }); i >= 0 {
		return c.Stacks[i]
	}
	return nil
}

func (c *Checkout) waivers() (stored []waiver) {
	for _, each := range c.Waivers {
		stored = append(stored, waiver(each))
	}
	return stored
}

func (c *Checkout) maps(resourceType string) bool {
	return slices.ContainsFunc(c.Mapped, func(mapped string) bool {
		prefix, wild := strings.CutSuffix(mapped, "*")
		return mapped == resourceType || wild && strings.HasPrefix(resourceType, prefix)
	})
}

func (c *Checkout) upstream(stack *source.Stack) []*source.Stack {
	var upstream []*source.Stack
	for _, name := range stack.DependsOn {
		if other := c.stack(name); other != nil {
			upstream = append(upstream, other)
		}
	}
	return upstream
}

// declare compiles a stack. upstream holds the results of the stacks that it depends on.
func (r *Reconciler) declare(ctx context.Context, checkout *Checkout, stack *source.Stack, upstream map[string]*Result) *Desired {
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
			}
		}
		d.Inputs.Files = recorder.Files()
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
