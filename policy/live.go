package policy

import "slices"

// liveStack returns the stack with what is in the cloud in place of what is wanted.
func liveStack(input Input) *stack {
	input.Nodes, input.Changes = slices.Clone(input.Nodes), nil
	for i, wanted := range input.Nodes {
		if live, differs := input.Live[wanted.Address]; differs {
			node := *wanted
			node.Properties = wanted.Properties.Merge(live)
			input.Nodes[i] = &node
		}
	}
	s := newStack(input)
	s.live = true
	return s
}

// violations returns the findings on the cloud that the template does not have too.
// They only warn, since a denial would stop the very repair that ends them.
func violations(live, wanted []Finding) (found []Finding) {
	known := map[gist]bool{}
	for _, f := range wanted {
		known[f.gist()] = true
	}
	for _, f := range live {
		if !known[f.gist()] && f.Severity != Deferred {
			f.Severity, f.Live, f.Message = Warn, true, "violation in the cloud: "+f.Message
			found = append(found, f)
		}
	}
	return found
}
