package openstack

import (
	"crypto/tls"
	"os"
	"reflect"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// config is how to reach one cloud.
type config struct {
	origin   string // where it came from, for messages
	auth     gophercloud.AuthOptions
	endpoint gophercloud.EndpointOpts
	tls      *tls.Config
}

func (c config) equal(other config) bool {
	return reflect.DeepEqual(c.auth, other.auth) && reflect.DeepEqual(c.endpoint, other.endpoint)
}

func loadConfig(file, cloud string) (c config, err error) {
	if cloud == "" {
		c.origin, c.endpoint.Region = "the OS_* variables", os.Getenv("OS_REGION_NAME")
		c.auth, err = openstack.AuthOptionsFromEnv()
		return c, err
	}
	options := []clouds.ParseOption{clouds.WithCloudName(cloud)}
	if file != "" {
		options = append(options, clouds.WithLocations(file))
	}
	c.origin = "cloud " + cloud
	c.auth, c.endpoint, c.tls, err = clouds.Parse(options...)
	return c, err
}
