package policy

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
)

// wait is a wait condition whose handle is declared beside it.
type wait struct {
	place
	Handle     string `json:"handle"`
	Signallers names  `json:"signallers"`
	Blocked    bool   `json:"blocked"`
	Exported   bool   `json:"exported"`
}

var (
	conditionTypes = []string{"OS::Heat::WaitCondition", "AWS::CloudFormation::WaitCondition"}
	handleTypes    = []string{"OS::Heat::WaitConditionHandle", "AWS::CloudFormation::WaitConditionHandle"}
	// carrierTypes run nothing, and only hand text on.
	carrierTypes = []string{
		"OS::Heat::SoftwareConfig", "OS::Heat::StructuredConfig", "OS::Heat::CloudConfig", "OS::Heat::SoftwareComponent",
		"OS::Heat::MultipartMime", "OS::Heat::Value",
	}
)

func (s *stack) waits() (waits []wait) {
	conditions := s.ofType(conditionTypes...)
	if len(conditions) == 0 {
		return nil
	}
	users, exported := map[graph.Address][]*graph.Node{}, map[graph.Address]bool{}
	for _, node := range s.Nodes {
		for _, need := range node.Needs {
			// A nested stack needs all its members, and uses none.
			if !slices.Contains(conditionTypes, node.Type) && (node.Type != graph.Barrier || !need.Within(node.Address)) {
				users[need] = append(users[need], node)
			}
		}
	}
	for _, output := range s.Outputs {
		for _, need := range output.Needs {
			exported[need] = true
		}
	}
	for _, condition := range conditions {
		for _, need := range condition.Needs {
			handle := s.nodes[need]
			if handle == nil || !slices.Contains(handleTypes, handle.Type) || handle.Properties.Get("signal_transport").Text() == "NO_SIGNAL" {
				continue
			}
			w := wait{place: s.placeOf(condition, condition.Pos), Handle: string(need), Blocked: true}
			w.follow(need, users, exported, map[graph.Address]bool{})
			w.Blocked = w.Blocked && len(w.Signallers) > 0
			waits = append(waits, w)
		}
	}
	return waits
}

// follow finds what gets the handle's URL from a resource, through any number of configs.
func (w *wait) follow(from graph.Address, users map[graph.Address][]*graph.Node, exported, seen map[graph.Address]bool) {
	w.Exported = w.Exported || exported[from]
	for _, user := range users[from] {
		if seen[user.Address] {
			continue
		}
		if seen[user.Address] = true; slices.Contains(carrierTypes, user.Type) {
			w.follow(user.Address, users, exported, seen)
			continue
		}
		w.Signallers = append(w.Signallers, string(user.Address))
		w.Blocked = w.Blocked && slices.Contains(user.Needs, graph.Address(w.Resource))
	}
}
