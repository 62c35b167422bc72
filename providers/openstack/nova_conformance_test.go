package openstack

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

func computeCases() []conformanceCase {
	return slices.Concat(serverCases(), serverNetworkCases(), serverDiskCases(), novaCases(), cinderCases(), octaviaCases(), designateCases(), swiftCases())
}

// eventually waits for what was begun by hand, until the target holds all that the YAML does.
func eventually(target, want string) action {
	return func(c *conformance) {
		c.Helper()
		c.await(target+" to show "+want, func() bool {
			var got value.Value
			_ = json.Unmarshal([]byte(c.client.Do(http.MethodGet, c.expand(target), nil).Text), &got) // a refusal is null
			return includes(got, parseYAML(c.T, c.expand(want)))
		})
	}
}

// deletedByHand deletes the target, and waits until it is gone.
func deletedByHand(target string) action {
	return func(c *conformance) {
		c.Helper()
		c.byHand(http.MethodDelete, target, "")
		c.await(target+" to go", func() bool { return c.client.Do(http.MethodGet, c.expand(target), nil).Status == http.StatusNotFound })
	}
}

func (c *conformance) await(what string, done func() bool) {
	c.Helper()
	if err := await(c.Context(), what, func() (bool, error) { return done(), nil }); err != nil {
		c.Fatal(err)
	}
}

// idOf returns the ID of something that the cloud was seeded with.
func (c *conformance) idOf(in collection, name string) string {
	c.Helper()
	id, err := c.session.lookup(c.Context(), in, name)
	if err != nil {
		c.Fatal(err)
	}
	return id
}

// withID fills in $id, from a name in a collection, before the action is made.
func withID(in collection, name string, act func(string, string) action, target, yaml string) action {
	return func(c *conformance) { act(target, strings.ReplaceAll(yaml, "$id", c.idOf(in, name)))(c) }
}

func postByHand(target, body string) action { return byHand(http.MethodPost, target, body) }
