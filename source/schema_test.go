package source_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaFile = "../schema/damper.schema.json"

// complaints returns all that the reader has against a manifest.
func complaints(manifest string) string {
	repository := source.Load(source.Files{"damper.yaml": []byte(manifest), "t.yaml": nil}.FS())
	faults := []error{repository.Err}
	for _, stack := range repository.Stacks {
		faults = append(faults, stack.Err)
	}
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(faults), "<nil>", ""), "[] ")
}

func TestTheSchemaHasTheReadersKeysAndChoices(t *testing.T) {
	data, err := os.ReadFile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	var schema value.Value
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	defined := schema.Get("definitions").Get
	choices := func(name string) (all []string) {
		for _, item := range defined(name).Get("enum").Items() {
			all = append(all, item.Text())
		}
		return all
	}
	// The reader lists what it takes when it meets something that is like none of it.
	for manifest, listed := range map[string][]string{
		"zzzzzzzz: 1":                       schema.Get("properties").Keys(),
		"defaults: {zzzzzzzz: 1}":           schema.Get("properties").Get("defaults").Get("properties").Keys(),
		"stacks: {a: {zzzzzzzz: 1}}":        defined("stack").Get("properties").Keys(),
		"waivers: [{zzzzzzzz: 1}]":          defined("waiver").Get("properties").Keys(),
		"defaults: {mode: zzzzzzzz}":        choices("mode"),
		"defaults: {destructive: zzzzzzzz}": choices("destructive"),
	} {
		offer := regexp.MustCompile(`(?:it takes|must be one of) ([a-z_, ]+?)(?:, not|\n|$)`).FindStringSubmatch(complaints(manifest))
		if offer == nil {
			t.Fatalf("%s: the reader says %q", manifest, complaints(manifest))
		}
		if taken := slices.Sorted(strings.SplitSeq(offer[1], ", ")); !slices.Equal(taken, slices.Sorted(slices.Values(listed))) {
			t.Errorf("%s: the reader takes %q, and %s has %q", manifest, taken, schemaFile, listed)
		}
	}
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	stack := func(settings string) string {
		return "stacks: {b: {template: t.yaml}, a: {template: t.yaml, " + settings + "}}"
	}
	manifests := map[string]bool{
		"stacks: {}": true, "{x-common: [1], stacks: {}, defaults: {cloud: prod, mode: manual}}": true,
		"waivers: [{rule: a, stack: b, resource: c, reason: d, expires: 2027-06-30}]":        true,
		stack("environments: t.yaml, depends_on: [b], ignore_drift: ['a:b'], moved: {a: b}"): true,
		stack("environments: , parameters: {n: 1, m: {k: v}, o: {from_stack: [b, out]}}"):    true,
		"stacks:": false, "stacks: {a: {}}": false, "stacks: {1a: {template: t.yaml}}": false, "waivers: [{rule: a}]": false,
		"waivers: [{rule: a, reason: b, expires: soon}]": false, stack("cloud: 5"): false, stack("cloud: ''"): false,
		stack("parameters: {o: {from_stack: [b]}}"): false, stack("parameters: [a]"): false, stack("moved: {a: [b]}"): false,
	}
	for _, manifest := range slices.Sorted(maps.Keys(manifests)) {
		document, err := yaml.Parse("damper.yaml", []byte(manifest))
		if err != nil {
			t.Fatal(err)
		}
		if invalid, faults := schema.Validate(document.Native()), complaints(manifest); (invalid == nil) != manifests[manifest] || (faults == "") != manifests[manifest] {
			t.Errorf("%s\nthe schema says: %v\nthe reader says: %s", manifest, invalid, faults)
		}
	}
}
