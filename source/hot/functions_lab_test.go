//go:build lab

package hot_test

import (
	"cmp"
	_ "embed"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

//go:embed testdata/heat_functions.py
var heatFunctions string

func TestHeatAgreesWithTheTableOfFunctions(t *testing.T) {
	table := functionTable(t)
	heat := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("LAB"), "../../test/lab/lab"), "run", "python3", "-c", heatFunctions)
	heat.Stdin, heat.Stderr = strings.NewReader(table.PythonJSON().Text()), t.Output()
	printed, err := heat.Output()
	if err != nil {
		t.Fatal(err)
	}
	results := parse(t, string(printed))
	for _, version := range table.Get("cases").Entries() {
		for i, c := range version.Value.Items() {
			if got, want := results.Get(version.Key).Index(i), value.List(c.Items()[1:]...); got.Key() != want.Key() {
				t.Errorf("line %d: Heat gives %s, the table says %s", c.Pos().Line, got, want)
			}
		}
	}
}
