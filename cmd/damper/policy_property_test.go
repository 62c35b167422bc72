package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/policy"
	"pgregory.net/rapid"
)

type object = map[string]any

// disguise is a template that opens every port, in the making. With gap it leaves one port closed.
type disguise struct {
	*rapid.T
	gap                   bool
	parameters, resources object
	registry, defaults    object
	files                 map[string]string
}

func oneOf[T any](d *disguise, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(d.T, label)
}

// The same template with one port closed must pass, or denying everything would pass for judgement.
func TestAnOpenRuleIsDeniedInEveryDisguise(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		for _, gap := range []bool{false, true} {
			d := &disguise{T: rt, gap: gap, parameters: object{}, resources: object{}, registry: object{}, defaults: object{}, files: map[string]string{}}
			d.declare(d.rules())
			d.bury()
			findings := judged(rt, d.files).Findings
			denied := slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Rule == "open-all-ports" && f.Severity == policy.Deny })
			if denied == gap {
				rt.Fatalf("with gap %t, got %+v\nfor %v", gap, findings, d.files)
			}
		}
	})
}

// rules cuts all ports and all addresses into pieces, and spells each in its own way.
func (d *disguise) rules() (rules []object) {
	cut := rapid.IntRange(2, 65533).Draw(d.T, "cut")
	ranges := oneOf(d, "ranges", [][]int{nil}, [][]int{{0, 65535}}, [][]int{{1, 65535}}, [][]int{{1, cut}, {cut + 1, 65535}}, [][]int{{cut, 65535}, {0, cut + 1}})
	if d.gap {
		ranges = [][]int{{1, cut}, {cut + 2, 65535}}
	}
	ethertype := oneOf(d, "ethertype", "IPv4", "IPv6")
	peers := oneOf(d, "peers", map[string][][]string{
		"IPv4": {{""}, {"0.0.0.0/0"}, {"10.1.2.3/0"}, {"0.0.0.0/1", "128.0.0.0/1"}, {"0.0.0.0/1", "128.0.0.0/2", "192.0.0.0/3"}},
		"IPv6": {{""}, {"::/0"}, {"0:0::/0"}, {"2000::/3"}, {"::/1", "8000::/1"}, {"2000::/4", "3000::/4"}},
	}[ethertype]...)
	protocols := oneOf(d, "protocols", []any{"tcp", "TCP", "6", 6}, []any{"udp", "17", 17})
	for _, ports := range ranges {
		for _, prefix := range peers {
			rule := object{"ethertype": ethertype}
			// With no protocol, a rule in a group is for all of them, and one by itself is for TCP.
			if ports != nil || protocols[0] != "tcp" || oneOf(d, "has protocol", true, false) {
				rule["protocol"] = d.hide(oneOf(d, "protocol", protocols...))
			}
			for i, port := range ports {
				rule[[]string{"port_range_min", "port_range_max"}[i]] = d.hide(oneOf[any](d, "port", port, fmt.Sprint(port)))
			}
			if prefix != "" {
				rule["remote_ip_prefix"] = d.hide(prefix)
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

// hide returns an expression that gives v.
func (d *disguise) hide(v any) any {
	name, text := fmt.Sprint("p", len(d.parameters)), fmt.Sprint(v)
	switch oneOf(d, "hiding place", "none", "default", "hidden", "environment", "json", "str_replace", "if", "value") {
	case "default":
		d.parameters[name] = object{"type": "string", "default": text}
	case "hidden":
		d.parameters[name] = object{"type": "string", "default": text, "hidden": true}
	case "environment":
		d.parameters[name], d.defaults[name] = object{"type": "string", "default": "192.0.2.0/24"}, text
	case "json":
		d.parameters[name] = object{"type": "json", "default": object{"a": []any{v}}}
		return object{"get_param": []any{name, "a", 0}}
	case "str_replace":
		return object{"str_replace": object{"template": "$A$B", "params": object{"$A": text[:1], "$B": text[1:]}}}
	case "if":
		return object{"if": []any{object{"equals": []any{1, 2}}, "192.0.2.0/24", v}}
	case "value":
		name = fmt.Sprint("v", len(d.resources))
		d.resources[name] = object{"type": "OS::Heat::Value", "properties": object{"value": v}}
		return object{"get_attr": []any{name, "value"}}
	default:
		return v
	}
	return object{"get_param": name}
}

// declare spreads the rules over two groups of one port: inline, by repeat, or as resources of their own.
func (d *disguise) declare(rules []object) {
	inline := map[string][]any{"a": {}, "b": {}}
	for i, rule := range rules {
		group := oneOf(d, "group", "a", "a", "b")
		switch oneOf(d, "form", "inline", "repeat", "standalone", "by name") {
		case "inline":
			inline[group] = append(inline[group], []any{rule})
		case "repeat":
			body := maps.Clone(rule)
			body["ethertype"] = "%version%"
			inline[group] = append(inline[group], object{"repeat": object{"for_each": object{"%version%": []any{rule["ethertype"]}}, "template": body}})
		case "standalone":
			rule["security_group"] = object{"get_resource": group}
			d.resources[fmt.Sprint("r", i)] = object{"type": d.alias("OS::Neutron::SecurityGroupRule"), "properties": rule}
		default:
			rule["security_group"] = "named-" + group
			d.resources[fmt.Sprint("r", i)] = object{"type": d.alias("OS::Neutron::SecurityGroupRule"), "properties": rule}
		}
	}
	for _, group := range []string{"a", "b"} {
		d.resources[group] = object{
			"type":       d.alias("OS::Neutron::SecurityGroup"),
			"properties": object{"name": "named-" + group, "rules": object{"list_concat": inline[group]}},
		}
	}
	groups := []any{object{"get_resource": "a"}, "named-b"}
	d.resources["user"] = oneOf(d, "user",
		object{"type": "OS::Neutron::Port", "properties": object{"network": "private", "security_groups": groups}},
		object{"type": "OS::Nova::Server", "properties": object{"flavor": "f", "image": "i", "security_groups": groups}})
}

func (d *disguise) alias(typeName string) string {
	if oneOf(d, "aliased", false, true) {
		name := fmt.Sprint("Harmless::Thing", len(d.registry))
		d.registry[name] = typeName
		return name
	}
	return typeName
}

// bury puts the template under a few layers of others.
func (d *disguise) bury() {
	template := object{"parameters": d.parameters, "resources": d.resources}
	for depth := range rapid.IntRange(0, 2).Draw(d.T, "depth") {
		file := fmt.Sprintf("inner%d.yaml", depth)
		d.write(file, template)
		member := object{"type": d.alias(file)}
		layers := []object{
			member,
			{"type": "OS::Heat::ResourceGroup", "properties": object{"count": 1, "resource_def": member}},
			{"type": "OS::Heat::AutoScalingGroup", "properties": object{"min_size": 1, "max_size": 2, "resource": member}},
		}
		if len(d.defaults)+len(d.registry) == 0 { // it has an environment of its own
			layers = append(layers, object{"type": "OS::Heat::Stack", "properties": object{"template": object{"get_file": file}}})
		}
		template = object{"resources": object{"layer": oneOf(d, "layer", layers...)}}
	}
	d.write("t.yaml", template)
	d.files["env.yaml"] = d.encode(object{"resource_registry": d.registry, "parameter_defaults": d.defaults})
	d.files["damper.yaml"] = "stacks: {s: {template: t.yaml, environments: [env.yaml]}}"
}

func (d *disguise) write(file string, template object) {
	template["heat_template_version"] = "2021-04-16"
	d.files[file] = d.encode(template)
}

func (d *disguise) encode(document object) string {
	text, err := json.MarshalIndent(document, "", " ")
	if err != nil {
		d.Fatal(err)
	}
	return string(text)
}
