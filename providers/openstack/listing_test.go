package openstack

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func (c *testCloud) makeNetwork(t *testing.T, name string) string {
	t.Helper()
	made, err := c.session.create(t.Context(), networks, value.Null.With("name", value.String(name)))
	if err != nil {
		t.Fatal(err)
	}
	return networks.idOf(made)
}

func TestReadersShareOneListing(t *testing.T) {
	cloud := sandboxCloud(t, false)
	var ids []string
	for i := range 19 { // with the sandbox's own, seven pages
		ids = append(ids, cloud.makeNetwork(t, fmt.Sprint(i)))
	}
	before, fresh := cloud.wire.reads.Load(), providers.Freshness{ListedSince: time.Now()}
	var readers sync.WaitGroup
	for i, id := range ids {
		readers.Go(func() {
			if got, err := cloud.session.read(t.Context(), networks, id, fresh); err != nil || got.Get("name").Text() != fmt.Sprint(i) {
				t.Errorf("network %d: got %s, %v", i, got, err)
			}
		})
	}
	readers.Wait()
	if requests := cloud.wire.reads.Load() - before; requests != 7 {
		t.Errorf("made %d requests, want one for each page", requests)
	}
}

func TestAFewObjectsOfALongListingAreReadDirectly(t *testing.T) {
	cloud := sandboxCloud(t, false)
	var id string
	for i := range 3 * directCost { // with the sandbox's own, 21 pages
		id = cloud.makeNetwork(t, fmt.Sprint(i))
	}
	var requests []int64
	for _, batch := range []int{1, 1, 1, 1, 1, 4} {
		before := cloud.wire.reads.Load()
		if _, err := cloud.session.read(t.Context(), networks, id, providers.Freshness{ListedSince: time.Now(), Batch: batch}); err != nil {
			t.Fatal(err)
		}
		requests = append(requests, cloud.wire.reads.Load()-before)
	}
	if got := fmt.Sprint(requests); got != "[21 1 1 1 21 21]" {
		t.Errorf("made %s requests; want a listing at first, and whenever direct ones would have cost as much", got)
	}
}

func TestAListingIsNeverOlderThanOurWrites(t *testing.T) {
	cloud := sandboxCloud(t, false)
	s, ctx := cloud.session, t.Context()
	renamed, deleted := cloud.makeNetwork(t, "old"), cloud.makeNetwork(t, "doomed")
	fresh := providers.Freshness{ListedSince: time.Now()}
	if _, err := s.readAll(ctx, networks, fresh); err != nil {
		t.Fatal(err)
	}
	added := cloud.makeNetwork(t, "added")
	if err := errors.Join(s.update(ctx, networks, renamed, parseYAML(t, "name: new")), s.remove(ctx, networks, deleted)); err != nil {
		t.Fatal(err)
	}

	for id, want := range map[string]string{renamed: "new", added: "added", deleted: ""} {
		got, err := s.read(ctx, networks, id, fresh)
		if got.Get("name").Text() != want || errors.Is(err, providers.ErrGone) != (want == "") {
			t.Errorf("got %s, %v; want the name %q", got, err, want)
		}
	}
	if all, err := s.readAll(ctx, networks, fresh); err != nil || !strings.Contains(value.List(all...).String(), added) {
		t.Errorf("got %v, %v; want the new network among them", all, err)
	}
}

func TestABadListingIsNeverAbsence(t *testing.T) {
	cloud := sandboxCloud(t, false)
	id := cloud.makeNetwork(t, "there")
	for _, answer := range []struct {
		status int
		body   string
		err    string
	}{
		{http.StatusNotFound, `{"NeutronError": {"type": "NetworkNotFound", "message": "The marker is gone"}}`, "The marker is gone"},
		{http.StatusOK, `{}`, "no list of networks"},
		{http.StatusOK, `{"networks": [{}], "networks_links": [{"rel": "next", "href": "?marker=a"}]}`, "circle"},
		{http.StatusOK, `{"networks": []}`, ""},
	} {
		cloud.failFirst(100, "/networks", answer.status, answer.body)
		_, err := cloud.session.read(t.Context(), networks, id, providers.Freshness{ListedSince: time.Now()})
		if errors.Is(err, providers.ErrGone) || answer.err == "" && err != nil {
			t.Errorf("%s: got %v", answer.body, err)
		} else if answer.err != "" {
			wantError(t, err, answer.err)
		}
	}
}

func TestLookup(t *testing.T) {
	cloud := sandboxCloud(t, false)
	private := cloud.client.ID("network/networks", "private")
	cloud.makeNetwork(t, "twin")
	cloud.makeNetwork(t, "twin")
	other := cloud.sandbox.Other.ProjectID()
	for _, test := range []struct {
		in              providers.Collection
		name, want, err string
	}{
		{in: "neutron.network", name: "private", want: private},
		{in: "nova.network", name: private, want: private},
		{in: "nova.keypair", name: "lab", want: "lab"},
		{in: "nova.flavor", name: "m1.large", want: cloud.client.ID("compute/flavors", "m1.large")},
		{in: "glance.image", name: "centos-7", want: cloud.client.ID("image/images", "centos-7")},
		{in: providers.Projects, want: cloud.client.ProjectID()},
		{in: providers.Projects, name: other, want: other},
		{in: "glance.image", name: "centos7", err: `the cloud has no image "centos7"; did you mean "centos-7"?`},
		{in: "neutron.port", name: "", err: `the cloud has no port ""`},
		{in: "neutron.network", name: "twin", err: `the network name "twin" is used 2 times`},
	} {
		got, err := cloud.session.Lookup(t.Context(), test.in, test.name)
		if test.err != "" {
			wantError(t, err, test.err)
		}
		if got != test.want || errors.Is(err, providers.ErrGone) != strings.Contains(test.err, "has no") {
			t.Errorf("%s %q: got %q, %v; want %q", test.in, test.name, got, err, test.want)
		}
	}

	cloud.client.Post("network/networks", `{"network": {"name": "late"}}`)
	if _, err := cloud.session.Lookup(t.Context(), networks.name, "late"); err != nil {
		t.Errorf("a name that is newer than the last listing: %v", err)
	}
}

func TestAnAdministratorFindsItsOwnDefaultGroup(t *testing.T) {
	cloud := sandboxCloud(t, true)
	cloud.sandbox.List("network/security-groups") // which makes the project's default group
	want := cloud.client.ID("network/security-groups?project_id="+cloud.client.ProjectID(), "default")
	if got, err := cloud.session.Lookup(t.Context(), securityGroups.name, "default"); got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
