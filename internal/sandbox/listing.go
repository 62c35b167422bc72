package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// listOptions are the parts of a query that are not filters on a field.
var listOptions = []string{"fields", "limit", "marker", "sort_key", "sort_dir", "sort", "page_reverse",
	"tags", "tags-any", "not-tags", "not-tags-any", "changed_since"}

func (c *collection) list(r *request) (any, error) {
	p, err := c.pager(r)
	if err != nil {
		return nil, err
	}
	return p.list(r, c.candidates(r), c.many, c.selected)
}

// candidates spares the commonest searches the reading of every row.
func (c *collection) candidates(r *request) *table[object] {
	for _, key := range []string{"id", "device_id"} {
		if wanted := r.query[key]; len(wanted) == 1 {
			few := &table[object]{}
			for _, o := range c.where(key, wanted[0]) {
				few.put(o.id(), o)
			}
			return few
		}
	}
	return &c.rows
}

func (c *collection) pager(r *request) (p pager[object], err error) {
	if c.parent != nil {
		if _, err := c.findParent(r); err != nil {
			return p, err
		}
	}
	var filters []string
	for key := range r.query {
		if _, known := c.schema[key]; known {
			filters = append(filters, key)
		} else if !slices.Contains(listOptions, key) {
			return p, badRequest("['%s'] is invalid attribute for filtering", key)
		}
	}
	return pager[object]{usual: c.pageSize, id: object.id, keep: func(o object) bool {
		if !c.visible(r, o) || c.parent != nil && o[c.parentKey] != r.path("parent") || !r.wantsTags(o.strs("tags")) ||
			o.str("updated_at") < r.query.Get("changed_since") {
			return false
		}
		if len(filters) == 0 {
			return true
		}
		view := c.view(r, o)
		return !slices.ContainsFunc(filters, func(key string) bool { return key != "tags" && !passes(view[key], r.query[key]) })
	}}, nil
}

// passes tells whether v satisfies a filter. One on a list of objects reads key=value, as for fixed_ips.
func passes(v any, wanted []string) bool {
	switch v := v.(type) {
	case bool:
		return slices.ContainsFunc(wanted, func(s string) bool { b, _ := boolean(s); return b == v })
	case []string:
		return containsAny(v, wanted)
	case []object:
		return slices.ContainsFunc(v, func(item object) bool {
			return !slices.ContainsFunc(wanted, func(pair string) bool {
				key, value, _ := strings.Cut(pair, "=")
				return item[key] != value
			})
		})
	}
	return slices.Contains(wanted, fmt.Sprint(v))
}
