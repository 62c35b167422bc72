package openstack

import (
	"net/http"
	"slices"
	"testing"
)

// hasHeaders checks the container's headers, given as name, value, name, value...
func hasHeaders(want ...string) action {
	return func(c *conformance) {
		c.Helper()
		header := c.client.Do(http.MethodGet, c.expand("object-store/$files"), nil).Header
		for pair := range slices.Chunk(want, 2) {
			if got := header.Get(pair[0]); got != pair[1] {
				c.Errorf("%s is %q, want %q", pair[0], got, pair[1])
			}
		}
	}
}

func putObject(name string) action {
	return func(c *conformance) { c.client.Put(c.expand("object-store/$files/")+name, "content") }
}

func swiftCases() []conformanceCase {
	return []conformanceCase{{
		name: "container", kinds: []string{"OS::Swift::Container"},
		template: `
resources:
  files:
    type: OS::Swift::Container
    properties:
      name: $unique
      X-Container-Read: ".referrer: *.example.org , .rlistings"
      X-Container-Meta: {Web-Index: index.html, Max_Age: 60}
      PurgeOnDelete: true
outputs:
  index: {value: {get_attr: [files, HeadContainer, x-container-meta-web-index]}}
  mark: {value: {get_attr: [files, HeadContainer, x-container-meta-damper-mark]}}
  objects: {value: {get_attr: [files, ObjectCount]}}`,
		check: all(hasHeaders(readACL, ".r:.example.org,.rlistings"), outputs(`{index: index.html, mark: null, objects: 0}`)),
		steps: []step{{
			name:  "update",
			edit:  []string{`X-Container-Read: ".referrer: *.example.org , .rlistings"`, `X-Container-Write: "a:b"`, "Web-Index: index.html", "Owner: ops"},
			plan:  []string{"update files: X-Container-Read, X-Container-Write, X-Container-Meta"},
			check: hasHeaders(readACL, "", writeACL, "a:b", "X-Container-Meta-Web-Index", "", "X-Container-Meta-Owner", "ops"),
		}, {
			name: "opened to everyone",
			tamper: func(c *conformance) {
				c.client.Do(http.MethodPost, c.expand("object-store/$files"), nil, readACL, ".r:*", "X-Container-Meta-Extra", "x")
			},
			plan:  []string{"update files: X-Container-Read, X-Container-Meta (drift)"},
			check: hasHeaders(readACL, "", "X-Container-Meta-Extra", ""),
		}, {
			name:   "its objects go with it",
			tamper: all(putObject("a"), putObject("b/c%20d"), putObject("e%3F"), putObject("f")),
			edit:   []string{"name: $unique", "name: $unique-new"},
			plan:   []string{"replace files: name"},
			check: func(c *conformance) {
				if status := c.client.Do(http.MethodGet, "object-store/"+c.unique, nil).Status; status != http.StatusNotFound {
					c.Errorf("the old container answers %d", status)
				}
			},
		}},
	}}
}

func TestAContainerWithObjectsIsKept(t *testing.T) {
	c := newConformance(t, sandboxCloud(t, false))
	c.converge(`resources: {files: {type: OS::Swift::Container, properties: {name: files, X-Account-Meta: {Owner: ops}}}}`)
	if owner := c.client.Do(http.MethodGet, "object-store/", nil).Header.Get("X-Account-Meta-Owner"); owner != "ops" {
		t.Errorf("the account's owner is %q", owner)
	}
	putObject("precious")(c)
	wantError(t, c.stack.Try(c.source(`resources: {}`)), "the container holds objects")
	c.client.Delete("object-store/files/precious")
}
