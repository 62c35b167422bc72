package forge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/forgetest"
	"gopkg.in/yaml.v3"
)

// TestPublishedDescriptions holds every request of the clients, and every reply of the fakes, against the
// forges' own OpenAPI documents. Each variable is a list of files, separated as in $PATH.
func TestPublishedDescriptions(t *testing.T) {
	for _, c := range []struct {
		kind           forge.Kind
		variable, root string
		// omitted matches the paths that some editions of the description leave out.
		omitted string
	}{
		{forge.GitHub, "DAMPER_GITHUB_OPENAPI", "/api/v3", `^$`},
		{forge.GitLab, "DAMPER_GITLAB_OPENAPI", "/gitlab", `/user$|/notes`},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			files := filepath.SplitList(os.Getenv(c.variable))
			if len(files) == 0 {
				t.Skipf("$%s names no description", c.variable)
			}
			for _, file := range files {
				d, f, met := readDescription(t, file), forgetest.Start(t, c.kind), map[string]bool{}
				f.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					sent, got := replay(w, r, next)
					path := strings.TrimPrefix(r.URL.EscapedPath(), c.root)
					name, faults := d.check(r, path, sent, got)
					if name == "" && regexp.MustCompile(c.omitted).MatchString(path) {
						name, faults = r.Method+" "+path+" is not described", nil
					}
					for _, fault := range faults {
						t.Errorf("%s: %s %s: %s", filepath.Base(file), r.Method, path, fault)
					}
					met[name] = true
				}
				useEverything(t, f)
				t.Logf("%s:\n%s", file, strings.Join(slices.Sorted(maps.Keys(met)), "\n"))
			}
		})
	}
}

func useEverything(t *testing.T, f *forgetest.Forge) {
	f.Pulls = []forgetest.Pull{{Number: 1, Head: "a", Target: "main", Fork: true}, {Number: 2, Head: "b", Target: "main", Merge: "c"}}
	f.Comments = []forgetest.Comment{{ID: 1, Pull: 1, Author: f.User, Body: marker + "a"}, {ID: 2, Pull: 1, Author: f.User, Body: marker + "b"}}
	client := connect(t, f.Options())
	_, err := client.Open(t.Context(), "main")
	must(t, err)
	_, err = client.MergedBy(t.Context(), "c", "main")
	must(t, err)
	must(t, client.Comment(t.Context(), 1, "edited"))
	must(t, client.Comment(t.Context(), 2, "new"))
	for _, state := range []forge.State{forge.Running, forge.Waiting, forge.Failure, forge.Success} {
		must(t, client.SetStatus(t.Context(), forge.Commit{ID: "c", Ref: "main"}, "apply", forge.Status{State: state, Description: "text", URL: "https://ci.example.org"}))
	}
}

// replay serves a request, and returns the bodies that went each way.
func replay(w http.ResponseWriter, r *http.Request, next http.Handler) ([]byte, *httptest.ResponseRecorder) {
	sent, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(sent))
	r.Header.Del("If-None-Match")
	got := httptest.NewRecorder()
	next.ServeHTTP(got, r)
	maps.Copy(w.Header(), got.Header())
	w.WriteHeader(got.Code)
	_, _ = w.Write(got.Body.Bytes())
	return sent, got
}

// description is an OpenAPI document of version 2 or 3. It is read more strictly than a validator would:
// a property that it does not name is a fault, since that is what a misspelling looks like.
type description map[string]any

func readDescription(t *testing.T, file string) description {
	data, err := os.ReadFile(file)
	must(t, err)
	parse := yaml.Unmarshal
	if filepath.Ext(file) == ".json" {
		parse = json.Unmarshal
	}
	var document map[string]any
	must(t, parse(data, &document))
	return document
}

// at walks from node by keys, through references. It returns nil where there is nothing.
func (d description) at(node any, keys ...string) map[string]any {
	found, _ := node.(map[string]any)
	if ref, ok := found["$ref"].(string); ok {
		found = d.at(map[string]any(d), strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return found
	}
	return d.at(found[keys[0]], keys[1:]...)
}

func items(node any) []any {
	list, _ := node.([]any)
	return list
}

var placeholder = regexp.MustCompile(`\\\{\w+\\\}`)

func (d description) operation(method, path string) (name string, found map[string]any) {
	for template, item := range d.at(d["paths"]) {
		if operation := d.at(item, strings.ToLower(method)); operation != nil && strings.Count(template, "/") == strings.Count(path, "/") {
			pattern := "^" + placeholder.ReplaceAllString(regexp.QuoteMeta(template), "[^/]+") + "$"
			if regexp.MustCompile(pattern).MatchString(path) && (found == nil || strings.Count(template, "{") < strings.Count(name, "{")) {
				name, found = method+" "+template, operation
			}
		}
	}
	return name, found
}

// schemaOf finds the schema of a parameter, a body or a reply, in either version.
func (d description) schemaOf(node any) map[string]any {
	for _, keys := range [][]string{{"content", "application/json", "schema"}, {"schema"}} {
		if schema := d.at(node, keys...); schema != nil {
			return schema
		}
	}
	return d.at(node)
}

func (d description) check(r *http.Request, path string, sent []byte, got *httptest.ResponseRecorder) (name string, faults []string) {
	name, operation := d.operation(r.Method, path)
	if operation == nil {
		return "", []string{"there is no such operation"}
	}
	query, body := r.URL.Query(), d.schemaOf(operation["requestBody"])
	for _, each := range items(operation["parameters"]) {
		parameter := d.at(each)
		switch key := fmt.Sprint(parameter["name"]); {
		case parameter["in"] == "body":
			body = d.schemaOf(parameter)
		case parameter["in"] != "query":
		case query.Has(key):
			var given any = query.Get(key)
			if n, err := strconv.Atoi(query.Get(key)); err == nil {
				given = float64(n)
			}
			faults = append(faults, d.faults(key, given, d.schemaOf(parameter))...)
			query.Del(key)
		case parameter["required"] == true:
			faults = append(faults, "it needs "+key)
		}
	}
	if len(query) > 0 {
		faults = append(faults, "it takes no "+query.Encode())
	}

	var request map[string]any
	if json.Unmarshal(sent, &request) == nil {
		faults = append(faults, d.faults("request", request, body)...)
	}
	for _, key := range items(body["required"]) {
		if request[fmt.Sprint(key)] == nil {
			faults = append(faults, fmt.Sprint("the request needs ", key))
		}
	}
	var reply any
	if described := d.at(operation, "responses", strconv.Itoa(got.Code)); described == nil {
		faults = append(faults, fmt.Sprint("it never answers ", got.Code))
	} else if json.Unmarshal(got.Body.Bytes(), &reply) == nil {
		faults = append(faults, d.faults("reply", reply, d.schemaOf(described))...)
	}
	return name, faults
}

func (d description) faults(where string, given any, schema map[string]any) (faults []string) {
	if choices := slices.Concat(items(schema["oneOf"]), items(schema["anyOf"]), items(schema["allOf"])); len(choices) > 0 {
		for _, choice := range choices {
			if faults = d.faults(where, given, d.at(choice)); faults == nil {
				break
			}
		}
		return faults
	}
	fits := len(items(schema["enum"])) == 0 || slices.Contains(items(schema["enum"]), given)
	switch given := given.(type) {
	case nil:
		fits = schema["nullable"] == true
	case string:
		fits = fits && schema["type"] == "string"
	case float64: // GitLab calls each field that has no documentation a string
		fits = schema["type"] == "integer" || len(schema) == 1 && schema["type"] == "string" && strings.HasPrefix(where, "reply")
	case []any:
		if schema["type"] == "array" { // and describes some lists by one item
			schema = d.at(schema, "items")
		}
		for _, item := range given {
			faults = append(faults, d.faults(where+"[]", item, schema)...)
		}
	case map[string]any:
		for key, item := range given {
			faults = append(faults, d.faults(where+"."+key, item, d.at(schema, "properties", key))...)
		}
	}
	if !fits || schema == nil {
		faults = append(faults, fmt.Sprintf("%s cannot be %v", where, given))
	}
	return faults
}
