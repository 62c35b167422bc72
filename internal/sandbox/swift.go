package sandbox

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// swift keeps accounts, containers and objects in one store. The ID of each is its path, and _in that of its holder.
type swift struct {
	*service
	items *store
}

func addSwift(c *Cloud) {
	s := &swift{items: newStore(c, false), service: c.serve(&service{
		kind: "object-store", name: "swift", prefix: "/object-store", endpoint: "/v1/AUTH_{project}",
		explain: func(f *refusal) any {
			return fmt.Sprintf("<html><h1>%s</h1><p>%s</p></html>", http.StatusText(f.status), f.message)
		},
	})}
	const account, container, blob = " /v1/{account}", " /v1/{account}/{container}", " /v1/{account}/{container}/{object...}"
	for _, path := range []string{account, account + "/{$}", container} {
		s.route("GET"+path, http.StatusOK, s.existing(s.list))
		s.route("POST"+path, http.StatusNoContent, s.existing(s.annotate))
	}
	s.route("PUT"+container, http.StatusCreated, s.located(s.putContainer))
	s.route("PUT"+blob, http.StatusCreated, s.located(s.putObject))
	s.route("GET"+blob, http.StatusOK, s.existing(func(_ *request, item object) (any, error) { return item.str("_data"), nil }))
	s.route("DELETE"+container, http.StatusNoContent, s.existing(s.delete))
	s.route("DELETE"+blob, http.StatusNoContent, s.existing(s.delete))
}

// located passes on what the path names, whether or not that exists.
func (s *swift) located(h func(*request, object) (any, error)) handler {
	return func(r *request) (any, error) {
		if r.path("account") != "AUTH_"+r.project {
			return nil, forbidden("Access was denied to this resource.")
		}
		item := object{"id": r.path("account"), "_kind": "Account"}
		if s.items.get(item.id()) == nil {
			s.items.put(item)
		}
		for _, kind := range []string{"Container", "Object"} {
			if name := r.path(strings.ToLower(kind)); name != "" {
				item = object{"id": item.id() + "/" + name, "name": name, "_in": item.id(), "_kind": kind}
			}
		}
		return h(r, item)
	}
}

func (s *swift) existing(h func(*request, object) (any, error)) handler {
	return s.located(func(r *request, item object) (any, error) {
		if item = s.items.get(item.id()); item == nil {
			return nil, errNoRoute
		}
		return h(r, item)
	})
}

// annotate takes metadata and access lists from the headers. An empty value removes one, as does X-Remove.
func (s *swift) annotate(r *request, item object) (any, error) {
	headers, prefix := item.child("_headers").with(nil), "X-"+item.str("_kind")+"-"
	for name := range r.raw.Header {
		value := r.raw.Header.Get(name)
		if rest, removes := strings.CutPrefix(name, "X-Remove-"); removes {
			name, value = "X-"+rest, ""
		}
		switch key, ours := strings.CutPrefix(name, prefix); {
		case !ours || !strings.HasPrefix(key, "Meta-") && key != "Read" && key != "Write":
		case len(value) > 256 && strings.HasPrefix(key, "Meta-"):
			return nil, badRequest("Metadata value longer than 256: %s", key)
		case key == "Write" && strings.Contains(value, ".r:"):
			return nil, badRequest("Referrers not allowed in write ACL: '%s'", value)
		case value == "":
			delete(headers, name)
		case key == "Read" || key == "Write":
			headers[name] = strings.Join(without(each(strings.Split(value, ","), strings.TrimSpace), ""), ",")
		default:
			headers[name] = value
		}
	}
	s.items.put(item.with(object{"_headers": headers}))
	return nil, nil
}

func (s *swift) putContainer(r *request, container object) (any, error) {
	if name := container.str("name"); len(name) > 256 {
		return nil, badRequest("Container name length of %d longer than 256", len(name))
	}
	if old := s.items.get(container.id()); old != nil {
		container, r.status = old, http.StatusAccepted
	}
	return s.annotate(r, container)
}

func (s *swift) putObject(r *request, item object) (any, error) {
	if s.items.get(item.str("_in")) == nil {
		return nil, errNoRoute
	}
	hash := fmt.Sprintf("%x", md5.Sum(r.body))
	r.reply.Set("Etag", hash)
	s.items.put(item.with(object{"_data": string(r.body), "bytes": len(r.body), "hash": hash}))
	return nil, nil
}

func (s *swift) delete(_ *request, item object) (any, error) {
	if s.items.first("_in", item.id()) != nil {
		return nil, conflict("There was a conflict when trying to complete your request.")
	}
	s.items.remove(item.id())
	return nil, nil
}

// contents returns what an account or a container holds, by name.
func (s *swift) contents(holder object) []object {
	items := each(s.items.where("_in", holder.id()), func(item object) object {
		if item["_kind"] == "Container" {
			inside := s.items.where("_in", item.id())
			item = item.with(object{"count": len(inside), "bytes": sum(inside, "bytes")})
		}
		return item.shown().omit("id")
	})
	slices.SortFunc(items, func(a, b object) int { return strings.Compare(a.str("name"), b.str("name")) })
	return items
}

func (s *swift) list(r *request, holder object) (any, error) {
	items, prefix := s.contents(holder), "X-"+holder.str("_kind")+"-"
	for name := range holder.child("_headers") {
		r.reply.Set(name, holder.child("_headers").str(name))
	}
	objects := len(items)
	if holder["_kind"] == "Account" {
		objects = sum(items, "count")
		r.reply.Set(prefix+"Container-Count", strconv.Itoa(len(items)))
	}
	r.reply.Set(prefix+"Object-Count", strconv.Itoa(objects))
	r.reply.Set(prefix+"Bytes-Used", strconv.Itoa(sum(items, "bytes")))

	limit, err := pager[object]{most: 10_000}.limit(r)
	if err != nil {
		return nil, err
	}
	items = those(items, func(item object) bool {
		return item.str("name") > r.query.Get("marker") && strings.HasPrefix(item.str("name"), r.query.Get("prefix"))
	})
	items = items[:min(limit, len(items))]
	wantsJSON := r.query.Get("format") == "json" || strings.Contains(r.raw.Header.Get("Accept"), "application/json")
	switch {
	case r.raw.Method == http.MethodHead || len(items) == 0 && !wantsJSON:
		r.status = http.StatusNoContent
		return nil, nil
	case wantsJSON:
		return items, nil
	}
	return strings.Join(pluck(items, "name"), "\n") + "\n", nil
}
