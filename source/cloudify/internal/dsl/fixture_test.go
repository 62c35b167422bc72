package dsl

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// header takes two lines.
const header = "tosca_definitions_version: cloudify_dsl_1_3\nimports: [cloudify/types/types.yaml]\n"

// repository holds pairs of a name and a text, after the text of main.yaml.
func repository(main string, others ...string) Options {
	files := fstest.MapFS{"main.yaml": {Data: []byte(main)}}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = &fstest.MapFile{Data: []byte(others[i+1])}
	}
	return Options{FS: files, Blueprint: "main.yaml"}
}

func mustRead(t *testing.T, options Options) *Blueprint {
	t.Helper()
	b, err := Read(options)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func nodeOf(t *testing.T, b *Blueprint, name string) *Node {
	t.Helper()
	for _, n := range b.Nodes {
		if n.Name == name {
			return n
		}
	}
	t.Fatalf("no node %s", name)
	return nil
}

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := yaml.Parse("damper.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func expectValue(t *testing.T, got value.Value, want string) {
	t.Helper()
	if !got.Equal(parse(t, want)) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// expectFaults takes one part of each fault, in order.
func expectFaults(t *testing.T, err error, want ...string) {
	t.Helper()
	var got []string
	if err != nil {
		got = strings.Split(err.Error(), "\n")
	}
	matches := len(got) == len(want)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.Contains(got[i], want[i])
	}
	if !matches {
		t.Errorf("got faults:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}
