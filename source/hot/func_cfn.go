package hot

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// The first versions of the language kept these functions from CloudFormation.

func cfnRef(e *evaluation, args value.Value) (value.Value, error) {
	if v, ok := e.parameter(args.Text()); ok {
		return v, nil
	}
	return getResource(e, args)
}

// cfnBase64 encodes nothing, as in Heat.
func cfnBase64(_ *evaluation, args value.Value) (value.Value, error) {
	return args, expect(args, "the argument", value.KindString)
}

func cfnGetAZs(e *evaluation, _ value.Value) (value.Value, error) {
	return unknown, diag.Unsupportedf(e.pos, "the function is not supported; pass the zones as a parameter")
}

func cfnReplace(e *evaluation, args value.Value) (value.Value, error) {
	items, err := arguments(args, 2, 2, "[params, template]")
	if err != nil {
		return unknown, err
	}
	return replacement{}.apply(e, items[1], items[0])
}

func cfnSelect(_ *evaluation, args value.Value) (value.Value, error) {
	_, err := arguments(args, 2, 2, "[index, list] or [key, map]")
	key, from := args.Index(0), args.Index(1)
	if err != nil || from.IsEmpty() {
		return value.String(""), err
	}
	if from.Kind() == value.KindString {
		from, err = fromJSON(from)
	}
	if index, ok := toInt(key); ok && from.Kind() == value.KindList {
		key = value.Int(index)
	}
	keyKind := value.KindString
	if from.Kind() == value.KindList {
		keyKind = value.KindInt
	}
	err = cmp.Or(err, expect(from, "the second argument", value.KindList, value.KindMap, value.KindNull))
	if selected, ok := at(from, key); ok {
		return selected, err
	}
	return value.String(""), cmp.Or(err, expect(key, "the index", keyKind))
}

var memberField = regexp.MustCompile(`(?s)^\.member\.(\d+)\.([^=]*)=(.*)`)

// cfnMemberListToMap turns [.member.0.Name=k, .member.0.Value=v] into {k: v}.
func cfnMemberListToMap(_ *evaluation, args value.Value) (value.Value, error) {
	items, err := arguments(args, 3, 3, "[key field, value field, list]")
	if err = cmp.Or(err, expect(args.Index(2), "the third argument", value.KindList)); err != nil {
		return unknown, err
	}
	var members []string
	fields := map[[2]string]string{}
	for _, item := range items[2].Items() {
		if item.Kind() != value.KindString {
			return unknown, errors.New("the list must hold strings")
		}
		if match := memberField.FindStringSubmatch(plain(item)); match != nil {
			members, fields[[2]string{match[1], match[2]}] = append(members, match[1]), match[3]
		}
	}
	var entries []value.Entry
	for _, member := range members {
		key, hasKey := fields[[2]string{member, plain(items[0])}]
		if text, hasValue := fields[[2]string{member, plain(items[1])}]; hasKey && hasValue {
			entries = append(entries, value.Entry{Key: key, Value: value.String(text)})
		}
	}
	return value.Map(entries...).DerivedFrom(args), nil
}
