package openstack

import (
	"net/http"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestALastingErrorKeepsItsFirstRequestID(t *testing.T) {
	cloud := sandboxCloud(t, false)
	var ids []string
	cloud.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if r.Method == http.MethodPost {
			ids = append(ids, w.Header().Get("X-Openstack-Request-Id"))
		}
	})
	create := func(key string) error {
		_, err := cloud.session.create(t.Context(), networks, value.Null.With(key, value.Int(1)))
		return err
	}
	first, again, another := create("colour"), create("colour"), create("shape")
	wantError(t, first, "'colour' (HTTP 400, "+ids[0]+")")
	wantError(t, another, "'shape' (HTTP 400, "+ids[2]+")")
	if !strings.HasPrefix(ids[1], "req-") || ids[0] == ids[1] || again.Error() != first.Error() {
		t.Errorf("the requests %q gave %q, and then %q", ids[:2], first, again)
	}
}
