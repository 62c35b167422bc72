package sandbox

import (
	"container/list"
	"iter"
	"maps"
	"slices"
	"strconv"
)

// A table keeps rows in order of arrival, and finds, replaces and removes each in constant time.
// The zero value is empty and ready, and a nil table can be read.
type table[T any] struct {
	newestFirst bool
	order       list.List
	byID        map[string]*list.Element
}

func (t *table[T]) get(id string) (row T, ok bool) {
	if t == nil || t.byID[id] == nil {
		return row, false
	}
	return t.byID[id].Value.(T), true
}

func (t *table[T]) len() int {
	if t == nil {
		return 0
	}
	return t.order.Len()
}

func (t *table[T]) has(id string) bool { _, ok := t.get(id); return ok }

func (t *table[T]) put(id string, row T) {
	if t.byID == nil {
		t.byID = map[string]*list.Element{}
	}
	switch e := t.byID[id]; {
	case e != nil:
		e.Value = row
	case t.newestFirst:
		t.byID[id] = t.order.PushFront(row)
	default:
		t.byID[id] = t.order.PushBack(row)
	}
}

func (t *table[T]) remove(id string) {
	if e := t.byID[id]; e != nil {
		t.order.Remove(e)
		delete(t.byID, id)
	}
}

// after yields the rows that follow marker, or all of them if marker is none of them.
func (t *table[T]) after(marker string) iter.Seq[T] {
	return func(yield func(T) bool) {
		if t == nil {
			return
		}
		e := t.order.Front()
		if at := t.byID[marker]; at != nil {
			e = at.Next()
		}
		for e != nil && yield(e.Value.(T)) {
			e = e.Next()
		}
	}
}

// all returns a copy of the rows, so the caller may change the table while it ranges.
func (t *table[T]) all() []T { return slices.Collect(t.after("")) }

// find returns the first row that matches.
func (t *table[T]) find(matches func(T) bool) (row T, ok bool) {
	for row := range t.after("") {
		if matches(row) {
			return row, true
		}
	}
	return row, false
}

// A pager cuts a listing into pages.
type pager[T any] struct {
	usual, most int // the size of a page that the client does not choose, and its cap; zero is no limit
	id          func(T) string
	keep        func(T) bool
}

// page returns the rows that r asks for, and the query string of the next page.
// As in OpenStack, every full page has a next one, which may be empty.
func (p pager[T]) page(r *request, t *table[T]) (rows []T, next string, err error) {
	limit, err := p.limit(r)
	if err != nil {
		return nil, "", err
	}
	marker := r.query.Get("marker")
	if marker != "" && !t.has(marker) {
		return nil, "", badRequest("marker [%s] not found", marker)
	}
	for row := range t.after(marker) {
		if !p.keep(row) {
			continue
		}
		if rows = append(rows, row); len(rows) == limit {
			query := maps.Clone(r.query)
			query.Set("marker", p.id(row))
			return rows, query.Encode(), nil
		}
	}
	return rows, "", nil
}

func (p pager[T]) limit(r *request) (int, error) {
	limit := p.usual
	if r.query.Has("limit") {
		asked, err := strconv.Atoi(r.query.Get("limit"))
		if err != nil || asked < 0 {
			return 0, badRequest("Limit must be an integer 0 or greater and not '%s'", r.query.Get("limit"))
		}
		limit = asked
	}
	for _, most := range []int{p.most, r.service.cloud.opts.PageSize} {
		if most > 0 && (limit == 0 || limit > most) {
			limit = most
		}
	}
	return limit, nil
}

// list answers with one page in the form that most services share: {key: [...], key_links: [...]}.
func (p pager[T]) list(r *request, t *table[T], key string, view func(*request, T) object) (any, error) {
	rows, next, err := p.page(r, t)
	if err != nil {
		return nil, err
	}
	reply := object{key: each(rows, func(row T) object { return view(r, row) })}
	if next != "" {
		reply[key+"_links"] = []object{link("next", r.origin()+r.raw.URL.Path+"?"+next)}
	}
	return reply, nil
}
