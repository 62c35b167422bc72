package forge

import "time"

// Hurry shortens the pauses between tries.
func (c *Client) Hurry() { c.api.firstPause = time.Millisecond }
