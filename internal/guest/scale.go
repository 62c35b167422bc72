package guest

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// The ways in which a policy adjusts a group.
const (
	ChangeInCapacity        = "change_in_capacity"
	ExactCapacity           = "exact_capacity"
	PercentChangeInCapacity = "percent_change_in_capacity"
)

// scale records a group's new size, which the next pass builds. As in Heat, the body plays no part.
func (h *Hub) scale(r *http.Request, inbox *state.Inbox, _ []byte) (value.Value, error) {
	var reply string
	var resized bool
	policy := inbox.Policy
	err := h.change(r, &state.Inbox{Mark: policy.Group}, func(inbox *state.Inbox) error {
		switch group, size := &inbox.Group, adjust(inbox.Group, policy); {
		case size == group.Size:
			reply = fmt.Sprintf("ignored: the size stays %d", size)
		case time.Now().Before(group.CoolUntil):
			reply = "ignored: the group is cooling down until " + group.CoolUntil.UTC().Format(time.RFC3339)
		default:
			reply = fmt.Sprintf("scaling from %d to %d", group.Size, size)
			Resize(group, size, policy.Cooldown)
			resized = true
		}
		return nil
	})
	if resized {
		h.announce()
	}
	return message(reply), err
}

// Resize sets a group's size and starts a cooldown of so many seconds, or the group's own if that is nil.
func Resize(group *state.Group, size int64, cooldown *float64) {
	const longest = 100 * 365 * 24 * 3600 // keeps a Duration from overflowing
	if cooldown == nil {
		cooldown = &group.Cooldown
	}
	group.Size = size
	group.CoolUntil = time.Now().Add(time.Duration(min(max(*cooldown, 0), longest) * float64(time.Second)))
}

func adjust(group state.Group, policy state.Policy) int64 {
	size := float64(group.Size)
	switch policy.Type {
	case ExactCapacity:
		size = policy.Adjustment
	case ChangeInCapacity:
		size += math.Trunc(policy.Adjustment)
	case PercentChangeInCapacity:
		// The step is rounded towards zero, but any share of a member is one member.
		share := math.Abs(size * policy.Adjustment / 100)
		step := max(math.Trunc(share), min(math.Ceil(share), 1), float64(policy.MinStep))
		size += math.Copysign(step, policy.Adjustment)
	}
	return int64(min(max(size, float64(group.Min)), float64(group.Max)))
}
