package local

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	lowercase    = "abcdefghijklmnopqrstuvwxyz"
	uppercase    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits       = "0123456789"
	defaultClass = "lettersdigits"
)

var (
	characterClasses = map[string]string{
		defaultClass: lowercase + uppercase + digits,
		"letters":    lowercase + uppercase,
		"lowercase":  lowercase,
		"uppercase":  uppercase,
		"digits":     digits,
		"hexdigits":  digits + "ABCDEF",
		"octdigits":  "01234567",
	}
	classNames   = slices.Sorted(maps.Keys(characterClasses))
	randomLength = between(1, 512)
	minimumField = providers.Field{Name: "min", Type: providers.Integer, Default: 1, Clean: randomLength, Doc: "How many of them, at least."}
)

var randomStringKind = &providers.Kind{
	Type:      "OS::Heat::RandomString",
	Doc:       "A secret that is generated once and kept in the state.",
	Reference: "value",
	Inert:     true,
	Fields: []providers.Field{
		{Name: "length", Type: providers.Integer, Default: 32, Clean: randomLength, Doc: "How many characters."},
		{Name: "character_classes", Type: providers.List, Doc: "Named sets of characters; by default letters and digits.", Item: &providers.Field{
			Type: providers.Map, Fields: []providers.Field{
				{Name: "class", Default: defaultClass, Allowed: classNames, Doc: "The set."}, minimumField,
			},
		}},
		{Name: "character_sequences", Type: providers.List, Doc: "Further characters.", Item: &providers.Field{
			Type: providers.Map, Fields: []providers.Field{
				{Name: "sequence", Required: true, Clean: someCharacters, Doc: "The characters."}, minimumField,
			},
		}},
		{Name: "sequence", Allowed: classNames, Doc: "The old way to name one character class."},
		{Name: "salt", Doc: "Change it to get a new value."},
	},
	Attributes: []providers.Attribute{{Name: "value", Secret: true, Doc: "The string."}},
	Prepare:    prepareRandomString,
}

func someCharacters(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return v, errors.New("there is no character to choose")
	}
	return v, nil
}

func prepareRandomString(node *graph.Node) (value.Value, error) {
	properties := node.Properties
	classes, class := properties.Get("character_classes"), properties.Get("sequence")
	if class.IsNull() && classes.IsNull() {
		class = value.String(defaultClass)
	}
	if !class.IsNull() && !classes.IsUnknown() {
		classes = value.List(append(classes.Items(), value.Of(map[string]any{"class": class, "min": 1}))...)
		properties = properties.Without("sequence").With("character_classes", classes)
	}
	if !properties.Without("salt").IsKnown() {
		return properties, nil
	}

	least := int64(0)
	for _, set := range characterSets(properties) {
		least += set.least
	}
	switch length := properties.Get("length"); {
	case least == 0:
		return properties, diag.Errorf(classes.Pos(), "there is no character to choose: give a class or a sequence")
	case least > length.Int():
		return properties, diag.Errorf(length.Pos(), "length %s is less than the %d characters that the minimums add up to", length, least)
	}
	return properties, nil
}

type characterSet struct {
	characters string
	least      int64
}

func characterSets(properties value.Value) []characterSet {
	var sets []characterSet
	for _, item := range properties.Get("character_classes").Items() {
		sets = append(sets, characterSet{characterClasses[plain(item, "class")], item.Get("min").Int()})
	}
	for _, item := range properties.Get("character_sequences").Items() {
		sets = append(sets, characterSet{plain(item, "sequence"), item.Get("min").Int()})
	}
	return sets
}

type randomString struct{ recorded }

// Reserve makes the value, so that it is recorded with the intent.
func (randomString) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:])           // it cannot fail
	random := rand.New(rand.NewChaCha8(seed)) // cryptographically strong

	var chosen []rune
	choose := func(characters string, n int64) {
		distinct := slices.Compact(slices.Sorted(slices.Values([]rune(characters))))
		for range n {
			chosen = append(chosen, distinct[random.IntN(len(distinct))])
		}
	}
	var all strings.Builder
	for _, set := range characterSets(want.Properties) {
		choose(set.characters, set.least)
		all.WriteString(set.characters)
	}
	choose(all.String(), want.Properties.Get("length").Int()-int64(len(chosen)))
	random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return value.String(string(chosen)).Secret(), nil
}

func (randomString) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	if have.Deleting || have.Private.IsNull() {
		return providers.Object{}, providers.ErrGone
	}
	if have.Private.Has(substituteNote) {
		return providers.Object{Attributes: value.Null.With("value", have.Private.Get(substituteNote)), Warning: substituteWarning}, nil
	}
	return ready(map[string]any{"value": have.Private}), nil
}
