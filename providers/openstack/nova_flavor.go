package openstack

import (
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var flavorKind = &kind{
	Kind: providers.Kind{
		Type:       "OS::Nova::Flavor",
		Doc:        "A size of server. Only an administrator can make one.",
		Collection: flavors.name,
		Fields: []providers.Field{
			{Name: "name", Doc: "The flavor's name, which is unique in the cloud.", DefaultsToName: true},
			{Name: "flavorid", Doc: "Its ID, if not a new UUID."},
			{Name: "ram", Type: providers.Integer, Doc: "Megabytes of memory.", Required: true, Clean: inRange(1, math.MaxInt32)},
			{Name: "vcpus", Type: providers.Integer, Doc: "Virtual processors.", Required: true, Clean: inRange(1, math.MaxInt32)},
			{Name: "disk", Type: providers.Integer, Doc: "Gigabytes of root disk.", Default: 0, Clean: inRange(0, math.MaxInt32)},
			{Name: "ephemeral", Type: providers.Integer, Doc: "Gigabytes of a second disk.", Default: 0, Clean: inRange(0, math.MaxInt32)},
			{Name: "swap", Type: providers.Integer, Doc: "Megabytes of swap.", Default: 0, Clean: inRange(0, math.MaxInt32)},
			{Name: "rxtx_factor", Type: providers.Number, Doc: "Its share of network bandwidth.", Default: 1.0},
			{Name: "is_public", Type: providers.Boolean, Doc: "Whether every project can use it.", Default: true},
			{Name: "extra_specs", Type: providers.Map, Doc: "Keys and values for the scheduler and the hypervisor.", Cost: providers.Update},
			{Name: "tenants", Type: providers.List, Doc: "The projects that can use a private flavor, if not the stack's own.",
				Item: &providers.Field{Refers: providers.Projects}, Unordered: true, Cost: providers.Update},
		},
		Attributes: []providers.Attribute{
			{Name: "is_public", Doc: "Whether every project can use it."},
			{Name: "extra_specs", Doc: "Its extra specs."},
			{Name: "show", Doc: "The flavor as Nova shows it."},
		},
		Prepare: prepareFlavor,
		Links: func(p value.Value) providers.Links {
			claims := []string{"flavor-name:" + p.Get("name").Key()}
			if id := p.Get("flavorid"); !id.IsEmpty() {
				claims = append(claims, "flavor-id:"+id.Key())
			}
			return providers.Links{Claims: claims}
		},
	},
	driver: func(s *session) providers.Driver { return flavorDriver{s} },
}

// describedFlavors have a description, which holds the mark, and show their extra specs.
var describedFlavors = flavors.at("2.61")

func prepareFlavor(node *graph.Node) (value.Value, error) {
	p := node.Properties
	if p.Get("is_public").Bool() && p.Get("tenants").Len() > 0 {
		return p, diag.Unsupportedf(p.Get("tenants").Pos(), "property tenants is not supported for a public flavor, which every project can use; set is_public to false")
	}
	if p.Get("flavorid").Text() == "auto" {
		p = p.Without("flavorid")
	}
	if specs := p.Get("extra_specs"); specs.Kind() == value.KindMap {
		p = p.With("extra_specs", specs.Transform(value.Value.PythonText))
	}
	return p, nil
}

type flavorDriver struct{ *session }

func (d flavorDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p := want.Properties
	made, err := d.create(ctx, describedFlavors, subset(p, "name", "ram", "vcpus", "disk", "swap", "rxtx_factor").Merge(filled(map[string]any{
		"id": p.Get("flavorid"), "description": markedDescription("", want.Mark),
		"OS-FLV-EXT-DATA:ephemeral": p.Get("ephemeral"), "os-flavor-access:is_public": p.Get("is_public"),
	})))
	if err != nil {
		return providers.Receipt{}, err
	}
	id := flavors.idOf(made)
	return providers.Receipt{ID: id}, d.setAccess(ctx, id, p)
}

func (d flavorDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	return d.findDescribed(ctx, describedFlavors, want.Mark, nil)
}

func (d flavorDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	flavor, err := d.read(ctx, describedFlavors, have.ID, fresh)
	if err != nil {
		return providers.Object{}, err
	}
	unmarked := have.Mark != "" && describedMark(flavor) != have.Mark
	// An ID that the template chose can be used again by anyone, so only the mark tells whose flavor this is.
	if unmarked && !have.Properties.Get("flavorid").IsEmpty() {
		return providers.Object{}, gonef("the flavor %q is now someone else's", have.ID)
	}
	specs, public := flavor.Get("extra_specs").DerivedFrom(have.Properties.Get("extra_specs")), flavor.Get("os-flavor-access:is_public")
	live := value.Null.With("extra_specs", specs)
	if !public.Bool() && have.Mark != "" {
		projects, err := d.access(ctx, have.ID)
		if err != nil {
			return providers.Object{}, err
		}
		switch {
		case !have.Properties.Get("tenants").IsEmpty():
			live = live.With("tenants", value.Strings(projects...))
		case len(projects) == 0:
			live = live.With("tenants", value.Strings("(no project)"))
		case !slices.Equal(projects, []string{d.project.ID}):
			live = live.With("tenants", value.Strings(projects...))
		}
	}
	shown := withoutMark(flavor).With("extra_specs", specs)
	attributes := value.Of(map[string]any{"is_public": public, "extra_specs": specs, "show": shown})
	return providers.Object{Properties: live, Attributes: attributes, Mark: describedMark(flavor), Unmarked: unmarked}, nil
}

func (d flavorDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	flavor, err := d.get(ctx, describedFlavors, have.ID)
	if err == nil && hasAny(changed, providers.MarkField) {
		description, _ := splitDescription(flavor.Get("description").Text())
		err = d.update(ctx, describedFlavors, have.ID, value.Of(map[string]any{"description": markedDescription(description, want.Mark)}))
	}
	if err == nil && hasAny(changed, "extra_specs") {
		err = d.setSpecs(ctx, flavor, want.Properties.Get("extra_specs"))
	}
	if err == nil && hasAny(changed, "tenants") {
		err = d.setAccess(ctx, have.ID, want.Properties)
	}
	return providers.Receipt{}, err
}

func (d flavorDriver) setSpecs(ctx context.Context, flavor, wanted value.Value) error {
	specs := collection{service: nova, path: []string{"os-extra_specs"}}.under(flavors, flavors.idOf(flavor))
	for _, key := range flavor.Get("extra_specs").Without(wanted.Keys()...).Keys() {
		if err := d.remove(ctx, specs, key); err != nil {
			return err
		}
	}
	if wanted.IsEmpty() {
		return nil
	}
	_, err := d.call(ctx, specs.request(http.MethodPost).with(map[string]any{"extra_specs": wanted}))
	return err
}

// access lists the projects that can use a private flavor.
func (d flavorDriver) access(ctx context.Context, id string) ([]string, error) {
	answer, err := d.call(ctx, flavors.request(http.MethodGet, id, "os-flavor-access"))
	return texts(pluck(answer.Get("flavor_access"), "tenant_id")), err
}

func (d flavorDriver) setAccess(ctx context.Context, id string, properties value.Value) error {
	if properties.Get("is_public").Bool() {
		return nil
	}
	wanted := texts(properties.Get("tenants"))
	if len(wanted) == 0 {
		wanted = []string{d.project.ID}
	}
	present, err := d.access(ctx, id)
	for _, project := range distinct(slices.Concat(wanted, present)) {
		switch {
		case err != nil:
		case !slices.Contains(present, project):
			err = d.act(ctx, flavors, id, "addTenantAccess", map[string]any{"tenant": project})
		case !slices.Contains(wanted, project):
			err = d.act(ctx, flavors, id, "removeTenantAccess", map[string]any{"tenant": project})
		}
	}
	return err
}

func (d flavorDriver) Delete(ctx context.Context, have providers.Instance) error {
	return d.remove(ctx, flavors, have.ID)
}
