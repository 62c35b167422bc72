package yaql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/damperhq/damper/internal/value"
)

var splitKeywords = []string{"separator", "maxSplits"}

// split is also rightSplit. With no separator it splits at every run of spaces.
func split(c call) value.Value {
	text, limit := c.text(0), int(c.optional(2, value.Int(-1)).Int())
	if limit < 0 && value.List(c.values...).Index(1).IsNull() {
		c.spend(len(text) * nodeWeight / 2)
		return value.Strings(strings.Fields(text)...)
	}
	separator := c.text(1)
	if c.spend(strings.Count(text, separator) * nodeWeight); c.err != nil || separator == "" {
		return c.fail(fmt.Errorf("%s needs a separator", c.name))
	}
	var pieces []string
	if c.name == "split" {
		for ; limit != 0 && strings.Contains(text, separator); limit-- {
			piece, rest, _ := strings.Cut(text, separator)
			pieces, text = append(pieces, piece), rest
		}
		return value.Strings(append(pieces, text)...)
	}
	for at := strings.LastIndex(text, separator); limit != 0 && at >= 0; at = strings.LastIndex(text, separator) {
		pieces, text, limit = append(pieces, text[at+len(separator):]), text[:at], limit-1
	}
	pieces = append(pieces, text)
	slices.Reverse(pieces)
	return value.Strings(pieces...)
}

// join takes the list and the separator in either order.
func join(c call) value.Value {
	list, separator := 0, 1
	if c.values[0].Kind() == value.KindString {
		list, separator = 1, 0
	}
	var pieces []string
	for _, item := range c.arg(list, value.KindList).Items() {
		pieces = append(pieces, key(item))
	}
	if c.spend(len(pieces) * len(c.text(separator))); c.err != nil {
		return value.Null
	}
	return value.String(strings.Join(pieces, c.text(separator)))
}

func trim(ends func(string, func(rune) bool) string) func(call) value.Value {
	return func(c call) value.Value {
		if len(c.values) == 1 {
			return value.String(ends(c.text(0), unicode.IsSpace))
		}
		unwanted := map[rune]bool{}
		for _, r := range c.text(1) {
			unwanted[r] = true
		}
		return value.String(ends(c.text(0), func(r rune) bool { return unwanted[r] }))
	}
}

func isBlank(c call) value.Value {
	return value.Bool(strings.TrimSpace(c.optional(0, value.String("")).Text()) == "")
}

func replace(c call) value.Value {
	text, old, replacement := c.text(0), c.text(1), c.text(2)
	if c.spend(strings.Count(text, old) * len(replacement)); c.err != nil {
		return value.Null
	}
	return value.String(strings.Replace(text, old, replacement, int(c.optional(3, value.Int(-1)).Int())))
}

func substring(c call) value.Value {
	text := []rune(c.text(0))
	size := int64(len(text))
	start, length := c.arg(1, value.KindInt).Int(), c.optional(2, value.Int(-1)).Int()
	if start < -size {
		return c.fail(errors.New("substring starts before the text"))
	}
	if start < 0 {
		start += size
	}
	if text = text[min(start, size):]; length >= 0 {
		text = text[:min(length, int64(len(text)))]
	}
	return value.String(string(text))
}

var placeholder = regexp.MustCompile(`{{|}}|{\d*}|[{}]`)

// format takes Python's {} and {0}, with no specification of a format.
func format(c call) value.Value {
	next := 0
	return value.String(placeholder.ReplaceAllStringFunc(c.text(0), func(field string) string {
		index, err := strconv.Atoi(strings.Trim(field, "{}"))
		switch {
		case field == "{{" || field == "}}" || c.err != nil:
			return field[:1]
		case field == "{}":
			index, next = next, next+1
		case err != nil:
			c.fail(errors.New("format takes no fields but {} and those like {0}"))
			return ""
		}
		if index >= len(c.values)-1 {
			c.fail(fmt.Errorf("format has no argument %d", index))
			return ""
		}
		text := c.values[index+1].PythonText().Text()
		c.spend(len(text))
		return text
	}))
}
