package sandboxtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// A Login names a user and a project of the default domain.
type Login struct {
	AuthURL, User, Password, Project string

	Network http.RoundTripper // nil is the real one
}

// A Client makes raw calls to any OpenStack, behind the back of the code under test. It is for the
// test's own goroutine.
//
// A target is a service, then the path below its versioned root: "network/ports?name=a",
// "compute/servers/detail", "volume/volumes", "image/images", "load-balancer/lbaas/pools", "dns/zones",
// "object-store/a-container". A full URL works too.
// A body is nil, a string that is sent as it is, or a value that is sent as JSON.
type Client struct {
	t     testing.TB
	login Login

	token, user, project string
	roots                map[string]string
}

// Object is a JSON object.
type Object = map[string]any

// A Reply is any answer, refusals included.
type Reply struct {
	Status int
	Header http.Header
	Text   string
	JSON   Object // nil unless the body is a JSON object
}

// NewClient returns a client that logs in when it has to.
func NewClient(t testing.TB, login Login) *Client { return &Client{t: t, login: login} }

// ProjectID returns the ID of the client's project.
func (c *Client) ProjectID() string { c.connect(); return c.project }

// UserID returns the ID of the client's user.
func (c *Client) UserID() string { c.connect(); return c.user }

// Get returns the body of the reply. Like Post, Put, Delete and List, it fails the test on a refusal.
func (c *Client) Get(target string) Object { c.t.Helper(); return c.must(http.MethodGet, target, nil) }

// Post returns the body of the reply.
func (c *Client) Post(target string, body any) Object {
	c.t.Helper()
	return c.must(http.MethodPost, target, body)
}

// Put returns the body of the reply.
func (c *Client) Put(target string, body any) Object {
	c.t.Helper()
	return c.must(http.MethodPut, target, body)
}

// Delete deletes the target.
func (c *Client) Delete(target string) { c.t.Helper(); c.must(http.MethodDelete, target, nil) }

// List returns the items on all pages of a listing.
func (c *Client) List(target string) []Object {
	c.t.Helper()
	var all []Object
	for target != "" {
		page := c.Get(target)
		target = ""
		if next, ok := page["next"].(string); ok {
			target = "image" + strings.TrimPrefix(next, "/v2")
		} else if links, ok := page["links"].(Object); ok {
			target, _ = links["next"].(string)
		}
		for key, value := range page {
			items, _ := value.([]any)
			for _, item := range items {
				switch item, _ := item.(Object); {
				case !strings.HasSuffix(key, "_links"):
					all = append(all, item)
				case item["rel"] == "next":
					target = fmt.Sprint(item["href"])
				}
			}
		}
	}
	return all
}

// ID returns the ID of the one item of a listing that has the given name.
func (c *Client) ID(target, name string) string {
	c.t.Helper()
	var ids []string
	for _, item := range c.List(target) {
		if item["name"] == name {
			ids = append(ids, fmt.Sprint(item["id"]))
		}
	}
	if len(ids) != 1 {
		c.t.Fatalf("%s has %d items named %q, want 1", target, len(ids), name)
	}
	return ids[0]
}

func (c *Client) must(method, target string, body any) Object {
	c.t.Helper()
	reply := c.Do(method, target, body)
	if reply.Status >= http.StatusBadRequest {
		c.t.Fatalf("%s %s: %d %s", method, target, reply.Status, reply.Text)
	}
	return reply.JSON
}

// Do sends one request, with headers given as name, value, name, value...
// Unless they choose a microversion, it asks for Nova's 2.93 or Cinder's 3.70.
func (c *Client) Do(method, target string, body any, headers ...string) Reply {
	c.t.Helper()
	c.connect()
	address, version := c.resolve(target)
	send := func() Reply {
		return c.send(method, address, body, append([]string{"X-Auth-Token", c.token, "OpenStack-API-Version", version}, headers...))
	}
	reply := send()
	if reply.Status == http.StatusUnauthorized {
		c.token = ""
		c.connect()
		reply = send()
	}
	return reply
}

func (c *Client) resolve(target string) (address, version string) {
	address = target
	if service, path, _ := strings.Cut(target, "/"); c.roots[service] != "" {
		address = c.roots[service] + "/" + path
	}
	switch {
	case strings.HasPrefix(address, c.roots["compute"]):
		version = "compute 2.93"
	case strings.HasPrefix(address, c.roots["volume"]):
		version = "volume 3.70"
	}
	return address, version
}

func (c *Client) connect() {
	c.t.Helper()
	if c.token != "" {
		return
	}
	domain := Object{"id": "default"}
	user := Object{"name": c.login.User, "password": c.login.Password, "domain": domain}
	reply := c.send(http.MethodPost, c.login.AuthURL+"/auth/tokens", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": Object{"user": user}},
		"scope":    Object{"project": Object{"name": c.login.Project, "domain": domain}},
	}}, nil)
	var body struct {
		Token struct {
			User, Project struct{ ID string }
			Catalog       []struct {
				Type      string
				Endpoints []struct{ URL string }
			}
		}
	}
	if err := json.Unmarshal([]byte(reply.Text), &body); err != nil || reply.Status != http.StatusCreated {
		c.t.Fatalf("log in as %s: %d %s", c.login.User, reply.Status, reply.Text)
	}
	c.token, c.user, c.project = reply.Header.Get("X-Subject-Token"), body.Token.User.ID, body.Token.Project.ID

	aliases := map[string]string{"volumev3": "volume"}
	versions := map[string]string{"network": "v2.0", "image": "v2", "load-balancer": "v2", "dns": "v2"}
	c.roots = map[string]string{}
	for _, s := range body.Token.Catalog {
		root, _ := url.JoinPath(s.Endpoints[0].URL, versions[s.Type])
		c.roots[cmp.Or(aliases[s.Type], s.Type)] = root
	}
	c.roots["identity"] = c.login.AuthURL
}

func (c *Client) send(method, address string, body any, headers []string) Reply {
	c.t.Helper()
	check := func(err error) {
		c.t.Helper()
		if err != nil {
			c.t.Fatalf("%s %s: %v", method, address, err)
		}
	}
	var payload []byte
	var err error
	if text, ok := body.(string); ok {
		payload = []byte(text)
	} else if body != nil {
		payload, err = json.Marshal(body)
		check(err)
	}
	request, err := http.NewRequest(method, address, bytes.NewReader(payload))
	check(err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i+1 < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	response, err := (&http.Client{Transport: c.login.Network}).Do(request)
	check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(err)
	reply := Reply{Status: response.StatusCode, Header: response.Header, Text: string(text)}
	_ = json.Unmarshal(text, &reply.JSON) // Some replies are empty, or plain text.
	return reply
}
