package runner

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// section reads a map of settings, and remembers which were asked for. What is unknown reads as unset.
type section struct {
	name   string // the way to it, such as "process."
	data   value.Value
	faults *diag.List
	asked  []string
}

func (s *section) get(key string) value.Value {
	s.asked = append(s.asked, key)
	return s.data.Get(key)
}

// given reports whether any of keys is set, or may turn out to be.
func (s *section) given(keys ...string) bool {
	return s.data.IsUnknown() || slices.ContainsFunc(keys, func(key string) bool { return !s.data.Get(key).IsEmpty() })
}

func (s *section) pos(key string) diag.Pos {
	if entry, _ := s.data.Entry(key); entry.Pos.Line > 0 {
		return entry.Pos
	}
	return s.data.Get(key).OrAt(s.data.Pos()).Pos()
}

func (s *section) fail(key, complaint string) {
	s.faults.Addf(s.pos(key), "%s%s %s", s.name, key, complaint)
}

func (s *section) refuse(key, reason string) {
	s.faults.Add(diag.Unsupportedf(s.pos(key), "%s%s is not supported%s", s.name, key, reason))
}

func (s *section) child(name string, data value.Value) *section {
	if !isUnset(data) && data.Kind() != value.KindMap {
		s.fail(name, "must be a map")
	}
	return &section{name: s.name + name + ".", data: data.OrAt(s.pos(name)), faults: s.faults}
}

func (s *section) section(key string) *section { return s.child(key, s.get(key)) }

func (s *section) sections(key string) []*section {
	var sections []*section
	for i, item := range s.list(key) {
		sections = append(sections, s.child(fmt.Sprintf("%s[%d]", key, i), item))
	}
	return sections
}

func (s *section) list(key string) []value.Value {
	v := s.get(key)
	if !isUnset(v) && v.Kind() != value.KindList {
		s.fail(key, "must be a list")
	}
	return v.Items()
}

// scalar returns v as text, with its secret marks.
func (s *section) scalar(key string, v value.Value) value.Value {
	switch {
	case v.IsNull(), v.IsUnknown():
	case v.Kind() == value.KindList, v.Kind() == value.KindMap:
		s.fail(key, "must be text")
	case strings.Contains(plain(v), "\x00"):
		s.fail(key, "cannot hold a NUL character")
	default:
		return v.PythonText()
	}
	return value.String("")
}

func (s *section) text(key string) string { return plain(s.scalar(key, s.get(key))) }

// texts reads a list, for which one text may stand.
func (s *section) texts(key string) []string {
	v := s.get(key)
	items := v.Items()
	if v.Kind() != value.KindList && !isUnset(v) {
		items = []value.Value{v}
	}
	var texts []string
	for _, item := range items {
		if text := s.scalar(key, item); !item.IsUnknown() {
			texts = append(texts, plain(text))
		}
	}
	return texts
}

func (s *section) flag(key string, otherwise bool) bool {
	v := s.get(key)
	if v.Kind() == value.KindBool {
		return v.Reveal().Bool()
	}
	if !isUnset(v) {
		s.fail(key, "must be true or false")
	}
	return otherwise
}

// number also reads digits in text, since that is what a secret is.
func (s *section) number(key string, otherwise, most int) int {
	text := strings.TrimSpace(s.text(key))
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		s.fail(key, fmt.Sprintf("must be a whole number from 0 to %d", most))
	}
	return n
}

func (s *section) seconds(key string, otherwise int) time.Duration {
	return time.Duration(s.number(key, otherwise, math.MaxInt32)) * time.Second
}

// only accepts a setting as long as it asks for what Damper does anyway.
func (s *section) only(key string, fixed value.Value) {
	if v := s.get(key); !isUnset(v) && !v.Equal(fixed) {
		s.refuse(key, ", except as "+fixed.String())
	}
}

// rest returns the entries that nothing asked for.
func (s *section) rest() []value.Entry {
	return s.data.Without(s.asked...).Entries()
}

// done refuses the settings that nothing asked for.
func (s *section) done() {
	for _, entry := range s.rest() {
		if !entry.Value.IsEmpty() {
			s.refuse(entry.Key, diag.Suggest(entry.Key, s.asked))
		}
	}
}

func isUnset(v value.Value) bool { return v.IsEmpty() || v.IsUnknown() }

// plain returns v as Python would print it, with its secrets in the clear.
func plain(v value.Value) string { return v.Reveal().PythonText().Text() }
