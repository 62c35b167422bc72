package policy

import (
	_ "embed"

	"github.com/open-policy-agent/opa/v1/util"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// inputVersion goes up when a field of the input changes its meaning, or goes.
const inputVersion = 1

//go:embed input.schema.json
var inputSchemaJSON []byte

func inputSchema() any { return util.MustUnmarshalJSON(inputSchemaJSON) }

type object = map[string]any

// document returns what rules see as input. input.schema.json describes it.
func document(input *Input, secrets secrecy) object {
	resources, edges, changes, firewall := []any{}, []any{}, []any{}, []any{}
	for _, node := range input.Nodes {
		if node.Type != graph.Barrier {
			resources = append(resources, resourceDocument(node))
		}
		for _, need := range node.Needs {
			edges = append(edges, object{"from": string(node.Address), "to": string(need)})
		}
	}
	for _, change := range input.Changes {
		changes = append(changes, object{
			"address": string(change.Address), "type": change.Type, "action": change.Action,
			"drift": change.Drift, "destructive": change.Destructive, "fields": list(change.Fields),
		})
	}
	for _, r := range firewallRules(input, secrets) {
		firewall = append(firewall, r.document())
	}
	return object{
		"version": inputVersion, "stack": input.Stack, "cloud": input.Cloud,
		"resources": resources, "edges": edges, "changes": changes, "firewall_rules": firewall,
	}
}

func resourceDocument(node *graph.Node) object {
	var unknown, secret []string
	for _, property := range node.Properties.Entries() {
		if !property.Value.IsKnown() {
			unknown = append(unknown, property.Key)
		}
		if property.Value.HasSecret() {
			secret = append(secret, property.Key)
		}
	}
	return object{
		"address": string(node.Address), "name": node.Name, "type": node.Type,
		"file": node.Pos.File, "line": node.Pos.Line, "external": !node.ExternalID.IsNull(),
		"properties": masked(node.Properties), "metadata": masked(node.Metadata),
		"unknown": list(unknown), "secret": list(secret),
	}
}

// masked returns a map for rules to read. It is an object even if the whole of it is unset or secret.
func masked(v value.Value) any { return value.Map(v.Entries()...).Native() }

func list(texts []string) any { return value.Strings(texts...).Native() }
