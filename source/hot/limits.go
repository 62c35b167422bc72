package hot

import (
	"fmt"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// The limits on one stack, with all that is nested in it. docs/templates.md states them.
const (
	maxNesting   = 10
	maxResources = 50_000
	maxValue     = 16 << 20  // the weight of one value
	maxWork      = 512 << 20 // the weight of all that one expansion computes
	nodeWeight   = value.PartWeight
)

var errTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB", maxValue>>20)

func weigh(v value.Value) int { return v.Weight(maxValue) }

// textSize counts the bytes of a string, or of what is known of one.
func textSize(v value.Value) int {
	if v.Kind() == value.KindString {
		return v.Len()
	}
	return len(v.Text())
}

// admit charges a new value to the expansion, and reports whether the expansion may go on.
func (x *expansion) admit(pos diag.Pos, v value.Value) bool {
	weight := weigh(v)
	if weight > maxValue {
		x.halt(pos, "%v", errTooLarge)
	}
	return x.spend(pos, weight)
}

func (x *expansion) spend(pos diag.Pos, work int) bool {
	if x.work += work; x.work > maxWork {
		x.halt(pos, "the stack computes more than the limit of %d MiB of values", maxWork>>20)
	}
	return !x.halted
}

// halt ends an expansion that passed a limit. Whatever is evaluated afterwards is unknown.
func (x *expansion) halt(pos diag.Pos, format string, args ...any) {
	if !x.halted {
		x.faults.Addf(pos, format, args...)
	}
	x.halted = true
}

// mostHints bounds the search for near names, which is quadratic in a file that is full of faults.
const mostHints = 200

type hinter struct{ given int }

func (h *hinter) hint(name string, valid func() []string) string {
	if h.given++; h.given > mostHints {
		return ""
	}
	return diag.Suggest(name, valid())
}
