package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// toy is a cloud just rich enough to punish a wrong order: an object cannot use one that is
// not ready, cannot go while it is used, and cannot share its slot.
type toy struct {
	mu      sync.Mutex
	scope   string
	objects map[string]*thing
	images  map[string]string // ID by name
	made    int
	calls   []string
	// trouble may fail a call such as "create a". It is asked before the call, and again after it with " reply" added.
	trouble func(call string) error
}

type thing struct {
	mark       providers.Mark
	properties value.Value
	readyAt    time.Time
	failed     bool
}

func (o *thing) name() string { return o.properties.Get("name").Text() }

var errLost = errors.New("connection reset")

func newToy() *toy {
	return &toy{scope: "project one", objects: map[string]*thing{}, images: map[string]string{"base": "image-1"}}
}

func toyKind(name string, data providers.Data) *providers.Kind {
	return &providers.Kind{
		Type: "Toy::" + name, Data: data, Collection: "toy.thing",
		Fields: []providers.Field{
			{Name: "name", Cost: providers.Update, DefaultsToName: true},
			{Name: "label", Cost: providers.Update},
			{Name: "shape"},
			{Name: "slot"},
			{Name: "uses", Refers: "toy.thing", Cost: providers.Update},
			{Name: "on", Refers: "toy.thing"},
			{Name: "image", Refers: "toy.image"},
			{Name: "seconds", Type: providers.Integer, Cost: providers.Free},
		},
		Attributes: []providers.Attribute{{Name: "label"}},
		Links: func(properties value.Value) (links providers.Links) {
			if slot := properties.Get("slot"); !slot.IsEmpty() {
				links.Claims = []string{slot.Key()}
			}
			return links
		},
	}
}

var toyKinds = []*providers.Kind{toyKind("Net", providers.NoData), toyKind("Port", providers.NoData), toyKind("Server", providers.Disposable), toyKind("Disk", providers.Precious)}

func (c *toy) Name() string             { return "toy" }
func (c *toy) Kinds() []*providers.Kind { return toyKinds }
func (c *toy) Collections() []providers.Collection {
	return []providers.Collection{"toy.thing", "toy.image"}
}
func (c *toy) Scope() string { return c.scope }

func (c *toy) Open(context.Context, string) (providers.Session, error) {
	return c, c.call("login", func() error { return nil })
}

func (c *toy) Driver(kind *providers.Kind) providers.Driver {
	if kind.Type == "Toy::Port" {
		return releasingToy{c}
	}
	return c
}

func (c *toy) call(name string, do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trouble == nil {
		return do()
	}
	if err := c.trouble(name); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return c.trouble(name + " reply")
}

func (c *toy) write(verb string, of providers.Instance, do func() error) error {
	name := verb + " " + of.Properties.Get("name").Text()
	return c.call(name, func() error {
		err := do()
		if err == nil {
			c.calls = append(c.calls, name)
		}
		return err
	})
}

func (c *toy) Lookup(_ context.Context, collection providers.Collection, name string) (id string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := maps.Clone(c.images)
	if collection == "toy.thing" {
		clear(ids)
		for id, object := range c.objects {
			ids[object.name()] = id
		}
	}
	if c.objects[name] != nil || slices.Contains(slices.Collect(maps.Values(ids)), name) {
		return name, nil
	}
	if ids[name] == "" {
		return "", fmt.Errorf("%s %q: %w", collection, name, providers.ErrGone)
	}
	return ids[name], nil
}

func (c *toy) admit(id string, properties value.Value) error {
	for _, field := range []string{"uses", "on"} {
		if used := properties.Get(field).Text(); used != "" && (c.objects[used] == nil || time.Now().Before(c.objects[used].readyAt)) {
			return fmt.Errorf("%w: %s is not ready", providers.ErrRefused, used)
		}
	}
	for other, object := range c.objects {
		if slot := properties.Get("slot"); other != id && !slot.IsEmpty() && object.properties.Get("slot").Equal(slot) {
			return fmt.Errorf("%w: slot %s is taken", providers.ErrRefused, slot.Reveal())
		}
	}
	return nil
}

func (c *toy) Create(_ context.Context, want providers.Instance) (receipt providers.Receipt, err error) {
	err = c.write("create", want, func() error {
		if err := c.admit("", want.Properties); err != nil {
			return err
		}
		c.made++
		receipt.ID = fmt.Sprint("id-", c.made)
		c.objects[receipt.ID] = &thing{
			mark: want.Mark, properties: want.Properties.Reveal(), failed: want.Properties.Get("shape").Text() == "doomed",
			readyAt: time.Now().Add(time.Duration(want.Properties.Get("seconds").Int()) * time.Second),
		}
		return nil
	})
	if err != nil {
		receipt.ID = ""
	}
	return receipt, err
}

func (c *toy) Find(_ context.Context, want providers.Instance) (ids []string, err error) {
	err = c.call("find", func() error {
		for _, id := range slices.Sorted(maps.Keys(c.objects)) {
			if c.objects[id].mark == want.Mark {
				ids = append(ids, id)
			}
		}
		return nil
	})
	return ids, err
}

func (c *toy) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (seen providers.Object, err error) {
	err = c.call("read "+have.Properties.Get("name").Text(), func() error {
		object := c.objects[have.ID]
		if object == nil {
			return providers.ErrGone
		}
		seen.Properties = value.Of(map[string]any{"label": nil, "uses": nil, "slot": nil}).Merge(object.properties)
		seen.Attributes = value.Of(map[string]any{"label": object.properties.Get("label")})
		if time.Now().Before(object.readyAt) {
			seen.Status, seen.Note = providers.Busy, "building"
		} else if object.failed {
			seen.Status, seen.Note = providers.Failed, "no valid host"
		}
		return nil
	})
	return seen, err
}

func (c *toy) Update(_ context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	return providers.Receipt{}, c.write("update", want, func() error {
		object := c.objects[have.ID]
		if object == nil {
			return providers.ErrGone
		}
		properties := object.properties
		for _, field := range changed {
			properties = properties.With(field, want.Properties.Get(field).Reveal())
		}
		err := c.admit(have.ID, properties)
		if err == nil {
			object.properties = properties
		}
		return err
	})
}

func (c *toy) Delete(_ context.Context, have providers.Instance) error {
	return c.write("delete", have, func() error {
		for _, other := range c.objects {
			if other.properties.Get("uses").Text() == have.ID || other.properties.Get("on").Text() == have.ID {
				return fmt.Errorf("it is in use by %s", other.name())
			}
		}
		delete(c.objects, have.ID)
		return nil
	})
}

type releasingToy struct{ *toy }

func (c releasingToy) Release(_ context.Context, have providers.Instance, _ []string) error {
	return c.write("release", have, func() error {
		c.objects[have.ID].properties = c.objects[have.ID].properties.Without("slot")
		return nil
	})
}

// tamper changes an object behind Damper's back, or deletes it if change is nil.
func (c *toy) tamper(name string, change func(*thing)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, object := range c.objects {
		if object.name() == name && change == nil {
			delete(c.objects, id)
		} else if object.name() == name {
			change(object)
		}
	}
}

func setLabel(label string) func(*thing) {
	return func(o *thing) { o.properties = o.properties.With("label", value.String(label)) }
}

func (c *toy) fail(call string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trouble = func(asked string) error { return map[string]error{call: err}[asked] }
}

// contents lists the objects as "name" or "name=label".
func (c *toy) contents() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []string
	for _, object := range c.objects {
		entry := object.name()
		if label := object.properties.Get("label").Text(); label != "" {
			entry += "=" + label
		}
		all = append(all, entry)
	}
	slices.Sort(all)
	return all
}

// writes returns the writes that took effect since it was last called.
func (c *toy) writes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := c.calls
	c.calls = nil
	return calls
}
