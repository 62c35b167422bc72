//go:build lab

package sandbox_test

import (
	"os"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

func TestExchangesOnTheLab(t *testing.T) {
	if os.Getenv("LAB") == "" {
		t.Fatal(`the lab is not set up: run eval "$(test/lab/lab env)"`)
	}
	runScripts(t, 5*time.Minute, func(t *testing.T) map[string]*sandboxtest.Client {
		clients := map[string]*sandboxtest.Client{}
		for role, cloud := range map[string]string{"": "lab", "other": "lab-heat", "admin": "lab-admin"} {
			auth, _, _, err := clouds.Parse(clouds.WithCloudName(cloud))
			if err != nil {
				t.Fatal(err)
			}
			clients[role] = sandboxtest.NewClient(t, sandboxtest.Login{
				AuthURL: auth.IdentityEndpoint, User: auth.Username, Password: auth.Password, Project: auth.TenantName,
			})
		}
		return clients
	})
}
