package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// noteBoots tells a wait within a rolling update when the guests that it waits for began their lives.
// A guest that is replaced or rebuilt thus changes the wait, and one that is taken back restores it.
func (p *planner) noteBoots(r *resource) {
	if r.node.Member == "" || p.Premise != Real || r.node.Properties.IsUnknown() {
		return
	}
	guests, known := p.awaitedGuests(r)
	var boots []value.Value
	for _, guest := range guests {
		boots = append(boots, p.firstBoot(guest))
	}
	all := value.List(boots...)
	if !known || !all.IsKnown() {
		all = value.Unknown("")
	}
	r.node.Properties = r.node.Properties.With(providers.BootsField, all)
}

// awaitedGuests returns a deployment's server, or the guests that were given a handle of their own member.
func (p *planner) awaitedGuests(r *resource) (guests []*resource, known bool) {
	if server := r.node.Properties.Get("server"); !server.IsNull() {
		if guest := p.byID[server.Text()]; guest != nil && guest.kind.SystemDisk != nil {
			guests = append(guests, guest)
		}
		return guests, server.IsKnown()
	}
	first := len(p.placed) - 1 // which is r
	for first > 0 && p.placed[first-1].node.Address.Within(r.node.Member) {
		first--
	}
	member := slices.DeleteFunc(slices.Clone(p.placed[first:]), func(other *resource) bool { return other.want == nil || other.want.External })
	i := slices.IndexFunc(member, func(other *resource) bool {
		return other.kind.Token != nil && other.Reference().Key() == r.node.Properties.Get("handle").Key()
	})
	if i < 0 {
		return nil, true
	}
	token := member[i].kind.Token(member[i].want.Attributes)
	if token == "" {
		return nil, member[i].change == nil
	}
	for _, guest := range member {
		if guest.kind.SystemDisk != nil && p.wasGiven(guest, token) {
			guests = append(guests, guest)
		}
	}
	return guests, true
}

// wasGiven reports whether a guest finds a text in its own properties, or in those of a disk such as its seed.
// One that is yet to be made may turn out to.
func (p *planner) wasGiven(guest *resource, text string) bool {
	properties := guest.want.Properties.Key()
	if strings.Contains(properties, text) || !guest.want.Properties.IsKnown() && !p.firstBoot(guest).IsKnown() {
		return true
	}
	return slices.ContainsFunc(p.needsOf(guest), func(need *resource) bool {
		return !need.kind.Pure && !need.kind.OwnTimeout && need.kind.SystemDisk == nil && strings.Contains(need.want.Properties.Key(), text)
	})
}

// firstBoot returns when a guest got a fresh system, which is unknown if it is about to.
func (p *planner) firstBoot(guest *resource) value.Value {
	system := guest
	if disk := guest.kind.SystemDisk(guest.want.Properties); !disk.IsNull() {
		needs := p.needsOf(guest)
		i := slices.IndexFunc(needs, func(need *resource) bool { return need.Reference().Key() == disk.Key() })
		if i < 0 {
			return value.String(time.Time{}.Format(time.RFC3339Nano)) // the stack never renews it
		}
		system = needs[i]
	}
	if system.does(Create, Replace) || system.does(Update) && system.change.Destructive {
		return value.Unknown("")
	}
	return value.String(system.want.Born.UTC().Format(time.RFC3339Nano))
}

func (p *planner) needsOf(r *resource) (needs []*resource) {
	for _, address := range r.node.Needs {
		if need := p.byAddress[address]; need != nil && need.want != nil {
			needs = append(needs, need)
		}
	}
	return needs
}
