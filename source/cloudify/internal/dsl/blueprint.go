// Package dsl reads Cloudify blueprints, with the meaning that Cloudify's parser gives them.
//
// Read follows imports, flattens derived types, and merges properties and operations into the node
// templates. It evaluates no intrinsic function: calls stay in the values as maps of one key.
package dsl

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

// Built-in names that have a meaning of their own.
const (
	Compute     = "cloudify.nodes.Compute"
	ContainedIn = "cloudify.relationships.contained_in"

	// Lifecycle and RelationshipLifecycle start the full names of the operations that install and uninstall run.
	Lifecycle             = "cloudify.interfaces.lifecycle."
	RelationshipLifecycle = "cloudify.interfaces.relationship_lifecycle."
)

// Blueprint is a blueprint with its imports, types and inputs resolved. It is safe for concurrent use.
//
// Even beside faults it is consistent: every target and member exists, relationships form no cycle,
// a node has at most one container, and a node or group is in at most one scaling group.
type Blueprint struct {
	File  string
	Nodes []*Node // each after the targets of its relationships, and otherwise as written
	// Groups holds the groups that a scaling policy targets. Others have no effect.
	Groups []*Group
	// Inputs maps each declared input to what was given, or its default, or an unknown.
	// A value may hold calls, such as get_secret.
	Inputs value.Value
	// Outputs maps the name of each output and capability to its value.
	Outputs value.Value
	// Incomplete means that an import is missing, for which there is a fault. It may be what defines an unknown name.
	Incomplete bool
	// Warnings stop nothing.
	Warnings diag.List

	files       *load.Loader
	definitions map[string]*input
}

// Node is a node template.
type Node struct {
	Name         string
	Pos, TypePos diag.Pos
	Types        Hierarchy
	// Unsupported means that its type is not known, for which there is a fault already.
	// Its properties and operations are then only what the template itself gives.
	Unsupported   bool
	Properties    value.Value // a map, with the defaults of its type
	Operations    Operations
	Relationships []*Relationship // as written
	Instances     Count           // from instances.deploy or capabilities.scalable
}

// Relationship ties a node to a target that is installed before it.
type Relationship struct {
	Pos              diag.Pos
	Target           *Node
	Types            Hierarchy
	Properties       value.Value // a map; connection_type is all_to_all or all_to_one
	SourceOperations Operations
	TargetOperations Operations
}

// Hierarchy names a type and then its ancestors, nearest first.
type Hierarchy []string

// Is reports whether the type is name, or is derived from it.
func (h Hierarchy) Is(name string) bool { return slices.Contains(h, name) }

// Container returns the node that n is contained in, or nil.
func (n *Node) Container() *Node {
	for _, r := range n.Relationships {
		if r.Types.Is(ContainedIn) {
			return r.Target
		}
	}
	return nil
}

// Operations holds, by "interface.operation", those that have an implementation.
type Operations map[string]*Operation

// Plugin names what carries out an operation, whatever name the blueprint knows it by.
type Plugin string

// The plugins that are built in.
const (
	Script    Plugin = "script"
	Fabric    Plugin = "fabric"
	Terminal  Plugin = "terminal"
	Libvirt   Plugin = "libvirt"
	CloudInit Plugin = "cloudinit"
	// Foreign is any other plugin. There is a fault for it already.
	Foreign Plugin = "foreign"
)

// Executor says where an operation runs.
type Executor string

// The executors.
const (
	Central   Executor = "central_deployment_agent"
	HostAgent Executor = "host_agent"
)

// Operation is one operation, merged from the types and the template.
type Operation struct {
	Name   string // "cloudify.interfaces.lifecycle.create"
	Pos    diag.Pos
	Plugin Plugin
	// Task is the plugin's function: "fabric_plugin.tasks.run_script". As in Cloudify, an implementation
	// that names a file is the task "script_runner.tasks.run" with the input script_path.
	Task     string
	Executor Executor
	Inputs   value.Value // a map

	MaxRetries, RetryInterval, Timeout value.Value // numbers, or null; the last two are seconds
}

// Group is a scaling group.
type Group struct {
	Name      string
	Pos       diag.Pos
	Nodes     []*Node  // without those that are contained in another member
	Groups    []*Group // the scaling groups among its members
	Instances Count
}

// Count is how many instances there are of a node or group. Each number may be a call, such as get_input.
type Count struct {
	Default  value.Value // 1 unless it is set
	Min, Max value.Value // 0 and -1, which is no bound, unless they are set
}
