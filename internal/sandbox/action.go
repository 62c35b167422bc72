package sandbox

import (
	"maps"
	"slices"
)

// An action is one thing that a POST of {"name": argument} can do to an object.
type action struct {
	status   int
	argument schema // nil if it takes none
	run      func(r *request, o, argument object) (any, error)
}

// act makes a handler that chooses among actions by the body's only key.
func act(actions map[string]action) func(*request, object) (any, error) {
	return func(r *request, o object) (any, error) {
		body, err := r.json()
		if err != nil || len(body) != 1 {
			return nil, badRequest("Malformed request body")
		}
		name := slices.Collect(maps.Keys(body))[0]
		a, ok := actions[name]
		if !ok {
			return nil, badRequest("There is no such action: %s", name)
		}
		var argument object
		if a.argument != nil {
			if argument, err = r.read(name, a.argument, creating); err != nil {
				return nil, err
			}
		}
		r.status = a.status
		return a.run(r, o, argument)
	}
}
