package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/google/uuid"
)

// comparison is one Review in the making.
type comparison struct {
	*Reconciler
	ReviewOptions
	base, head *side
	// forebears holds, by the key of a stack of the head, the key of the same stack in the base.
	forebears map[string]string
}

// side is a revision, and what came of its stacks.
type side struct {
	*Checkout
	mu    sync.Mutex
	exams []*exam          // those under review
	byKey map[string]*exam // all
}

// exam is one stack of one revision.
type exam struct {
	desired *Desired
	pass    *pass
	result  *Result
	changes []*plan.Change
	judged  *plan.Plan      // what policy sees; nil if the stack does not compile
	records []*state.Record // imaginary ones, of a base
}

func newSide(checkout *Checkout) *side { return &side{Checkout: checkout, byKey: map[string]*exam{}} }

// key tells stacks apart. Loose templates in two folders may have one name.
func (c *Checkout) key(name, template string) string {
	if c.AllowUnset {
		return template
	}
	return name
}

func (s *side) results() (results []*Result) {
	for _, e := range s.byKey {
		results = append(results, e.result)
	}
	return results
}

func (s *side) findings(checking bool) (findings []filed) {
	for _, f := range Findings(nil, s.Err, checking) {
		findings = append(findings, filed{Finding: f})
	}
	for _, e := range s.exams {
		for _, f := range Findings([]*Result{e.result}, s.Err, checking) {
			if f.Stack != "" {
				findings = append(findings, filed{f, e.desired})
			}
		}
	}
	return findings
}

func (c *comparison) wants(name string) bool {
	return len(c.Only) == 0 || slices.Contains(c.Only, name)
}

// visit examines the stacks of a side. Offline that is all of them, since one may feed those under review.
func (c *comparison) visit(ctx context.Context, s *side, examine func(context.Context, *Desired) *exam) error {
	reconciler, only := *c.Reconciler, []string(nil)
	if !c.Live {
		reconciler.Store = nil
	} else if len(c.Only) > 0 {
		abandoned, err := c.abandoned(ctx, s.Checkout)
		only = slices.DeleteFunc(slices.Clone(c.Only), func(name string) bool { return checkNames([]string{name}, s.Checkout, abandoned) != nil })
		if err != nil || len(only) == 0 {
			return err
		}
	}
	byResult := map[*Result]*exam{}
	results, err := reconciler.Each(ctx, s.Checkout, only, func(d *Desired) *Result {
		e := examine(ctx, d)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.byKey[s.key(d.Name, d.Inputs.Template)], byResult[e.result] = e, e
		return e.result
	})
	for _, result := range results {
		if c.wants(result.Stack) {
			s.exams = append(s.exams, byResult[result])
		}
	}
	return err
}

// forebear returns the base's version of a stack of the head, or nil.
func (c *comparison) forebear(d *Desired) *exam {
	key := c.head.key(d.Name, d.Inputs.Template)
	if c.base.AllowUnset != c.head.AllowUnset && !d.removal {
		return nil
	}
	return c.base.byKey[cmp.Or(c.forebears[key], key)]
}

// identityOf gives a stack that is not built the same ID in both revisions.
func identityOf(name string) graph.Identity {
	return graph.Identity{Name: name, ID: uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)).String()}
}

// look runs a pass with no rules, so that a denial hides neither the plan nor the stacks downstream.
func (c *comparison) look(ctx context.Context, d *Desired, identity graph.Identity) *exam {
	lawless := *d
	lawless.rules, lawless.assumedID = nil, identity.ID
	lawless.program = c.veil.cover(d)
	e := &exam{desired: d, pass: c.newPass(&lawless, nil, Options{})}
	e.pass.offline = !c.Live
	e.result = e.pass.run(ctx)
	if e.judged = e.result.expanded; c.Live {
		e.changes = e.result.Pending
	}
	return e
}

func (c *comparison) examineBase(ctx context.Context, d *Desired) *exam {
	e := c.look(ctx, d, identityOf(d.Name))
	if c.wants(d.Name) {
		terms := *d
		terms.Waivers = c.Law.waivers()
		e.result.Findings = e.judge(ctx, c.Law.booksFor(ctx, d), terms)
	}
	if !c.Live && e.judged != nil {
		assumed, _ := e.imagine(identityOf(d.Name), plan.Assumed, nil) // the check has reported the faults
		e.records = assumed.Records()
	}
	return e
}

func (c *comparison) examineHead(ctx context.Context, d *Desired) *exam {
	before, identity := c.forebear(d), identityOf(d.Name)
	terms := *d
	if terms.Waivers = c.Law.waivers(); before != nil {
		identity = identityOf(before.desired.Name)
		terms.Mode, terms.AllowDestructive = before.desired.Mode, before.desired.AllowDestructive
	}
	e := c.look(ctx, d, identity)
	if !c.Live && (e.judged != nil || d.removal) && plannable(e.result) {
		e.follow(identity, before)
	}
	if c.wants(d.Name) {
		e.result.Findings = e.judge(ctx, c.Law.booksFor(ctx, d), terms)
	}
	if e.result.Err == nil && !c.Audit && policy.Denies(e.result.Findings) {
		e.result.Condition = state.Denied
	}
	return e
}

// follow plans the stack on the imaginary objects of its forebear, which may be nil.
func (e *exam) follow(identity graph.Identity, before *exam) {
	var records []*state.Record
	if before != nil {
		records = before.records
	}
	imagined, faults := e.imagine(identity, plan.Imagined, records)
	if faults = errors.Join(faults, e.pass.strayMoves(imagined)); faults != nil && e.result.Err == nil {
		e.pass.end(state.InvalidTemplate, faults) // such as a change to an immutable parameter
	}
	e.changes, e.pass.foresees = imagined.Edits(), true
	// Rules see the resources as a plain check shows them, beside the changes.
	judged := *imagined
	judged.Nodes, judged.Facts, judged.Changes = e.judged.Nodes, e.judged.Facts, e.changes
	e.judged = &judged
}

// imagine plans on imaginary objects, and makes that plan the result.
func (e *exam) imagine(identity graph.Identity, premise plan.Premise, records []*state.Record) (*plan.Plan, error) {
	p := e.pass
	for _, record := range records {
		p.records[record.Mark] = record
	}
	p.moves = p.findMoves()
	imagined, faults := plan.Make(plan.Input{
		Catalog: p.Catalog, Stack: identity, Program: p.desired.program, Premise: premise,
		Records: p.movedRecords(), MayBeMapped: p.desired.mayBeMapped,
		Releases: func(*providers.Kind) bool { return true }, // only a driver knows which object would have to go first
	})
	if plannable(e.result) {
		e.result.Plan, e.result.Outputs, e.result.built = imagined, imagined.Outputs(), true
	}
	return imagined, faults
}

// judge returns the findings of several books of rules, under the waivers and the settings of terms.
func (e *exam) judge(ctx context.Context, books []*rulebook, terms Desired) []policy.Finding {
	if e.judged == nil {
		return nil
	}
	var findings []policy.Finding
	for _, book := range books {
		judge := *e.pass
		terms.rules, judge.desired, judge.result = book.engine, &terms, &Result{}
		judge.judge(ctx, e.judged)
		earlier := findings
		for _, finding := range judge.result.Findings {
			if !slices.Contains(earlier, finding) {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// addRemoved adds the stacks that the head has dropped, as far as the state has not brought them up.
func (c *comparison) addRemoved(ctx context.Context) {
	if c.head.Err != nil || c.base.AllowUnset && !c.head.AllowUnset { // a fault may be all that hides a stack
		return
	}
	kept := slices.Collect(maps.Values(c.forebears))
	for _, before := range c.base.exams {
		was := before.desired
		key := c.base.key(was.Name, was.Inputs.Template)
		if c.head.byKey[key] != nil || slices.Contains(kept, key) && c.base.AllowUnset == c.head.AllowUnset || was.removal {
			continue
		}
		d := &Desired{removal: true, declaration: declaration{
			Name: was.Name, Mode: was.Mode, AllowDestructive: was.AllowDestructive, PolicyDir: was.PolicyDir, Pos: diag.Pos{File: was.Pos.File},
			Inputs: inputs{Cloud: was.Inputs.Cloud, Region: was.Inputs.Region},
		}}
		if c.base.AllowUnset {
			d.Inputs.Template = key
		} else if !slices.Contains(c.head.Manifests, was.Pos.File) {
			d.caution = was.Pos.File + " is gone"
		}
		c.head.exams = append(c.head.exams, c.examineHead(ctx, d))
	}
}

func sameInputs(a, b *Desired) bool {
	parameters := value.Value(a.Inputs.Parameters).Comparable()
	contents := func(d *Desired) []string {
		var all []string
		for _, content := range d.Inputs.Files {
			all = append(all, string(content))
		}
		return slices.Sorted(slices.Values(all))
	}
	return parameters.Equal(value.Value(b.Inputs.Parameters)) && slices.Equal(contents(a), contents(b))
}
