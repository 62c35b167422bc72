package openstack

import (
	"context"
	"net/http"
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var groupRuleField = providers.Field{Type: providers.Map, Describe: describeRule, Fields: []providers.Field{
	ruleDirection, ruleEthertype,
	{Name: "protocol", Clean: unsetIfEmpty, Doc: "A protocol's name or number; by default, any."},
	rulePortMin, rulePortMax,
	{Name: "remote_mode", Default: "remote_ip_prefix", Allowed: []string{"remote_ip_prefix", "remote_group_id"}, Doc: "Which of the next two counts. The other is ignored."},
	rulePrefix,
	{Name: "remote_group_id", Refers: securityGroups.name, Clean: unsetIfEmpty, Doc: "The group at the other end; by default, this one."},
	{Name: "remote_address_group_id", Internal: true}, // only in rules that were added by hand
}}

func securityGroupKind() *kind {
	return regularKind(securityGroups, providers.Kind{
		Type: "OS::Neutron::SecurityGroup",
		Doc:  "A set of firewall rules for ports.",
		Fields: []providers.Field{
			neutronName, neutronDescription,
			{
				Name: "rules", Type: providers.List, Item: &groupRuleField, Unordered: true, Cost: providers.Update,
				Doc: "The traffic to let through. All may go out, unless there is an egress rule.",
			},
			// The IP versions for which Neutron's own rule lets everything out.
			{Name: "default_egress", Type: providers.List, Unordered: true, Internal: true, Cost: providers.Update},
		},
		Prepare: prepareSecurityGroup,
	}, func(d regular) providers.Driver {
		d.keys = map[string]string{"rules": "", "default_egress": ""}
		return securityGroupDriver{d}
	})
}

// prepareSecurityGroup drops what Heat ignores. Rules otherwise stay as written, for policy to quote.
func prepareSecurityGroup(node *graph.Node) (value.Value, error) {
	p := node.Properties
	if p.IsUnknown() {
		return p, nil
	}
	if p.Has("rules") {
		p = p.With("rules", p.Get("rules").Transform(func(rule value.Value) value.Value {
			switch text(rule.Get("remote_mode")) {
			case "remote_ip_prefix":
				return rule.Without("remote_group_id")
			case "remote_group_id":
				return rule.Without("remote_ip_prefix")
			}
			return rule
		}))
	}
	p = p.With("default_egress", defaultEgress(p.Get("rules")))
	if text(p.Get("name")) == "default" {
		return p, faultAt(node, "name", `property name: Neutron keeps "default" for the project's own group`)
	}
	return p, nil
}

func defaultEgress(rules value.Value) value.Value {
	directions := pluck(rules, "direction")
	switch {
	case slices.Contains(texts(directions), "egress"):
		return value.List()
	case !directions.IsKnown() || slices.ContainsFunc(rules.Items(), value.Value.IsUnknown):
		return value.Unknown("")
	}
	return value.Strings("IPv4", "IPv6")
}

func egressRule(ethertype value.Value) value.Value {
	return value.Of(map[string]any{"direction": "egress", "ethertype": ethertype})
}

// ruleOnWire spells one of a group's rules as Neutron does.
func ruleOnWire(rule value.Value, group string) value.Value {
	if text(rule.Get("remote_mode")) == "remote_group_id" && rule.Get("remote_group_id").IsNull() {
		rule = rule.With("remote_group_id", value.String(group))
	}
	return sendableRule(rule.Without("remote_mode")).With("security_group_id", value.String(group))
}

// spelledOut gives a rule every key, because one that a live value lacks is not compared.
func spelledOut(rule value.Value) value.Value {
	parts := make([]value.Entry, len(groupRuleField.Fields))
	for i, part := range groupRuleField.Fields {
		parts[i] = value.Entry{Key: part.Name, Value: rule.Get(part.Name)}
	}
	return value.Map(parts...)
}

func ruleFromWire(live value.Value, group string) value.Value {
	rule := fromWire(&groupRuleField, live).With("remote_mode", value.String("remote_group_id"))
	switch live.Get("remote_group_id").Text() {
	case "":
		rule = rule.With("remote_mode", value.String("remote_ip_prefix"))
	case group:
		rule = rule.Without("remote_group_id")
	}
	return spelledOut(rule)
}

// wantedRules returns all that a group should have, each rule once, and their keys.
func wantedRules(p value.Value, group string) (rules []value.Value, keys map[string]bool) {
	keys = map[string]bool{}
	for _, rule := range slices.Concat(p.Get("rules").Items(), p.Get("default_egress").Transform(egressRule).Items()) {
		rule = ruleOnWire(rule, group)
		if key := ruleKey(rule); !keys[key] {
			rules, keys[key] = append(rules, rule), true
		}
	}
	return rules, keys
}

// liveRules returns the keys of all of a group's rules, and the rules that are not resources of their own.
func (s *session) liveRules(group value.Value) (inline []value.Value, keys map[string]bool) {
	keys = map[string]bool{}
	for _, rule := range group.Get("security_group_rules").Items() {
		keys[ruleKey(rule)] = true
		if !s.isSeparateRule(rule, group) {
			inline = append(inline, rule)
		}
	}
	return inline, keys
}

type securityGroupDriver struct{ regular }

func (d securityGroupDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	receipt, err := d.regular.Create(ctx, want)
	if err != nil {
		return receipt, err
	}
	want.ID = receipt.ID
	_, err = d.Update(ctx, want, want, []string{"rules"})
	return receipt, err
}

// Read shows each rule that is in force as the template spelt it, so that a spelling is never drift.
func (d securityGroupDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.read(ctx, securityGroups, have.ID, fresh)
	if err != nil {
		return providers.Object{}, err
	}
	inline, inForce := d.s.liveRules(live)
	var rules, egress []value.Value
	for _, rule := range have.Properties.Get("rules").Items() {
		if inForce[ruleKey(ruleOnWire(rule, have.ID))] {
			rules = append(rules, spelledOut(rule))
		}
	}
	for _, ethertype := range have.Properties.Get("default_egress").Items() {
		if inForce[ruleKey(egressRule(ethertype))] {
			egress = append(egress, ethertype)
		}
	}
	_, applied := wantedRules(have.Properties, have.ID)
	for _, rule := range inline {
		if !applied[ruleKey(rule)] {
			rules = append(rules, ruleFromWire(rule, have.ID))
		}
	}
	object := d.observe(have, live)
	object.Properties = object.Properties.With("rules", value.List(rules...)).With("default_egress", value.List(egress...))
	return object, nil
}

func (d securityGroupDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	live, err := d.s.get(ctx, securityGroups, have.ID)
	if err != nil {
		return providers.Receipt{}, err
	}
	if slices.Contains(changed, "rules") || slices.Contains(changed, "default_egress") {
		if err := d.setRules(ctx, have, want.Properties, live); err != nil {
			return providers.Receipt{}, err
		}
	}
	return providers.Receipt{}, d.change(ctx, have, want, changed, live)
}

// setRules closes what was opened by hand first, whatever fails later. It removes the rules that
// left the template last, so that traffic which old and new both allow is never cut.
func (d securityGroupDriver) setRules(ctx context.Context, have providers.Instance, want, live value.Value) error {
	inline, inForce := d.s.liveRules(live)
	_, applied := wantedRules(have.Properties, have.ID)
	rules, wanted := wantedRules(want, have.ID)
	removeUnwanted := func(wasApplied bool) error {
		for _, rule := range inline {
			if key := ruleKey(rule); !wanted[key] && applied[key] == wasApplied {
				if err := d.s.remove(ctx, securityGroupRules, securityGroupRules.idOf(rule)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	// Deleting a rule does not name its group, which it changes.
	defer d.s.writes.note(securityGroups.request(http.MethodPut, have.ID))

	if err := removeUnwanted(false); err != nil {
		return err
	}
	if missing := slices.DeleteFunc(rules, func(rule value.Value) bool { return inForce[ruleKey(rule)] }); len(missing) > 0 {
		bulk := securityGroupRules.request(http.MethodPost).with(map[string]any{securityGroupRules.many: missing})
		if _, err := d.s.call(ctx, bulk); err != nil {
			return err
		}
	}
	return removeUnwanted(true)
}
