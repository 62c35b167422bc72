package plan

import (
	"errors"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// Notices returns the warnings that drivers have about the objects that stay.
func (p *Plan) Notices() error {
	var notices diag.List
	for _, r := range p.planner.placed {
		if r.seen.Warning != "" {
			notices.AddAt(r.node.Pos, string(r.node.Address), errors.New(value.Scrub(r.seen.Warning, r.want.Properties)))
		}
	}
	return notices.Err()
}
