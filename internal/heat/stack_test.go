package heat

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestOnlyAStackThatIsBuiltInFullIsTaken(t *testing.T) {
	for _, c := range []struct{ nested, member, want string }{
		{"ROLLBACK_COMPLETE", "CHECK_COMPLETE", ""},
		{"UPDATE_FAILED", "CREATE_COMPLETE", "is UPDATE_FAILED"},
		{"SUSPEND_COMPLETE", "SUSPEND_COMPLETE", "resume it first"},
		{"CREATE_COMPLETE", "CHECK_FAILED", "nodes[7] is CHECK_FAILED"},
		{"CREATE_COMPLETE", "INIT_COMPLETE", "nodes[7] is INIT_COMPLETE"},
	} {
		nested := &Stack{status: c.nested, resources: []*resource{{name: "7", status: c.member}}}
		top := &Stack{status: "CREATE_COMPLETE", resources: []*resource{{name: "nodes", typeName: "OS::Heat::ResourceGroup", status: "CREATE_COMPLETE", nested: nested}}}
		top.assignAddresses(nil)
		if err := top.CheckBuilt(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAValueIsHeldOnlyWhereItWentInAsASecret(t *testing.T) {
	script := value.Concat(value.String("echo admin "), value.String("s3cret").Secret())
	if wanted := value.List(value.Map().With("script", script)); !holds(wanted, "s3cret", true) || holds(wanted, "admin", true) {
		t.Error("a value that is there by chance would be held against Heat's")
	}
}
