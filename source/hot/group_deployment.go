package hot

import (
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const (
	softwareDeploymentType   = "OS::Heat::SoftwareDeployment"
	structuredDeploymentType = "OS::Heat::StructuredDeployment"
)

// deploymentGroup deploys one configuration to each of a map of servers.
type deploymentGroup struct{ *group }

// deploymentAttributes gives the members' attribute that each of the group's gathers.
var deploymentAttributes = []struct{ group, member string }{
	{"deploy_stdouts", "deploy_stdout"}, {"deploy_stderrs", "deploy_stderr"}, {"deploy_status_codes", "deploy_status_code"},
}

func expandDeploymentGroup(g *group) instance {
	keys := []string{"servers", "config", "input_values", "actions", "name", "signal_transport"}
	if deploymentGroups[g.kind] == structuredDeploymentType {
		keys = append(keys, "input_key", "input_values_validate")
	}
	g.check(expectKeys(g.properties, g.kind, keys...))
	servers := g.required(g.properties, "servers", value.KindMap)
	if servers.IsSecret() {
		g.check(diag.Unsupportedf(servers.Pos(), "servers cannot be hidden, because its keys name the members"))
	}
	g.readUpdatePolicy(servers.Len())
	if g.shapeless = g.shapeless || servers.IsUnknown(); g.shapeless {
		servers = value.Map().With("0", unknown)
	}

	g.open(value.Map())
	typeName, shared := value.String(deploymentGroups[g.kind]), g.properties.Without("servers")
	for _, server := range servers.Entries()[:g.size(servers.Len())] {
		if strings.Contains(server.Key, "/") {
			g.check(diag.Errorf(server.Pos, "a key of servers may not contain /"))
			continue
		}
		g.add(server.Key, definition{typeName: typeName, properties: shared.With("server", server.Value)})
	}
	return g.close(deploymentGroup{g})
}

func (g deploymentGroup) attribute(name string, path []value.Value) (value.Value, error) {
	for _, names := range deploymentAttributes {
		if name == names.group {
			name = names.member
		}
	}
	each, err := g.attributeByMember([]value.Value{value.String(name)})
	return descend(each, path), err
}

func (g deploymentGroup) attributes() value.Value {
	all := value.Map()
	for _, names := range deploymentAttributes {
		each, _ := g.attribute(names.group, nil) // unknown if the registry gave the members a type without it
		all = all.With(names.group, each)
	}
	return all
}
