package openstack

import (
	"context"
	"fmt"
	"time"
)

const (
	stepTimeout  = 5 * time.Minute
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// await waits for a short step that the next call of the same write needs, such as a detachment.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(stepTimeout)
	for pause := firstPause; time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %s for %s", stepTimeout, what)
}
