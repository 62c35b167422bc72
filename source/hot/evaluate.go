package hot

import (
	"errors"
	"fmt"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// evaluation computes the expressions of one resource, output or condition, and notes what they refer to.
type evaluation struct {
	*stack
	needs []graph.Address
	// invalid holds the faults that Heat finds when it validates a template, and failed those that it
	// meets when it computes a value. They differ for outputs, which may fail in a stack that builds.
	invalid, failed diag.List
	// doubtful is set while it is unknown whether the expression will be used at all.
	doubtful bool
	pos      diag.Pos // of the call in progress
}

func (e *evaluation) evaluate(x *expr) value.Value {
	v, _ := e.evaluateItem(x)
	return v
}

// evaluateItem also reports whether there is a value: a false if with two arguments drops its item.
func (e *evaluation) evaluateItem(x *expr) (v value.Value, present bool) {
	switch {
	case x.parts == nil:
		e.invalid.Add(x.fault)
		return x.literal, true
	case !e.spend(x.literal.Pos(), nodeWeight*len(x.parts)):
		return unknown, true
	case x.name == "if":
		return e.choose(x)
	case x.function != nil:
		return e.call(x), true
	case x.literal.Kind() == value.KindList:
		items := make([]value.Value, 0, len(x.parts))
		for _, part := range x.parts {
			if item, present := e.evaluateItem(part); present {
				items = append(items, item)
			}
		}
		return value.List(items...).At(x.literal.Pos()), true
	}
	entries := make([]value.Entry, 0, len(x.parts))
	for i, entry := range x.literal.Entries() {
		if entry.Value, present = e.evaluateItem(x.parts[i]); present {
			entries = append(entries, entry)
		}
	}
	return value.Map(entries...).At(x.literal.Pos()), true
}

func (e *evaluation) call(x *expr) value.Value {
	pos, args := x.literal.Pos(), e.evaluate(x.parts[0])
	if !e.admit(pos, args) || args.IsUnknown() || x.function.whole && !args.IsKnown() {
		return unknown.DerivedFrom(args).At(pos)
	}
	e.pos = pos
	result, err := x.function.call(e, args)
	if errors.Is(err, errTooLarge) {
		e.halt(pos, "%s: %v", x.name, err)
	}
	if e.halted || err != nil {
		e.fail(pos, x.name, err)
		return unknown.At(pos)
	}
	if !e.admit(pos, result) {
		return unknown
	}
	return result.Following(args).OrAt(pos)
}

// fail puts a function's faults at the call, since its arguments may have been written far away.
func (e *evaluation) fail(pos diag.Pos, name string, err error) {
	for _, fault := range diag.Split(err) {
		fault.Pos, fault.Message = pos, name+": "+fault.Message
		if fault.Unsupported {
			e.invalid.Add(fault)
		} else {
			e.failed.Add(fault)
		}
	}
}

func (e *evaluation) choose(x *expr) (value.Value, bool) {
	verdict, branches := e.holds(x.parts[0]), x.parts[1:]
	switch {
	case verdict.IsUnknown():
		// Either branch may be taken, so each gives edges; only the one that is taken can be at fault.
		trial := evaluation{stack: e.stack, doubtful: true}
		result := unknown.Following(verdict)
		for _, branch := range branches {
			result = result.DerivedFrom(trial.evaluate(branch))
		}
		e.needs = append(e.needs, trial.needs...)
		return result.At(x.literal.Pos()), true
	case verdict.Bool():
		return e.evaluateItem(branches[0])
	case len(branches) > 1:
		return e.evaluateItem(branches[1])
	}
	return value.Null, false
}

// report hands all of the evaluation's faults to the expansion.
func (e *evaluation) report(pos diag.Pos, address graph.Address) {
	e.fault(pos, address, e.invalid.Err())
	e.fault(pos, address, e.failed.Err())
}

// arguments returns the items of a list of from least to most of them.
func arguments(args value.Value, least, most int, form string) ([]value.Value, error) {
	if args.Kind() != value.KindList || args.Len() < least || args.Len() > most {
		return nil, fmt.Errorf("the arguments must be of the form %s", form)
	}
	return args.Items(), nil
}

// anyNumber is the most arguments of a function that has no limit.
const anyNumber = maxValue

// namedArguments checks that args is a map with both keys.
func namedArguments(args value.Value, first, second string) error {
	if args.Has(first) && args.Has(second) {
		return nil
	}
	return fmt.Errorf("the arguments must be a map with the keys %s and %s", first, second)
}
