package diag

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestListGivesEachFaultOnceInFileOrder(t *testing.T) {
	var faults List
	if faults.Add(nil); faults.Err() != nil {
		t.Fatal("an empty list is an error")
	}
	faults.Addf(Pos{"b.yaml", 10}, "late")
	faults.AddAt(Pos{"b.yaml", 9}, "nodes[0]", errors.Join(errors.New("shared"), Errorf(Pos{"a.yaml", 1}, "placed")))
	faults.AddAt(Pos{"b.yaml", 9}, "nodes[1]", errors.New("shared"))
	faults.Add(List{Errorf(Pos{File: "c.yaml"}, "no line"), Errorf(Pos{}, "nowhere")})

	want := "nowhere\na.yaml:1: nodes[0]: placed\nb.yaml:9: nodes[0]: shared\nb.yaml:10: late\nc.yaml: no line"
	if got := faults.Err().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAddingLeavesTheOriginalAlone(t *testing.T) {
	original := Unsupportedf(Pos{}, "no")
	var faults List
	faults.AddAt(Pos{"a.yaml", 1}, "port", fmt.Errorf("wrapped: %w", original))
	if !faults[0].Unsupported || faults[0].Resource != "port" || original.Error() != "no" {
		t.Errorf("added %+v, and the original is now %+v", faults[0], original)
	}
}

func TestSuggest(t *testing.T) {
	valid := []string{"network", "flavor", "OS::Nova::Server", "port2", "port1"}
	for name, want := range map[string]string{
		"netwrk": "network", "FLAVOUR": "flavor", "OS::Nova::Sever": "OS::Nova::Server", "port": "port1",
		"image": "", "": "", strings.Repeat("network", 1000): "",
	} {
		if want != "" {
			want = fmt.Sprintf("; did you mean %q?", want)
		}
		if got := Suggest(name, valid); got != want {
			t.Errorf("%.20s: got %q, want %q", name, got, want)
		}
	}
}
