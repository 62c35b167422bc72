package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

type object = sandboxtest.Object

func idOf(reply object, key string) string { return reply[key].(object)["id"].(string) }

func bootBody(s *sandboxtest.Sandbox) string {
	return fmt.Sprintf(`{"server": {"name": "a", "flavorRef": %q, "imageRef": %q, "networks": [{"uuid": %q}]}}`,
		s.ID("compute/flavors", "m1.tiny"), s.ID("image/images", "cirros"), s.ID("network/networks", "private"))
}

func wantRefusal(t *testing.T, got sandboxtest.Reply, status int, words string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Text, words) {
		t.Errorf("got %d %s, want %d with %q", got.Status, got.Text, status, words)
	}
}

func TestEveryListingPages(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{PageSize: 2})
	subnet := s.ID("network/subnets", "private-subnet")
	for i := range 5 {
		s.Post("compute/servers", bootBody(s))
		s.Post("volume/volumes", `{"volume": {"size": 1}}`)
		s.Post("network/security-groups", `{"security_group": {}}`)
		s.Post("load-balancer/lbaas/loadbalancers", object{"loadbalancer": object{"vip_subnet_id": subnet}})
		s.Post("dns/zones", object{"name": fmt.Sprintf("z%d.example.", i), "email": "a@example.org"})
	}
	for target, want := range map[string]int{
		"compute/servers/detail": 5, "volume/volumes/detail": 5, "network/security-groups": 6,
		"load-balancer/lbaas/loadbalancers": 5, "dns/zones": 5, "image/images": 6,
	} {
		before, ids := s.Cloud.Requests(), map[any]bool{}
		for _, item := range s.List(target) {
			ids[item["id"]] = true
		}
		if pages := s.Cloud.Requests() - before; len(ids) != want || pages != want/2+1 {
			t.Errorf("%s: %d items on %d pages, want %d on %d", target, len(ids), pages, want, want/2+1)
		}
	}
}

func TestVersionDocumentsNeedNoTokenAndNoRedirect(t *testing.T) {
	cloud := sandbox.New(sandbox.Options{})
	for _, path := range []string{"/identity", "/identity/v3", "/image", "/network", "/compute/v2.1", "/volume/v3", "/dns", "/load-balancer"} {
		for _, path := range []string{path, path + "/"} {
			reply := httptest.NewRecorder()
			cloud.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
			if !strings.Contains(reply.Body.String(), `"version`) {
				t.Errorf("%s: %d %s", path, reply.Code, reply.Body)
			}
		}
	}
}

func TestWhatIsStillBuildingRefusesChanges(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{BuildTime: time.Hour})
	server := "compute/servers/" + idOf(s.Post("compute/servers", bootBody(s)), "server")
	volume := idOf(s.Post("volume/volumes", `{"volume": {"size": 1}}`), "volume")
	balancer := idOf(s.Post("load-balancer/lbaas/loadbalancers",
		object{"loadbalancer": object{"vip_subnet_id": s.ID("network/subnets", "private-subnet")}}), "loadbalancer")

	wantRefusal(t, s.Do(http.MethodGet, server, nil), http.StatusOK, `"BUILD"`)
	wantRefusal(t, s.Do(http.MethodPut, server+"/tags/a", nil), http.StatusConflict, "building")
	wantRefusal(t, s.Do(http.MethodPost, server+"/metadata", `{"metadata": {"a": "b"}}`), http.StatusConflict, "building")
	wantRefusal(t, s.Do(http.MethodPost, server+"/os-volume_attachments", object{"volumeAttachment": object{"volumeId": volume}}), http.StatusConflict, "building")
	wantRefusal(t, s.Do(http.MethodDelete, "volume/volumes/"+volume, nil), http.StatusBadRequest, "must be available")
	wantRefusal(t, s.Do(http.MethodPost, "load-balancer/lbaas/listeners",
		object{"listener": object{"loadbalancer_id": balancer, "protocol": "TCP", "protocol_port": 22}}), http.StatusConflict, "immutable")

	if left := s.List("load-balancer/lbaas/listeners"); len(left) > 0 || len(s.Get(server + "/tags")["tags"].([]any)) > 0 {
		t.Errorf("a refused request left a tag or a listener: %v", left)
	}
}

func TestEachServiceHasItsOwnStatusForQuota(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{})
	for _, c := range []struct {
		quota, limits, target, body string
		status                      int
	}{
		{"network/quotas/", `{"quota": {"router": 2}}`, "network/routers", `{"router": {}}`, http.StatusConflict},
		{"compute/os-quota-sets/", `{"quota_set": {"cores": 1}}`, "compute/servers", bootBody(s), http.StatusForbidden},
		{"volume/os-quota-sets/", `{"quota_set": {"gigabytes": 3}}`, "volume/volumes", `{"volume": {"size": 2}}`, http.StatusRequestEntityTooLarge},
	} {
		wantRefusal(t, s.Do(http.MethodPut, c.quota+s.ProjectID(), c.limits), http.StatusForbidden, "")
		s.Admin.Put(c.quota+s.ProjectID(), c.limits)
		s.Post(c.target, c.body)
		wantRefusal(t, s.Do(http.MethodPost, c.target, c.body), c.status, "uota")
	}
}

func TestWritesCountsNeitherReadsNorLogins(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{})
	s.Get("network/networks")
	s.Cloud.ExpireTokens()
	before := s.Cloud.Requests()
	s.Get("network/networks")
	if got := s.Cloud.Requests() - before; got != 3 || s.Cloud.Writes() != 0 {
		t.Errorf("%d requests and %d writes, want a refusal, a login and a read", got, s.Cloud.Writes())
	}
	s.Do(http.MethodDelete, "network/networks/none", nil)
	if s.Cloud.Writes() != 1 {
		t.Errorf("%d writes, want the refused one", s.Cloud.Writes())
	}
}

func TestADroppedReplyStillTakesEffect(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{})
	token := s.Do(http.MethodPost, "identity/auth/tokens", login).Header.Get("X-Subject-Token")
	s.Cloud.Intercept(sandboxtest.DropReply)
	request, _ := http.NewRequest(http.MethodPost, s.URL+"/network/v2.0/networks", strings.NewReader(`{"network": {"name": "lost"}}`))
	request.Header.Set("X-Auth-Token", token)
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
		t.Fatalf("got a reply: %s", response.Status)
	}
	s.Cloud.Intercept(nil)
	s.ID("network/networks", "lost")
}

const login = `{"auth": {"scope": {"project": {"name": "demo", "domain": {"id": "default"}}}, "identity": {"methods": ["password"],
	"password": {"user": {"name": "demo", "password": "sandbox", "domain": {"id": "default"}}}}}}`

func TestConcurrentPortsGetDistinctAddresses(t *testing.T) {
	s := sandboxtest.Start(t, sandbox.Options{})
	token := s.Do(http.MethodPost, "identity/auth/tokens", login).Header.Get("X-Subject-Token")
	body := fmt.Sprintf(`{"port": {"name": "a", "network_id": %q}}`, s.ID("network/networks", "private"))
	var all sync.WaitGroup
	for range 300 {
		all.Go(func() {
			request := httptest.NewRequest(http.MethodPost, "/network/v2.0/ports", strings.NewReader(body))
			request.Header.Set("X-Auth-Token", token)
			s.Cloud.ServeHTTP(httptest.NewRecorder(), request)
		})
	}
	all.Wait()
	addresses := map[string]bool{}
	for _, port := range s.List("network/ports?name=a") {
		addresses[fmt.Sprint(port["fixed_ips"])] = true
	}
	if len(addresses) != 300 {
		t.Errorf("%d addresses, want 300", len(addresses))
	}
}
