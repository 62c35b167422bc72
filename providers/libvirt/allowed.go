package libvirt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/value"
)

const allowFlag = "allow-libvirt"

// permitted returns how to reach the host that a repository names, if the operator lists it.
// The user and the parameters are those of the operator's URI. A repository may repeat them, and can choose none.
func permitted(asked *endpoint, allowed []string) (*endpoint, error) {
	if allowed == nil {
		return asked, nil
	}
	what := fmt.Sprintf("the libvirt host %s over %s", asked.name(), asked.transport)
	for _, uri := range allowed {
		entry, err := parseURI(uri)
		if err != nil || !entry.leadsTo(asked) {
			continue
		}
		if choice := asked.choiceBeyond(entry); choice != "" {
			what = fmt.Sprintf("a repository to choose the %s for the libvirt host %s", choice, asked.name())
			continue
		}
		entry.host, entry.password = asked.host, cmp.Or(asked.password, entry.password)
		return entry, nil
	}
	if slices.Contains(allowed, permit.All) {
		return asked, nil
	}
	return nil, permit.Refusal(what, allowFlag)
}

// leadsTo reports whether e, whose host may be a pattern, is for the daemon that asked names.
func (e *endpoint) leadsTo(asked *endpoint) bool {
	if e.transport != asked.transport || e.driver != asked.driver {
		return false
	}
	if e.transport == "unix" {
		return e.parameters.Get("socket") == asked.parameters.Get("socket")
	}
	usual := map[string]int{"ssh": 22, "tcp": tcpPort, "tls": tlsPort}[e.transport]
	return cmp.Or(e.port, usual) == cmp.Or(asked.port, usual) && permit.MatchHost(e.host, asked.host)
}

// choiceBeyond names a setting of e that entry does not have too.
func (e *endpoint) choiceBeyond(entry *endpoint) string {
	if e.user != "" && e.user != entry.user {
		return "user"
	}
	for _, key := range slices.Sorted(maps.Keys(e.parameters)) {
		if inert := key == "name" || key == "no_tty"; !inert && e.parameters.Get(key) != entry.parameters.Get(key) {
			return "parameter " + key
		}
	}
	return ""
}

// Admit implements providers.Admitter. A URI that is not known yet is checked when it is used.
// So is that of an object on its way out, whose host may be lost.
func (r router) Admit(properties value.Value, deleting bool) error {
	if deleting || !properties.Get("uri").IsKnown() || properties.IsUnknown() {
		return nil
	}
	_, err := r.provider.link(properties.Get("uri"))
	return err
}
