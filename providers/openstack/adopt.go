package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// inheritedPortsNote lists, in a server's private notes, the inline ports that it came with.
const inheritedPortsNote = "inherited_ports"

// Adopt takes the ports that the former owner made for a server's networks along with it.
func (d serverDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	if want.ID == "" {
		return providers.Found{}, providers.ErrGone
	}
	attached, err := d.attachedPorts(ctx, want.ID)
	if err != nil {
		return providers.Found{}, err
	}
	nics, _ := nicsOf(want.Properties)
	want.Private = value.Null.With(inheritedPortsNote, pluck(value.List(attached...), "id")) // any may serve
	paired, _ := pairPorts(nics, attached, servesIn(want))
	var inherited []string
	for i, port := range paired {
		if isInline(nics[i]) && !port.IsNull() {
			inherited = append(inherited, ports.idOf(port))
		}
	}
	want.Private = value.Null.With(inheritedPortsNote, value.Strings(inherited...))
	found, err := providers.Inspect(ctx, d, want)
	if pollsForJobs(want) {
		found.Lost = "the URL that its agent polls: it gets no new deployment until it is replaced, or given its os_collect_config attribute"
	}
	return found, err
}

func pollsForJobs(server providers.Instance) bool {
	return text(server.Properties.Get("user_data_format")) == userdata.SoftwareConfig
}

func (d serverDriver) Claim(ctx context.Context, have providers.Instance, _ value.Value) (receipt providers.Receipt, err error) {
	if pollsForJobs(have) {
		_, err = d.provider.options.Guests.Enroll(ctx, have)
	}
	return receipt, err
}

func (d keyPairDriver) Adopt(ctx context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	p := want.Properties
	if name := text(p.Get("name")); want.ID != "" && want.ID != name {
		return providers.Found{}, fmt.Errorf("the ID of a key pair is its name, which the template gives as %s", p.Get("name"))
	}
	want.ID = text(p.Get("name"))
	keyPair, err := d.getKeyPair(ctx, want, want.ID)
	if err != nil {
		return providers.Found{}, err
	}
	private := value.String(text(former.Get("private_key"))).Secret()
	if p.Get("public_key").IsEmpty() {
		want.Private = subset(keyPair, "public_key").With("private_key", private)
	}
	if !holdsKeyOf(keyPair, want) {
		return providers.Found{}, fmt.Errorf("the key pair %s holds another key than public_key", p.Get("name"))
	}
	found, err := providers.Inspect(ctx, d, want)
	if lacksPrivateKey(want) {
		found.Lost = "the generated private key: servers keep the key pair, and its attribute private_key is empty"
	}
	return found, err
}

func (d serverGroupDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	if want.ID == "" {
		ids, err := d.lookalikes(ctx, want)
		if err == nil {
			want.ID, err = providers.OnlyID(ids)
		}
		if err != nil {
			return providers.Found{}, err
		}
	}
	return providers.Inspect(ctx, d, want)
}

func (d rbacDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (_ providers.Found, err error) {
	if want.Private, err = d.note(ctx, want.Properties); err != nil {
		return providers.Found{}, err
	}
	return providers.Inspect(ctx, d, want)
}

// Claim marks a flavor at once, since one whose ID the template chose counts as gone without its mark.
func (d flavorDriver) Claim(ctx context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	return d.Update(ctx, have, have, []string{providers.MarkField})
}

// Claim marks a container at once, since one without its mark counts as gone.
func (d containerDriver) Claim(ctx context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	return providers.Receipt{}, d.write(ctx, http.MethodPost, map[string]string{containerMarkHeader: string(have.Mark)}, have.ID)
}

// A rule can never be changed, so an adopted one gets no mark. Its group would take it for drift,
// and is told of it by a tag instead.
func ruleTag(id string) string { return "damper:rule:" + id }

func (s *session) isSeparateRule(rule, group value.Value) bool {
	id := securityGroupRules.idOf(rule)
	_, adopting := s.adoptedRules.Load(id)
	return describedMark(rule) != "" || adopting || slices.Contains(texts(group.Get("tags")), ruleTag(id))
}

func (d securityGroupRuleDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	p := want.Properties
	group, err := d.s.get(ctx, securityGroups, text(p.Get("security_group")))
	if err != nil {
		return providers.Found{}, err
	}
	rules := group.Get("security_group_rules").Items()
	key := ruleKey(p.With("remote_group_id", p.Get("remote_group")))
	at := slices.IndexFunc(rules, func(rule value.Value) bool { return ruleKey(rule) == key })
	if at < 0 && want.ID == "" {
		return providers.Found{}, providers.ErrGone
	}
	if at < 0 || securityGroupRules.idOf(rules[at]) != cmp.Or(want.ID, securityGroupRules.idOf(rules[at])) {
		return providers.Found{}, fmt.Errorf("%s is not the rule that the template describes, and a rule cannot be changed", want.ID)
	}
	want.ID = securityGroupRules.idOf(rules[at])
	d.s.adoptedRules.Store(want.ID, true)
	return providers.Inspect(ctx, d, want)
}

func (d securityGroupRuleDriver) Claim(ctx context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	rule, err := d.s.get(ctx, securityGroupRules, have.ID)
	if err != nil || describedMark(rule) != "" {
		return providers.Receipt{}, err
	}
	group, err := d.s.get(ctx, securityGroups, rule.Get("security_group_id").Text())
	if err != nil || describedMark(group) == "" { // someone else's group is not written to
		return providers.Receipt{}, err
	}
	_, err = d.s.call(ctx, securityGroups.request(http.MethodPut, securityGroups.idOf(group), "tags", ruleTag(have.ID)))
	return providers.Receipt{Private: value.Null.With("tagged", value.Bool(true))}, err
}

func (d securityGroupRuleDriver) Delete(ctx context.Context, have providers.Instance) error {
	err := d.regular.Delete(ctx, have)
	if err == nil && have.Private.Get("tagged").Bool() {
		_, err = d.s.call(ctx, securityGroups.request(http.MethodDelete, text(have.Properties.Get("security_group")), "tags", ruleTag(have.ID)))
	}
	return ignoreGone(goneIf404(err))
}
