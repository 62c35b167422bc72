package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	loadBalancers  = octaviaCollection("octavia.loadbalancer", "load balancer", "loadbalancer")
	listeners      = octaviaCollection("octavia.listener", "listener", "listener")
	pools          = octaviaCollection("octavia.pool", "pool", "pool")
	healthMonitors = octaviaCollection("", "health monitor", "healthmonitor")
	octaviaFlavors = collection{name: "octavia.flavor", noun: "load balancer flavor", service: octavia, path: []string{"lbaas", "flavors"}, one: "flavor", many: "flavors"}
	poolMembers    = collection{noun: "pool member", service: octavia, path: []string{"members"}, one: "member", many: "members"}
)

func octaviaCollection(name providers.Collection, noun, one string) collection {
	return collection{name: name, noun: noun, service: octavia, path: []string{"lbaas", one + "s"}, one: one, many: one + "s", projectKey: "project_id"}
}

var (
	octaviaDescription = providers.Field{Name: "description", Doc: "What it is for.", Cost: providers.Update}
	octaviaTenant      = providers.Field{Name: "tenant_id", Doc: "The project that owns it. Only an administrator can name another.", Refers: providers.Projects, Clean: unsetIfEmpty}
	octaviaProtocol    = providers.Field{Name: "protocol", Doc: "What it speaks.", Required: true, Allowed: []string{"TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"}}
	octaviaPort        = providers.Field{Name: "protocol_port", Type: providers.Integer, Doc: "The port that it listens on.", Required: true, Clean: inRange(1, 65535)}
)

// octaviaKind returns a kind whose driver is an octaviaDriver, as adapt changes it.
func octaviaKind(c collection, k providers.Kind, adapt func(octaviaDriver) providers.Driver) *kind {
	k.Collection = c.name
	k.Attributes = append(k.Attributes, providers.Attribute{Name: "show", Doc: "The " + c.noun + " as Octavia shows it."})
	return &kind{Kind: k, driver: func(s *session) providers.Driver {
		d := octaviaDriver{regular{s: s, c: c, kind: &k, keys: map[string]string{"tenant_id": "project_id"}}}
		if adapt == nil {
			return d
		}
		return adapt(d)
	}}
}

// octaviaDriver drives a load balancer or a part of one. Fields are spelt as Neutron's are, and the mark is a tag.
type octaviaDriver struct{ regular }

const markTagPrefix = "damper:"

func markTag(mark providers.Mark) string { return markTagPrefix + string(mark) }

func isMarkTag(tag string) bool {
	return strings.HasPrefix(tag, markTagPrefix) && len(tag) == len(markTagPrefix)+providers.MarkLength
}

func markedTags(tags value.Value, mark providers.Mark) value.Value {
	return value.Strings(distinct(append(slices.DeleteFunc(texts(tags), isMarkTag), markTag(mark)))...)
}

func taggedMark(object value.Value) providers.Mark {
	tags := texts(object.Get("tags"))
	if i := slices.IndexFunc(tags, isMarkTag); i >= 0 {
		return providers.ParseMark(strings.TrimPrefix(tags[i], markTagPrefix))
	}
	return ""
}

func hasMarkTag(object value.Value, mark providers.Mark) bool {
	return slices.Contains(texts(object.Get("tags")), markTag(mark))
}

// home returns the collection that holds an instance.
func (d octaviaDriver) home(i providers.Instance) collection {
	if d.c.one == poolMembers.one {
		return d.c.under(pools, text(i.Properties.Get("pool")))
	}
	return d.c
}

// inTurn makes a write once the load balancer has finished with the one before. It takes one at a time.
func inTurn(ctx context.Context, write func() error) (err error) {
	// If the wait runs out, Octavia's last refusal says more than the timeout does.
	_ = await(ctx, "the load balancer", func() (bool, error) {
		err = write()
		busy := statusOf(err) == http.StatusConflict && (strings.Contains(err.Error(), "immutable") || strings.Contains(err.Error(), "PENDING_"))
		return !busy, nil
	})
	return err
}

func (d octaviaDriver) Create(ctx context.Context, want providers.Instance) (receipt providers.Receipt, err error) {
	body := value.Map()
	for key, field := range d.wired(want.Properties) {
		if v := want.Properties.Get(field.Name); !v.IsEmpty() {
			body = body.With(key, toWire(field, v))
		}
	}
	if body, err = d.amended(ctx, body.With("tags", markedTags(body.Get("tags"), want.Mark)), want.Properties, value.Null); err != nil {
		return receipt, refused(err)
	}
	err = inTurn(ctx, func() error {
		made, err := d.s.create(ctx, d.home(want), body)
		receipt.ID = d.c.idOf(made)
		return err
	})
	return receipt, err
}

func (d octaviaDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	found, err := d.s.list(ctx, d.home(want), url.Values{"tags": {markTag(want.Mark)}})
	found = slices.DeleteFunc(found, func(object value.Value) bool { return !hasMarkTag(object, want.Mark) })
	return texts(pluck(value.List(found...), "id")), ignoreGone(d.goneWithPool(ctx, want, err))
}

// goneWithPool makes a 404 an ErrGone if the instance's pool is gone. Below a missing pool,
// Octavia's web framework answers, and it cannot be told from a proxy.
func (d octaviaDriver) goneWithPool(ctx context.Context, i providers.Instance, err error) error {
	if pool := i.Properties.Get("pool"); statusOf(err) == http.StatusNotFound && !pool.IsNull() && ignoreGone(err) != nil {
		_, poolErr := d.s.get(ctx, pools, text(pool))
		return cmp.Or(poolErr, err)
	}
	return err
}

func provisioning(object value.Value) string { return object.Get("provisioning_status").Text() }

func (d octaviaDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	live, err := d.s.readChild(ctx, d.home(have), have.ID, fresh)
	if err = d.goneWithPool(ctx, have, err); provisioning(live) == "DELETED" {
		err = gonef("%s %s was deleted", d.c.noun, have.ID)
	}
	if err == nil && have.Deleting {
		err = d.goneWithFailedBalancer(ctx, have, live)
	}
	if err != nil {
		return providers.Object{}, err
	}

	object := providers.Object{Note: provisioning(live), Properties: value.Map(), Mark: taggedMark(live), Unmarked: have.Mark != "" && !hasMarkTag(live, have.Mark)}
	if strings.HasPrefix(object.Note, "PENDING_") {
		object.Status = providers.Busy
	} else if object.Note == "ERROR" && !have.Deleting {
		object.Status = providers.Failed
	}
	live = live.With("tags", value.Strings(slices.DeleteFunc(texts(live.Get("tags")), isMarkTag)...))
	for key, field := range d.wired(have.Properties) {
		if field.Cost == providers.Update && live.Has(key) {
			object.Properties = object.Properties.With(field.Name, fromWire(field, live.Get(key)))
			live = live.With(key, live.Get(key).DerivedFrom(have.Properties.Get(field.Name)))
		}
	}
	known := value.Null.With("pool_id", have.Properties.Get("pool")).Merge(live).With("show", live)
	for _, attribute := range d.kind.Attributes {
		object.Attributes = object.Attributes.With(attribute.Name, known.Get(attribute.Name))
	}
	return object, nil
}

// goneWithFailedBalancer returns ErrGone for a part of a load balancer in ERROR.
// Octavia deletes such a part only together with the whole.
func (d octaviaDriver) goneWithFailedBalancer(ctx context.Context, have providers.Instance, part value.Value) (err error) {
	if d.c.one == loadBalancers.one {
		return nil
	}
	if pool := have.Properties.Get("pool"); !pool.IsNull() {
		if part, err = d.s.get(ctx, pools, text(pool)); err != nil {
			return err
		}
	}
	balancer, err := d.s.get(ctx, loadBalancers, balancerOf(part).Text())
	if provisioning(balancer) == "ERROR" {
		return gonef("its load balancer has failed")
	}
	return err
}

func balancerOf(listenerOrPool value.Value) value.Value {
	return listenerOrPool.Get("loadbalancers").Index(0).Get("id")
}

func (d octaviaDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	live, err := d.s.get(ctx, d.home(have), have.ID)
	if err != nil {
		return providers.Receipt{}, err
	}
	body := value.Map()
	for key, field := range d.wired(want.Properties) {
		switch v := want.Properties.Get(field.Name); {
		case !hasAny(changed, field.Name):
		case v.IsEmpty() && field.Type == providers.List:
			body = body.With(key, value.List())
		default:
			body = body.With(key, toWire(field, v)) // null restores Octavia's default
		}
	}
	if body.Has("tags") {
		body = body.With("tags", markedTags(body.Get("tags"), have.Mark))
	} else if hasAny(changed, providers.MarkField) {
		body = body.With("tags", markedTags(live.Get("tags"), have.Mark))
	}
	return providers.Receipt{}, inTurn(ctx, func() error { return d.s.update(ctx, d.home(have), have.ID, body) })
}

func (d octaviaDriver) Delete(ctx context.Context, have providers.Instance) error {
	err := inTurn(ctx, func() error { return d.s.remove(ctx, d.home(have), have.ID) })
	return ignoreGone(d.goneWithPool(ctx, have, err))
}
