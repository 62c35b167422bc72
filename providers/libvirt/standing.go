package libvirt

import (
	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// stateField makes a pool or network that is stopped, or runs on after it was undefined, differ from what is wanted.
var stateField = providers.Field{Name: "state", Internal: true, Cost: providers.Update}

func withState(p value.Value) value.Value { return p.With(stateField.Name, value.String("active")) }

// standing is what libvirt keeps about a pool or a network outside its XML.
type standing struct{ active, defined, autostart bool }

func (s standing) properties() value.Value {
	state := "active"
	if !s.active {
		state = "inactive"
	} else if !s.defined {
		state = "undefined"
	}
	return value.Of(map[string]any{stateField.Name: state, autostartField.Name: s.autostart})
}

// readStanding lists the active, the persistent and the autostarting objects, by filters in that order.
func readStanding[T, F any](h *host, key string, id virt.UUID, fresh providers.Freshness, filters [3]F, list func(int32, F) ([]T, uint32, error), uuid func(T) virt.UUID) (standing, error) {
	all, err := listed(h, key, fresh, func() (map[virt.UUID][3]bool, error) {
		all := map[virt.UUID][3]bool{}
		for i, filter := range filters {
			objects, _, err := list(1, filter)
			if err != nil {
				return nil, err
			}
			for _, object := range objects {
				passes := all[uuid(object)]
				passes[i] = true
				all[uuid(object)] = passes
			}
		}
		return all, nil
	})
	return standing{all[id][0], all[id][1], all[id][2]}, err
}
