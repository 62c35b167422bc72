package guest

import (
	"context"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// MetadataField is the property under which a server records the metadata section of its resource.
// Polls are answered from the record, so a change reaches the guest with no call to the cloud.
const MetadataField = "resource_metadata"

const agentKey = "os-collect-config"

// Enroll readies a SOFTWARE_CONFIG server for polling, once the intent to create it is recorded,
// and returns the metadata for its user data. It is safe to repeat, and h may be nil.
func (h *Hub) Enroll(ctx context.Context, server providers.Instance) (value.Value, error) {
	if h == nil {
		return document(server.Properties, value.Null, nil), nil
	}
	inbox, err := h.Open(ctx, server.Mark, state.ServerRole)
	if err != nil {
		return value.Null, err
	}
	return document(server.Properties, h.URL(inbox), nil), nil
}

// AgentConfig returns a server's os_collect_config attribute. h may be nil.
func (h *Hub) AgentConfig(ctx context.Context, server providers.Instance) (value.Value, error) {
	if h == nil {
		return value.Map(), nil
	}
	inbox, err := h.store.Inbox(ctx, server.Mark)
	if inbox == nil {
		return value.Map(), err
	}
	return document(server.Properties, h.URL(inbox), nil).Get(agentKey), nil
}

// ServerGone notes that a server no longer exists, so that no deployment waits for it. h may be nil.
func (h *Hub) ServerGone(id string) {
	if h != nil {
		h.gone.Store(id, true)
	}
}

// document returns what a server's agent reads, at boot and on every poll.
// The agent rewrites its own configuration from it, so the URL is always repeated.
func document(server, url value.Value, jobs []value.Value) value.Value {
	metadata := server.Get(MetadataField)
	agent, collectors := metadata.Get(agentKey), []string{"ec2", "local"}
	if !url.IsNull() {
		agent, collectors = agent.With("request", value.Null.With("metadata_url", url)), []string{"ec2", "request", "local"}
	}
	if !agent.Has("collectors") {
		agent = agent.With("collectors", value.Strings(collectors...))
	}
	return metadata.With(agentKey, agent).With("deployments", value.List(jobs...))
}
