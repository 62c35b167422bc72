package providers

import (
	"testing"

	"github.com/damperhq/damper/internal/diag"
)

func TestCatalogTellsATypoFromATypeThatItLacks(t *testing.T) {
	for name, want := range map[string]diag.Error{
		"OS::Trove::Instance": {Message: "Damper cannot apply resources of type OS::Trove::Instance", Unsupported: true},
		"OS::Nova::Sever":     {Message: `unknown resource type "OS::Nova::Sever"; did you mean "OS::Nova::Server"?`},
	} {
		_, err := NewCatalog().Kind(name)
		if faults := diag.Split(err); len(faults) != 1 || *faults[0] != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
