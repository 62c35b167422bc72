// Package forgetest serves a small GitHub or GitLab, with one repository, for the length of a test.
package forgetest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/damperhq/damper/internal/forge"
)

// Token is the only one that a Forge takes.
const Token = "CANARY-forge-token"

// Forge holds its lock during each request. Tests take it too, while a client is at work.
type Forge struct {
	sync.Mutex
	URL      string
	Place    forge.Place
	User     string // whose the token is; GitHub will not tell of one that ends in [bot]
	Pulls    []Pull
	Comments []Comment
	Statuses []Status
	// Writes counts the requests that are not GET, and Unchanged the replies of 304.
	Writes, Unchanged int
	// Intercept, if set, stands in front of the API.
	Intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)

	lastID int
}

// Pull is a pull request, which is open until it has a Merge commit.
type Pull struct {
	Number              int
	Head, Target, Merge string
	Fork                bool
}

// Comment is one on a pull request.
type Comment struct {
	ID, Pull     int
	Author, Body string
}

// Status is one of a commit. Ref is GitLab's alone.
type Status struct {
	ID                                         int
	Commit, Ref, Name, State, Description, URL string
}

type object = map[string]any

// Start serves a forge on loopback. GitHub's is laid out as Enterprise Server is, and GitLab's has a nested group under a sub-path.
func Start(t testing.TB, kind forge.Kind) *Forge {
	f, routes := &Forge{User: "damper-bot", lastID: 1000}, http.NewServeMux()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.Lock()
		defer f.Unlock()
		if r.Method != http.MethodGet {
			f.Writes++
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			fail(w, http.StatusUnauthorized, "Bad credentials: "+r.Header.Get("Authorization"))
		case f.Intercept != nil:
			f.Intercept(w, r, routes)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	if f.URL = server.URL; kind == forge.GitLab {
		f.Place = forge.Place{Kind: kind, API: f.URL + "/gitlab/api/v4", Repository: "ops/hpc/cloud"}
		f.serveGitLab(routes)
	} else {
		f.Place = forge.Place{Kind: kind, API: f.URL + "/api/v3", Repository: "ops/cloud"}
		f.serveGitHub(routes)
	}
	return f
}

// Options are those of a client with the right token.
func (f *Forge) Options() forge.Options {
	return forge.Options{Place: f.Place, Token: func() (string, error) { return Token, nil }}
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}

func fail(w http.ResponseWriter, status int, message string) {
	answer(w, status, object{"message": message})
}

func fields(r *http.Request) (body map[string]string) {
	_ = json.NewDecoder(r.Body).Decode(&body) // the test sees what is missing
	return body
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// page answers with one page of the items that show gives a form to.
func page[T any](f *Forge, w http.ResponseWriter, r *http.Request, items []T, show func(T) object) {
	shown := []object{}
	for _, item := range items {
		if form := show(item); form != nil {
			shown = append(shown, form)
		}
	}
	size, n := min(cmp.Or(number(r.FormValue("per_page")), 20), 100), max(number(r.FormValue("page")), 1)
	part := shown[min((n-1)*size, len(shown)):min(n*size, len(shown))]
	etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(fmt.Append(nil, part)))
	if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
		f.Unchanged++
		w.WriteHeader(http.StatusNotModified)
		return
	}
	if n*size < len(shown) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, f.URL, r.URL.EscapedPath(), n+1))
	}
	answer(w, http.StatusOK, part)
}

// serveComments registers the routes that differ between forges only in their names.
func (f *Forge) serveComments(routes *http.ServeMux, all, edit, one string, limit int, show func(Comment) object) {
	routes.HandleFunc("GET "+all, func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, slices.DeleteFunc(slices.Clone(f.Comments), func(c Comment) bool { return c.Pull != number(r.PathValue("pull")) }), show)
	})
	store := func(w http.ResponseWriter, r *http.Request, status int, c *Comment) {
		c.Body = strings.TrimSpace(fields(r)["body"])
		if len(c.Body) > limit {
			fail(w, http.StatusUnprocessableEntity, "Body is too long")
		} else {
			answer(w, status, show(*c))
		}
	}
	routes.HandleFunc("POST "+all, func(w http.ResponseWriter, r *http.Request) {
		f.lastID++
		f.Comments = append(f.Comments, Comment{ID: f.lastID, Pull: number(r.PathValue("pull")), Author: f.User})
		store(w, r, http.StatusCreated, &f.Comments[len(f.Comments)-1])
	})
	change := func(w http.ResponseWriter, r *http.Request) {
		switch i := slices.IndexFunc(f.Comments, func(c Comment) bool { return c.ID == number(r.PathValue("comment")) }); {
		case i < 0:
			fail(w, http.StatusNotFound, "Not Found")
		case r.Method == http.MethodDelete:
			f.Comments = slices.Delete(f.Comments, i, i+1)
			w.WriteHeader(http.StatusNoContent)
		default:
			store(w, r, http.StatusOK, &f.Comments[i])
		}
	}
	routes.HandleFunc(edit+" "+one, change)
	routes.HandleFunc("DELETE "+one, change)
}
