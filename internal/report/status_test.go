package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

func TestStatusShowsAllThatWaitsForApproval(t *testing.T) {
	pending := slices.Repeat([]string{"delete disk"}, mostListed+5)
	for request, want := range map[*state.Approval]int{nil: mostListed, {}: len(pending)} {
		var out strings.Builder
		New(&out).Statuses([]*state.Board{{Status: state.Status{Stack: "app", Pending: pending, Request: request}}}, time.Now())
		if got := strings.Count(out.String(), "delete disk"); got != want {
			t.Errorf("with request %v, %d changes are shown, want %d", request, got, want)
		}
	}
}
