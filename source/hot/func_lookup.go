package hot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

func getParam(e *evaluation, args value.Value) (value.Value, error) {
	name, path := args, []value.Value(nil)
	if args.Len() > 0 && args.Kind() == value.KindList {
		name, path = args.Index(0), args.Items()[1:]
	}
	if err := expect(name, "the parameter's name", value.KindString); err != nil || name.IsUnknown() {
		return unknown, err
	}
	v, ok := e.parameter(plain(name))
	if !ok {
		return unknown, fmt.Errorf("unknown parameter %s%s", show(name), e.hint(name.Text(), e.template.knownParameters))
	}
	for _, key := range path {
		if index, isIndex := toInt(key); isIndex && key.Kind() == value.KindString && v.Kind() != value.KindMap {
			key = value.Int(index)
		}
		if v, ok = at(v, key); !ok {
			return value.String(""), nil
		}
	}
	return v, nil
}

// refer places the named resource, if that is yet to be done, and makes the evaluation need it.
func (e *evaluation) refer(name value.Value) instance {
	pos := e.pos
	if err := expect(name, "a resource's name", value.KindString); err != nil || name.IsUnknown() {
		e.invalid.AddAt(pos, "", err)
		return undecided{}
	}
	target := e.need(pos, name)
	if target != nil {
		return target
	}
	if !e.doubtful {
		e.invalid.Addf(pos, "resource %s is left out by its condition, so nothing can refer to it", name.Text())
	}
	return undecided{}
}

// need returns nil for a resource whose condition is false.
func (e *evaluation) need(pos diag.Pos, name value.Value) instance {
	r := e.template.resources[plain(name)]
	if r == nil {
		e.invalid.Addf(pos, "unknown resource %s%s", show(name), e.hint(name.Text(), func() []string { return e.template.resourceNames }))
		return undecided{}
	}
	target, placed := e.placed[r.name]
	if !placed && e.begun[r.name] {
		cycle := slices.Concat(e.trail[slices.Index(e.trail, r.name):], []string{r.name})
		if text := strings.Join(cycle, " -> "); e.spend(pos, len(text)*nodeWeight) {
			e.invalid.Addf(pos, "resources depend on each other in a cycle: %s", text)
		}
		return undecided{}
	}
	if !placed {
		target = e.placeResource(r)
	}
	if target != nil {
		e.needs = append(e.needs, e.addressOf(r.name))
	}
	return target
}

// getResource of a missing resource costs an output only its value, since Heat does not validate the name.
func getResource(e *evaluation, args value.Value) (value.Value, error) {
	before := len(e.invalid)
	target := e.refer(args)
	e.invalid, e.failed = e.invalid[:before], append(e.failed, e.invalid[before:]...)
	return target.reference().At(e.pos), nil
}

func getAttr(e *evaluation, args value.Value) (value.Value, error) {
	least := 2
	if e.template.version >= liberty {
		least = 1
	}
	items, err := arguments(args, least, anyNumber, "[resource, attribute, key or index, ...]")
	if err != nil {
		e.invalid.Addf(e.pos, "get_attr: %v", err)
		return unknown, nil
	}
	target := e.refer(items[0])
	if len(items) == 1 {
		return target.attributes(), nil
	}
	if err := expect(items[1], "the attribute's name", value.KindString); err != nil || items[1].IsUnknown() {
		return unknown, err
	}
	name, path, afterwards := items[1].Text(), items[2:], []value.Value(nil)
	if e.template.version < juno {
		path, afterwards = nil, path
	}
	v, err := target.attribute(name, path)
	if err == nil {
		return descend(v, afterwards), nil
	}
	// An attribute that Damper lacks costs an output its value, and not the whole stack its plan.
	if o, isObject := target.(object); isObject && !o.dynamic && !diag.Split(err)[0].Unsupported {
		e.invalid.AddAt(e.pos, "", err)
	} else {
		e.failed.AddAt(e.pos, "", err)
	}
	return unknown, nil
}

func resourceFacade(metadata, deletionPolicy, updatePolicy string) func(*evaluation, value.Value) (value.Value, error) {
	return func(e *evaluation, args value.Value) (value.Value, error) {
		switch {
		case e.facade == nil && e.allowUnset:
			return unknown, nil // a nested template, checked by itself
		case e.facade == nil:
			return unknown, errors.New("only a nested template has a facade")
		case args.Text() == metadata:
			return value.Map().Merge(e.facade.metadata), nil
		case args.Text() == updatePolicy:
			return value.Map().Merge(e.facade.updatePolicy), nil
		case args.Text() == deletionPolicy && e.facade.retained:
			return value.String("Retain"), nil
		case args.Text() == deletionPolicy:
			return value.String("Delete"), nil
		}
		return unknown, fmt.Errorf("the argument must be %s, %s or %s", metadata, deletionPolicy, updatePolicy)
	}
}
