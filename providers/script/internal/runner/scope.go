package runner

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/jinja"
	"github.com/damperhq/damper/internal/value"
)

// maxRuntime bounds the runtime properties of one instance, as JSON.
const maxRuntime = 4 << 20

// scope is what an operation sees as ctx, and what it has changed. One goroutine uses it at a time.
type scope struct {
	job       Job
	log       *logger
	roles     map[string]*Instance // instance, or source and target
	instances map[string]*Instance // by ID
	runtime   map[string]value.Value
	returned  value.Value
	ending    *Error // set once the script has asked to abort or retry
	downloads string // the folder for downloads that name no place
	fetched   int
}

func newScope(job Job, log *logger) *scope {
	s := &scope{job: job, log: log, instances: map[string]*Instance{}, runtime: map[string]value.Value{}}
	if job.Instance != nil {
		s.roles = map[string]*Instance{"instance": job.Instance}
	} else {
		s.roles = map[string]*Instance{"source": job.Source, "target": job.Target}
	}
	// Breadth first, so that of two descriptions of an instance the nearer one counts.
	queue := []*Instance{job.Instance, job.Source, job.Target}
	for ; len(queue) > 0; queue = queue[1:] {
		if instance := queue[0]; instance != nil && s.instances[instance.ID] == nil {
			s.instances[instance.ID], s.runtime[instance.ID] = instance, orEmpty(instance.Runtime)
			for _, relationship := range instance.Relationships {
				queue = append(queue, relationship.Target)
			}
		}
	}
	return s
}

func orEmpty(v value.Value) value.Value {
	if v.IsNull() {
		return value.Map()
	}
	return v
}

// header is the part of ctx that is about no instance.
func (s *scope) header() value.Value {
	kind, workflow := "node-instance", "install"
	if s.job.Instance == nil {
		kind = "relationship-instance"
	}
	if slices.Contains([]string{".prestop", ".stop", ".unlink", ".delete", ".postdelete"}, path.Ext(s.job.Operation)) {
		workflow = "uninstall"
	}
	return value.Of(map[string]any{
		"type": kind, "workflow_id": workflow, "execution_id": s.job.Deployment,
		"deployment": map[string]any{"id": s.job.Deployment},
		"blueprint":  map[string]any{"id": s.job.Blueprint},
		"operation":  map[string]any{"name": s.job.Operation, "retry_number": s.job.Retry, "max_retries": s.job.MaxRetries},
	})
}

// subject describes an instance and its node, with target for the other end of each relationship.
func (s *scope) subject(i *Instance, target func(*Instance) value.Value) value.Value {
	var relationships []value.Value
	for _, r := range i.Relationships {
		relationships = append(relationships, typed(r.Types).With("target", target(r.Target)))
	}
	hostIP := value.Null
	if i.HostIP != "" {
		hostIP = value.String(i.HostIP)
	}
	return value.Of(map[string]any{
		"node": typed(i.Types).Merge(value.Of(map[string]any{"id": i.Node, "name": i.Node, "properties": orEmpty(i.Properties)})),
		"instance": map[string]any{
			"id": i.ID, "host_ip": hostIP, "runtime_properties": s.runtime[i.ID], "relationships": value.List(relationships...),
		},
	})
}

func typed(hierarchy []string) value.Value {
	types := value.Strings(hierarchy...)
	return value.Of(map[string]any{"type": types.Index(types.Len() - 1), "type_hierarchy": types})
}

func byID(i *Instance) value.Value { return value.String(i.ID) }

// tree is ctx as the command and templates see it. It follows relationships one step.
func (s *scope) tree() value.Value {
	tree := s.header()
	for _, role := range []string{"instance", "source", "target"} {
		if s.roles[role] == nil {
			continue
		}
		subject := s.subject(s.roles[role], func(target *Instance) value.Value { return s.subject(target, byID) })
		if role == "instance" {
			return tree.Merge(subject)
		}
		tree = tree.With(role, subject)
	}
	return tree
}

// snapshot is ctx as the Python module takes it: each instance once, by ID.
func (s *scope) snapshot() value.Value {
	subjects, roles := map[string]any{}, map[string]any{}
	for id, instance := range s.instances {
		subjects[id] = s.subject(instance, byID)
	}
	for role, instance := range s.roles {
		roles[role] = instance.ID
	}
	return s.header().Merge(value.Of(map[string]any{"subjects": subjects, "roles": roles, "inputs": orEmpty(s.job.Inputs)}))
}

func (s *scope) store(id string, properties value.Value) error {
	switch {
	case s.instances[id] == nil:
		return fmt.Errorf("the operation does not see the instance %s", id)
	case properties.Reveal().PythonJSON().Len() > maxRuntime:
		return fmt.Errorf("the runtime properties of %s would be larger than %d MiB", id, maxRuntime>>20)
	}
	s.runtime[id] = properties
	return nil
}

func (s *scope) render(name, template string, variables value.Value) (value.Value, error) {
	if !variables.IsNull() && variables.Kind() != value.KindMap {
		return value.Null, errors.New("a template's variables must be a map")
	}
	return jinja.Render(name, strings.TrimPrefix(template, "\uFEFF"), variables.With("ctx", s.tree()))
}
