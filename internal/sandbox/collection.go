package sandbox

import (
	"cmp"
	"net/http"

	"github.com/google/uuid"
)

// A collection is a regular REST resource in Neutron's style, which Octavia and Designate follow.
// A schema and a few hooks, all optional, make it a kind.
type collection struct {
	store
	*dialect
	one, many string // its keys in bodies
	path      string // if it is not many; a child's holds {parent}
	title     string // as the names of its exceptions spell it
	missing   string // the message for an ID that is not there
	schema    schema

	parent    *collection
	parentKey string
	orphaned  string // the kind of refusal for a missing parent, if it is not the parent's own

	// admit checks and completes o before it is stored. Old is nil if o is new; given is what the request set.
	admit func(r *request, o, old, given object) error
	// stored follows a successful write.
	stored func(r *request, o, old object) error
	// release refuses a deletion, or removes what goes with o.
	release func(r *request, o object) error
	// dress adds to a view what is derived from other objects.
	dress func(r *request, view object)
	// batch vets the objects that one request made together.
	batch func(views []object) error
	// shared tells whether a caller who does not own o sees it.
	shared func(r *request, o object) bool
}

// A dialect is what the collections of one service have in common.
type dialect struct {
	common   schema
	layout   string // of timestamps
	pageSize int
	// allow vets every new object.
	allow func(c *collection, o object) error
	// retire takes the place of removal, where that is not immediate.
	retire func(c *collection, o object)
}

// open makes c ready for use.
func (s *service) open(d *dialect, c *collection) *collection {
	c.cloud, c.dialect, c.schema = s.cloud, d, d.common.with(c.schema)
	return c
}

// routeCollection serves the five regular calls.
func (s *service) routeCollection(root string, c *collection) {
	path := root + cmp.Or(c.path, c.many)
	s.route("GET "+path, http.StatusOK, c.list)
	s.route("POST "+path, http.StatusCreated, c.post)
	s.route("GET "+path+"/{id}", http.StatusOK, at(c.findAtPath, func(r *request, o object) (any, error) {
		return object{c.one: c.selected(r, o)}, nil
	}))
	s.route("PUT "+path+"/{id}", http.StatusOK, at(c.findOwn, func(r *request, o object) (any, error) {
		given, err := r.read(c.one, c.schema, updating)
		if err == nil {
			o, err = c.update(r, o, given)
		}
		return c.reply(r, o, err)
	}))
	s.route("DELETE "+path+"/{id}", http.StatusNoContent, at(c.findOwn, func(r *request, o object) (any, error) {
		return nil, c.delete(r, o)
	}))
}

func (c *collection) visible(r *request, o object) bool {
	return r.owns(o.str("project_id")) || c.shared != nil && c.shared(r, o)
}

func (c *collection) find(r *request, id string) (object, error) {
	if o := c.get(id); o != nil && c.visible(r, o) {
		return o, nil
	}
	return nil, refuse(http.StatusNotFound, c.title+"NotFound", c.missing, id)
}

func (c *collection) findParent(r *request) (object, error) {
	parent, err := c.parent.find(r, r.path("parent"))
	if err != nil && c.orphaned != "" {
		return nil, refuse(http.StatusNotFound, c.orphaned, "%v", err)
	}
	return parent, err
}

// findAtPath is find for a request whose path may name a parent.
func (c *collection) findAtPath(r *request, id string) (object, error) {
	if c.parent != nil {
		if _, err := c.findParent(r); err != nil {
			return nil, err
		}
		if c.get(id).str(c.parentKey) != r.path("parent") {
			return nil, refuse(http.StatusNotFound, c.title+"NotFound", c.missing, id)
		}
	}
	return c.find(r, id)
}

func (c *collection) findOwn(r *request, id string) (object, error) {
	o, err := c.findAtPath(r, id)
	if err == nil && !r.owns(o.str("project_id")) {
		return nil, disallowed("changing this " + c.one)
	}
	return o, err
}

// post creates one object, or several as a whole.
func (c *collection) post(r *request) (any, error) {
	body, err := r.json()
	if err != nil {
		return nil, err
	}
	if !body.has(c.many) {
		o, err := c.create(r, body[c.one])
		return c.reply(r, o, err)
	}
	items, _ := body[c.many].([]any)
	if len(items) == 0 {
		return nil, badRequest("Resources required")
	}
	views := make([]object, len(items))
	for i, item := range items {
		o, err := c.create(r, item)
		if err != nil {
			return nil, err
		}
		views[i] = c.view(r, o)
	}
	if c.batch != nil {
		err = c.batch(views)
	}
	return object{c.many: views}, err
}

func (c *collection) create(r *request, item any) (object, error) {
	body, ok := asObject(item)
	if !ok {
		return nil, badRequest("Unable to find '%s' in request body", c.one)
	}
	given, err := r.parse(body, c.schema, creating)
	if err != nil {
		return nil, err
	}
	given["project_id"] = cmp.Or(given.str("project_id"), given.str("tenant_id"), r.project)
	if !r.owns(given.str("project_id")) {
		return nil, badRequest("Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges")
	}
	if c.parent != nil {
		parent, err := c.findParent(r)
		if err != nil {
			return nil, err
		}
		if !r.owns(parent.str("project_id")) {
			return nil, disallowed("adding to this " + c.parent.one)
		}
		given[c.parentKey], given["project_id"] = parent.id(), parent["project_id"]
	}
	return c.insert(r, given)
}

// insert creates an object from values that are in normal form.
func (c *collection) insert(r *request, given object) (object, error) {
	o := object{}
	for key, f := range c.schema {
		o[key] = f.def
	}
	o = o.with(object{"id": uuid.NewString(), "project_id": r.project, "created_at": c.cloud.now.Format(c.layout)}).with(given)
	if c.allow != nil {
		if err := c.allow(c, o); err != nil {
			return nil, err
		}
	}
	return c.save(r, o, nil, given)
}

func (c *collection) update(r *request, old, given object) (object, error) {
	return c.save(r, old.with(given), old, given)
}

func (c *collection) save(r *request, o, old, given object) (object, error) {
	o["updated_at"], o["_revision"] = c.cloud.now.Format(c.layout), old.num("_revision")+1
	if c.admit != nil {
		if err := c.admit(r, o, old, given); err != nil {
			return nil, err
		}
	}
	c.put(o)
	if c.stored != nil {
		if err := c.stored(r, o, old); err != nil {
			return nil, err
		}
	}
	return c.get(o.id()), nil
}

func (c *collection) delete(r *request, o object) error {
	if c.release != nil {
		if err := c.release(r, o); err != nil {
			return err
		}
	}
	if c.retire != nil {
		c.retire(c, o)
	} else {
		c.remove(o.id())
	}
	return nil
}

// purge removes the objects whose key is value, without asking.
func (c *collection) purge(key, value string) {
	for _, o := range c.where(key, value) {
		c.remove(o.id())
	}
}

func (c *collection) reply(r *request, o object, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return object{c.one: c.view(r, o)}, nil
}

func (c *collection) view(r *request, o object) object {
	view := o.shown()
	for key, v := range (object{"tenant_id": o["project_id"], "revision_number": o["_revision"], "version": o["_revision"]}) {
		if view.has(key) {
			view[key] = v
		}
	}
	if c.dress != nil {
		c.dress(r, view)
	}
	for key, f := range c.schema {
		if f.unstored || f.private && !r.admin {
			delete(view, key)
		}
	}
	return view
}

// selected is the view, cut down to the fields that the query asks for.
func (c *collection) selected(r *request, o object) object {
	if r.query.Has("fields") {
		return c.view(r, o).pick(r.query["fields"]...)
	}
	return c.view(r, o)
}
