//go:build lab

package reference

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// These look at the cloud with none of Damper's code.
var (
	asUser  = sync.OnceValues(func() (*gophercloud.ProviderClient, error) { return logIn("lab") })
	asAdmin = sync.OnceValues(func() (*gophercloud.ProviderClient, error) { return logIn("lab-admin") })
)

type service func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)

func logIn(cloud string) (*gophercloud.ProviderClient, error) {
	auth, _, _, err := clouds.Parse(clouds.WithCloudName(cloud))
	if err != nil {
		return nil, err
	}
	auth.AllowReauth = true
	return config.NewProviderClient(context.Background(), auth)
}

func get(t *testing.T, as func() (*gophercloud.ProviderClient, error), open service, path string, target any) {
	t.Helper()
	provider, err := as()
	must(t, err)
	client, err := open(provider, gophercloud.EndpointOpts{})
	must(t, err)
	if client.Type == "compute" {
		client.Microversion = "2.3" // the first to show user data
	}
	response, err := client.Get(context.WithoutCancel(t.Context()), client.ServiceURL(path), target, nil)
	must(t, err)
	response.Body.Close()
}

// userData needs the admin: Nova shows it to nobody else.
func userData(t *testing.T, server string) []byte {
	var body struct {
		Server struct {
			UserData []byte `json:"OS-EXT-SRV-ATTR:user_data"`
		}
	}
	get(t, asAdmin, openstack.NewComputeV2, "servers/"+server, &body)
	return body.Server.UserData
}

// census counts, by collection, the project's objects that mention any of words.
func census(t *testing.T, words []string) map[string]int {
	counts := map[string]int{}
	for path, open := range map[string]service{
		"servers/detail": openstack.NewComputeV2, "volumes/detail": openstack.NewBlockStorageV3,
		"networks": openstack.NewNetworkV2, "subnets": openstack.NewNetworkV2, "ports": openstack.NewNetworkV2,
		"routers": openstack.NewNetworkV2, "floatingips": openstack.NewNetworkV2, "security-groups": openstack.NewNetworkV2,
	} {
		var body map[string][]json.RawMessage
		get(t, asUser, open, path, &body)
		collection := strings.ReplaceAll(strings.TrimSuffix(path, "/detail"), "-", "_")
		for _, object := range body[collection] {
			for _, word := range words {
				if strings.Contains(string(object), word) {
					counts[collection]++
					break
				}
			}
		}
	}
	return counts
}
