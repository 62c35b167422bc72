package hot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/value"
)

func isCollection(v value.Value) bool { return v.Kind() == value.KindList || v.Kind() == value.KindMap }

// inlined returns the text that list_join and str_replace put in for a value.
func (e *evaluation) inlined(v value.Value) (value.Value, error) {
	switch {
	case v.IsNull():
		return value.String(""), nil
	case !isCollection(v):
		return v.PythonText(), nil
	case e.template.version < liberty:
		return unknown, fmt.Errorf("putting %s into text needs %s %s or later", v.Kind(), versionKey, liberty)
	}
	return v.SortedPythonJSON(), nil
}

func listJoin(e *evaluation, args value.Value) (value.Value, error) {
	most := 2
	if e.template.version >= liberty {
		most = anyNumber
	}
	items, err := arguments(args, 2, most, "[delimiter, list]")
	if err = cmp.Or(err, expect(args.Index(0), "the delimiter", value.KindString)); err != nil {
		return unknown, err
	}
	var pieces []value.Value
	for _, list := range items[1:] {
		if list.IsUnknown() {
			return unknown.DerivedFrom(args), nil
		}
		if err := expect(list, "what is joined", value.KindList); err != nil && truthy(list) {
			return unknown, err
		}
		for _, item := range list.Items() {
			piece, err := e.inlined(item)
			if err = cmp.Or(err, expect(item, "an item", value.KindString, value.KindNull, value.KindList, value.KindMap)); err != nil {
				return unknown, err
			}
			pieces = append(pieces, piece)
		}
	}
	return join(pieces, items[0])
}

func strSplit(_ *evaluation, args value.Value) (value.Value, error) {
	items, err := arguments(args, 2, 3, "[delimiter, text] or [delimiter, text, index]")
	if err != nil || items[1].IsNull() {
		return value.Null, err
	}
	delimiter, text := items[0], items[1]
	err = cmp.Or(expect(delimiter, "the delimiter", value.KindString, value.KindNull), expect(text, "what is split", value.KindString))
	var pieces value.Value
	switch {
	case err != nil:
		return unknown, err
	case delimiter.IsNull():
		pieces = value.Strings(strings.Fields(plain(text))...).DerivedFrom(text)
	case delimiter.IsEmpty():
		return unknown, errors.New("the delimiter is empty")
	case strings.Count(plain(text), plain(delimiter))*nodeWeight > maxValue:
		return unknown, errTooLarge
	default:
		pieces = value.List(split(text, plain(delimiter))...)
	}
	if len(items) == 2 {
		return pieces, nil
	}
	index, isIndex := toInt(items[2])
	if piece, ok := at(pieces, value.Int(index)); ok && isIndex {
		return piece, nil
	}
	return unknown, fmt.Errorf("the index must be from 0 to %d, not %s", pieces.Len()-1, show(items[2]))
}

// replacement is str_replace, or a stricter form of it.
type replacement struct{ useAll, notEmpty bool }

func (r replacement) call(e *evaluation, args value.Value) (value.Value, error) {
	if err := namedArguments(args, "template", "params"); err != nil {
		return unknown, err
	}
	return r.apply(e, args.Get("template"), args.Get("params"))
}

// stretch is a part of str_replace's result. Text that was put in is never searched again.
type stretch struct {
	text     value.Value
	inserted bool
}

func (r replacement) apply(e *evaluation, text, params value.Value) (value.Value, error) {
	err := cmp.Or(expect(text, "the template", value.KindString), expect(params, "params", value.KindMap))
	if err != nil || text.IsUnknown() || params.IsUnknown() {
		return unknown.DerivedFrom(text, params), err
	}
	stretches := []stretch{{text: text}}
	for _, param := range slices.SortedFunc(slices.Values(params.Entries()), longestFirst) {
		inserted, err := e.inlined(param.Value)
		before := len(stretches)
		switch {
		case err != nil:
			return unknown, err
		case param.Key == "":
			return unknown, errors.New("a key of params is empty")
		case r.notEmpty && param.Value.IsEmpty():
			return unknown, fmt.Errorf("the value of %s is empty", show(keyOf(params, param)))
		case (before+2*strings.Count(plain(text), param.Key))*nodeWeight > maxValue:
			return unknown, errTooLarge
		case !e.spend(e.pos, before+text.Len()/nodeWeight):
			return unknown, nil
		}
		if stretches = insert(stretches, param.Key, inserted); r.useAll && len(stretches) == before {
			return unknown, fmt.Errorf("the template does not use %s", show(keyOf(params, param)))
		}
	}
	var pieces []value.Value
	for _, s := range stretches {
		if !s.text.IsEmpty() {
			pieces = append(pieces, s.text)
		}
	}
	return join(pieces, value.String(""))
}

func longestFirst(a, b value.Entry) int {
	return cmp.Or(cmp.Compare(utf8.RuneCountInString(b.Key), utf8.RuneCountInString(a.Key)), cmp.Compare(a.Key, b.Key))
}

func insert(stretches []stretch, key string, inserted value.Value) []stretch {
	holdsKey := func(s stretch) bool { return !s.inserted && strings.Contains(plain(s.text), key) }
	if !slices.ContainsFunc(stretches, holdsKey) {
		return stretches
	}
	result := make([]stretch, 0, len(stretches)+2)
	for _, s := range stretches {
		if !holdsKey(s) {
			result = append(result, s)
			continue
		}
		for i, piece := range split(s.text, key) {
			if i > 0 {
				result = append(result, stretch{text: inserted, inserted: true})
			}
			result = append(result, stretch{text: piece})
		}
	}
	return result
}
