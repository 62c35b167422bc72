package hot

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

func repeat(e *evaluation, args value.Value) (value.Value, error) {
	forEach, body, permute := args.Get("for_each"), args.Get("template"), value.Bool(true)
	if e.template.version >= pike && args.Has("permutations") {
		permute = args.Get("permutations")
	}
	if err := cmp.Or(namedArguments(args, "for_each", "template"), expect(forEach, "for_each", value.KindMap), expect(permute, "permutations", value.KindBool)); err != nil {
		return unknown, err
	}
	if forEach.IsUnknown() || permute.IsUnknown() || slices.ContainsFunc(forEach.Entries(), func(v value.Entry) bool { return v.Value.IsUnknown() }) {
		return unknown.DerivedFrom(args), nil
	}
	lists, err := e.loopLists(forEach, permute.Bool())
	if err != nil {
		return unknown, err
	}
	count, err := countRounds(lists, permute.Bool())
	if err != nil || count*weigh(body) > maxValue || !e.spend(e.pos, count*weigh(body)*len(lists)) {
		return unknown, cmp.Or(err, errTooLarge)
	}
	s := substitution{inKeys: true}
	results := make([]value.Value, count)
	for round := range results {
		results[round] = body
		period := count
		for i, variable := range forEach.Entries() {
			index := round
			if permute.Bool() {
				period /= len(lists[i])
				index = round / period % len(lists[i])
			}
			results[round] = s.apply(results[round], variable.Key, lists[i][index])
		}
	}
	return value.List(results...), s.err
}

// loopLists returns the values that each variable of for_each takes.
func (e *evaluation) loopLists(forEach value.Value, permute bool) ([][]value.Value, error) {
	if forEach.Len() == 0 || forEach.Has("") {
		return nil, errors.New("for_each needs at least one variable, and each needs a name")
	}
	var lists [][]value.Value
	for _, variable := range forEach.Entries() {
		list := variable.Value.Items()
		if variable.Value.Kind() == value.KindMap && permute && e.template.version >= newton {
			for _, entry := range variable.Value.Entries() {
				list = append(list, keyOf(variable.Value, entry))
			}
		} else if err := expect(variable.Value, "a value of for_each", value.KindList, value.KindNull); err != nil {
			return nil, err
		}
		for _, item := range list {
			if err := expect(item, "an item of for_each", value.KindString); err != nil {
				return nil, err
			}
		}
		lists = append(lists, list)
	}
	return lists, nil
}

func countRounds(lists [][]value.Value, permute bool) (int, error) {
	count := len(lists[0])
	for _, list := range lists[1:] {
		switch {
		case permute:
			count = min(count*len(list), maxValue)
		case len(list) == 0 || count == 0:
			count = 0
		case len(list) != count:
			return 0, errors.New("without permutations, the lists of for_each must be of one length")
		}
	}
	return count, nil
}

// substitution replaces a placeholder throughout values, for repeat and for a group's index.
// It stops with an error once the text that it has added passes the limit.
type substitution struct {
	inKeys bool
	added  int
	err    error
}

func (s *substitution) apply(v value.Value, placeholder string, with value.Value) value.Value {
	if v.Kind() == value.KindString {
		return s.applyToText(v, placeholder, with)
	}
	v = v.Transform(func(item value.Value) value.Value { return s.apply(item, placeholder, with) })
	if !s.inKeys || !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return strings.Contains(e.Key, placeholder) }) {
		return v
	}
	entries := slices.Clone(v.Entries())
	for i := range entries {
		entries[i].Key = plain(s.applyToText(value.String(entries[i].Key), placeholder, with))
	}
	renamed := value.Map(entries...)
	if with.IsUnknown() {
		return unknown.DerivedFrom(renamed, with)
	}
	if with.HasSecret() || v.IsSecret() {
		renamed = renamed.Secret()
	}
	return renamed.At(v.Pos())
}

func (s *substitution) applyToText(v value.Value, placeholder string, with value.Value) value.Value {
	uses := strings.Count(plain(v), placeholder)
	if s.added += uses * (textSize(with) + nodeWeight); s.added > maxValue {
		s.err = errTooLarge
	}
	switch {
	case uses == 0 || s.err != nil:
		return v
	case v.Len() == len(placeholder) && !v.HasSecret():
		return with.OrAt(v.Pos())
	}
	text, err := join(split(v, placeholder), with)
	s.err = err
	return text.At(v.Pos())
}
