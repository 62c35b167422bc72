package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source/hot"
	"github.com/google/go-cmp/cmp"
)

const typesIntroduction = `# Resource types

Generated from the schema tables by ` + "`go test ./cmd/damper -run TestTypesPage -update`" + `.

A change to a property is an **update** in place, a **disrupt**ing update such as a resize, a **rebuild** that
erases the disk, a **replace**ment, or **free** of any call. **It depends** on the old and the new value, or on an
update policy; the plan says which. A property that Damper does not support is refused by name, unless it has its default value.

`

func TestTypesPage(t *testing.T) {
	const file = "../../docs/types.md"
	page := typesPage(new(app).reconciler(nil, nil).Catalog.Kinds())
	if *update {
		if err := os.WriteFile(file, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(file)
	if diff := cmp.Diff(page, string(written)); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", file, diff)
	}
}

func typesPage(kinds []*providers.Kind) string {
	var page strings.Builder
	page.WriteString(typesIntroduction)
	fmt.Fprintf(&page, "The compiler expands these into their members, as [Templates](templates.md) describes: %s.\n\n", codes(hot.Types()))
	page.WriteString("| Service | Types |\n|---|---|")
	service := ""
	for _, kind := range kinds {
		at, separator := strings.LastIndex(kind.Type, "::"), ", "
		if kind.Type[:at] != service {
			service, separator = kind.Type[:at], "\n| "+kind.Type[:at]+" | "
		}
		fmt.Fprintf(&page, "%s[%s](#%s)", separator, kind.Type[at+2:], strings.ToLower(strings.ReplaceAll(kind.Type, ":", "")))
	}
	page.WriteString("\n")
	for _, kind := range kinds {
		writeKind(&page, kind)
	}
	return page.String()
}

func writeKind(page *strings.Builder, kind *providers.Kind) {
	fmt.Fprintf(page, "\n## %s\n\n%s%s\n", kind.Type, kind.Doc, map[providers.Data]string{
		providers.Disposable: " Deleting it needs approval.",
		providers.Precious:   " Deleting it needs approval, and so does making a new one in place of one that vanished.",
	}[kind.Data])
	if slices.ContainsFunc(kind.Fields, func(f providers.Field) bool { return !f.Internal }) {
		page.WriteString("\n| Property | Type | Change | Notes |\n|---|---|---|---|\n")
		writeFields(page, kind, kind.Fields, "")
	}
	if len(kind.Attributes) > 0 {
		page.WriteString("\n| Attribute | Notes |\n|---|---|\n")
	}
	for _, attribute := range kind.Attributes {
		fmt.Fprintf(page, "| `%s` | %s |\n", attribute.Name, notes(
			attribute.Doc, when(attribute.Secret, "Secret."), when(attribute.Unsupported != "", "**Not supported:** "+attribute.Unsupported+"."),
			when(attribute.Name == kind.Reference, "`get_resource` gives this."),
		))
	}
}

func writeFields(page *strings.Builder, kind *providers.Kind, fields []providers.Field, prefix string) {
	for _, f := range fields {
		if f.Internal {
			continue
		}
		if f.Unsupported != "" {
			fmt.Fprintf(page, "| `%s%s` | | | %s |\n", prefix, f.Name, notes("**Not supported:** "+f.Unsupported+"."))
			continue
		}
		cost, item := when(prefix == "" && !kind.Pure, f.Cost.String()), &f
		if f.CostOf != nil {
			cost = "it depends"
		}
		if f.Item != nil {
			item = f.Item
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s | %s |\n", prefix, f.Name, f.Type, cost, notes(
			when(f.Required, "Required."), f.Doc, when(item.Refers != "", fmt.Sprintf("A name or ID in `%s`.", item.Refers)),
			when(item.Allowed != nil, "One of "+codes(item.Allowed)+"."), when(f.Default != nil, fmt.Sprintf("Default `%s`.", value.Of(f.Default))),
			when(f.Aliases != nil, "Also "+codes(f.Aliases)+"."), when(f.Secret, "Secret."),
		))
		writeFields(page, kind, item.Fields, prefix+f.Name+when(f.Item != nil, "[]")+".")
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func notes(parts ...string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(parts, " ")), " "), "|", `\|`)
}

func codes(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
