package heat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/hot"
)

// Heir matches the resources that a Folder declares with those of Heat's stack.
type Heir struct {
	api       *openstack.Heat
	stack     *Stack
	folder    *Folder
	byAddress map[graph.Address]*resource
	memory    map[graph.Address]value.Value
	found     map[graph.Address]*reconcile.Heirloom
	// unconfirmed holds the supplied values that nothing in Heat has vouched for yet.
	unconfirmed map[string]value.Value
}

// NewHeir takes the folder that was exported from the stack.
func NewHeir(ctx context.Context, api *openstack.Heat, stack *Stack, folder *Folder) (_ *Heir, err error) {
	h := &Heir{
		api: api, stack: stack, folder: folder, unconfirmed: maps.Clone(folder.supplied),
		byAddress: map[graph.Address]*resource{}, memory: map[graph.Address]value.Value{}, found: map[graph.Address]*reconcile.Heirloom{},
	}
	for r := range stack.all() {
		var attributes value.Value
		switch h.byAddress[r.address] = r; {
		case r.typeName == scalingGroupType:
			h.byAddress[r.address.Start()] = r // what keeps its size
			continue
		case r.nested == nil:
			continue
		case r.typeName == resourceGroupType:
			if attributes, err = api.Attributes(ctx, r.in.Identity, r.name); err != nil {
				return nil, err
			}
		}
		h.memory[r.address.Start()] = hot.Memory(r.nested.Identity, attributes.Get("removed_rsrc_list"))
	}
	return h, nil
}

// Preview writes nothing. It is Done only if the folder and Heat's stack have the same resources.
func (h *Heir) Preview(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired) *reconcile.Adopted {
	adoption := h.adoption(ctx)
	adoption.Preview = true
	adopted := r.Adopt(ctx, d, adoption)
	if !adopted.Done {
		return adopted
	}
	return Refuse(adopted, cmp.Or(adopted.Err, h.checkComplete(adopted)))
}

// TakeOver adopts the objects, and writes the folder to dir.
func (h *Heir) TakeOver(ctx context.Context, r *reconcile.Reconciler, d *reconcile.Desired, dir string) *reconcile.Adopted {
	adopted := &reconcile.Adopted{Result: &reconcile.Result{Stack: h.stack.Name}}
	if err := cmp.Or(h.checkUnchanged(ctx), h.folder.CheckRoom(dir)); err != nil {
		return Refuse(adopted, err)
	}
	err := h.folder.Write(dir, func() error {
		if adopted = r.Adopt(ctx, d, h.adoption(ctx)); !adopted.Done {
			return adopted.Err
		}
		return nil
	})
	return Refuse(adopted, err)
}

// Refuse fails an adoption, unless err is nil.
func Refuse(adopted *reconcile.Adopted, err error) *reconcile.Adopted {
	if err != nil {
		adopted.Done, adopted.Condition, adopted.Err = false, state.Failed, err
	}
	return adopted
}

// checkUnchanged covers the time in which the operator was reading the preview.
func (h *Heir) checkUnchanged(ctx context.Context) error {
	now, err := Read(ctx, h.api, h.stack.ID)
	if err != nil {
		return err
	}
	same := func(a, b *resource) bool { return a.address == b.address && a.id == b.id && a.updated == b.updated }
	if !slices.EqualFunc(slices.Collect(now.all()), slices.Collect(h.stack.all()), same) {
		return fmt.Errorf("stack %s has changed in Heat meanwhile; run this again", h.stack.Name)
	}
	return now.CheckBuilt()
}

func (h *Heir) adoption(ctx context.Context) reconcile.Adoption {
	return reconcile.Adoption{
		StackID: h.stack.ID, Memory: h.memory,
		Find: func(want *state.Record) (*reconcile.Heirloom, error) { return h.find(ctx, want) },
	}
}

func (h *Heir) find(ctx context.Context, want *state.Record) (heirloom *reconcile.Heirloom, err error) {
	r := h.byAddress[want.Address]
	switch {
	case h.found[want.Address] != nil:
		return h.found[want.Address], nil
	case strings.HasPrefix(want.Type, "Damper::"): // the compiler's own
		return &reconcile.Heirloom{}, nil
	case r == nil:
		return nil, fmt.Errorf("the template declares it, but Heat's stack %s has no such resource", h.stack.Name)
	}
	heirloom = &reconcile.Heirloom{ID: r.id}
	if slices.Contains(knownByProperties, r.typeName) {
		heirloom.ID = ""
	}
	if heirloom.Attributes, err = h.heatsOwn(ctx, r); err != nil {
		return nil, err
	}
	if heirloom.Name, err = h.generatedName(ctx, r, want); err != nil {
		return nil, err
	}
	if err := h.confirm(ctx, r, want.Properties); err != nil {
		return nil, err
	}
	h.found[want.Address] = heirloom
	return heirloom, nil
}

// knownByProperties are the types whose ID in Heat is made up, or is not spelt as Damper's.
var knownByProperties = []string{
	"OS::Neutron::FloatingIPAssociation", "OS::Nova::FloatingIPAssociation", "OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway",
	"OS::Neutron::ExtraRoute", "OS::Neutron::ExtraRouteSet", "OS::Cinder::VolumeAttachment",
}

// heatsAttributes names, for a type, the attribute that only Heat knows.
var heatsAttributes = map[string]string{
	"OS::Heat::RandomString":             "value",
	"OS::Nova::KeyPair":                  "private_key",
	"OS::Heat::WaitCondition":            "data",
	"AWS::CloudFormation::WaitCondition": "Data",
}

func isDeployment(typeName string) bool {
	return typeName == "OS::Heat::SoftwareDeployment" || typeName == "OS::Heat::StructuredDeployment"
}

// heatsOwn returns what would be lost with Heat's database.
func (h *Heir) heatsOwn(ctx context.Context, r *resource) (value.Value, error) {
	switch attribute := heatsAttributes[r.typeName]; {
	case attribute != "":
		attributes, err := h.api.Attributes(ctx, r.in.Identity, r.name, attribute)
		if err == nil && attribute == "value" && attributes.Get(attribute).IsEmpty() {
			err = fmt.Errorf("stack %s does not show the generated value", r.in.Name)
		}
		return value.Map().With(attribute, attributes.Get(attribute)), err
	case strings.HasSuffix(r.typeName, "::WaitConditionHandle"):
		shown, err := h.api.Get(ctx, r.in.Identity, "resources", r.name, "metadata")
		return value.Map().With("signals", shown.Get("metadata")), err
	case isDeployment(r.typeName) && r.id != "":
		outputs, err := h.api.DeploymentOutputs(ctx, r.id)
		return value.Map().Merge(outputs), err
	case isDeployment(r.typeName): // it has had no action to run on
		return value.Map(), nil
	case r.typeName == scalingGroupType && r.nested != nil:
		return value.Map().With("current_size", value.Int(len(r.nested.resources))), nil
	}
	return value.Null, nil
}

// generatedName asks for the one name that Damper's own reading of an object does not show.
func (h *Heir) generatedName(ctx context.Context, r *resource, want *state.Record) (string, error) {
	if r.typeName != "OS::Nova::ServerGroup" || want.Properties.Get("name").Text() != want.DefaultName {
		return "", nil
	}
	shown, err := h.api.Attributes(ctx, r.in.Identity, r.name)
	return shown.Get("name").Text(), err
}

// checkComplete fails if Heat has a resource that the adoption did not come to, and that nobody would then own.
func (h *Heir) checkComplete(adopted *reconcile.Adopted) error {
	declared := map[graph.Address]bool{}
	for _, node := range adopted.Plan.Nodes {
		declared[node.Address] = true
	}
	var faults diag.List
	for r := range h.stack.all() {
		if r.nested == nil && !declared[r.address] && !slices.Contains(hot.Types(), r.typeName) {
			faults.Add(fmt.Errorf("%s is in Heat's stack, but not among the resources that Damper finds in the template", r.address))
		}
	}
	return faults.Err()
}
