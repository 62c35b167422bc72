package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/sync/singleflight"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/fence"
	"github.com/damperhq/damper/providers"
)

const (
	requestTimeout = 2 * time.Minute
	loginTimeout   = 30 * time.Second
	// idleTimeout is below Apache's five seconds. A POST sent on a connection that the server
	// is closing has an unknown outcome.
	idleTimeout = 4 * time.Second
	// tokenMargin keeps a token from expiring while Nova still uses it to call other services.
	tokenMargin = 5 * time.Minute
)

// session is a login to one project in one region.
type session struct {
	provider *Provider
	config   config
	client   *gophercloud.ProviderClient
	project  tokens.Project
	region   string
	userID   string

	throttles   sync.Map // service name to *throttle
	endpoints   sync.Map // service name to *gophercloud.ServiceClient
	discoveries singleflight.Group
	listings    listings
	writes      writes

	adoptedRules sync.Map // the IDs of rules that this process adopts, whose groups may not be tagged yet
}

func (p *Provider) login(ctx context.Context, config config) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	s := &session{provider: p, config: config}
	if err := s.authenticate(ctx); err != nil {
		return nil, fmt.Errorf("cannot log in with %s: %w", config.origin, p.lasting.asFirstSeen(config.origin, err))
	}
	return s, nil
}

func (s *session) authenticate(ctx context.Context) (err error) {
	auth := s.config.auth
	if s.client, err = openstack.NewClient(auth.IdentityEndpoint); err != nil {
		return errors.New("auth_url is not a URL")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = s.config.tls
	transport.MaxIdleConnsPerHost = s.provider.options.Pace.inFlight()
	transport.IdleConnTimeout = idleTimeout
	s.client.HTTPClient = http.Client{
		Transport: cmp.Or[http.RoundTripper](s.provider.options.network, fence.Transport(transport)), Timeout: requestTimeout, CheckRedirect: checkRedirect,
	}
	s.client.UserAgent.Prepend("damper")
	s.client.ReauthBeforeTokenExpiration = tokenMargin

	auth.AllowReauth = auth.TokenID == ""
	began := time.Now()
	err = explain(keystone, openstack.AuthenticateV3(ctx, s.client, &auth, gophercloud.EndpointOpts{}))
	keystone.count(ctx, began, err)
	switch {
	case statusOf(err) == http.StatusUnauthorized:
		return fmt.Errorf("the credentials of %s were refused (HTTP 401)", describeLogin(auth))
	case err != nil:
		return err
	}
	return s.readToken()
}

const maxRedirects = 5

// checkRedirect keeps tokens and passwords from other hosts, and from plain HTTP. A redirect that it
// does not follow is the call's answer. Services redirect to their version documents, which need no token.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	strays := next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host
	if len(earlier) > maxRedirects || next.Method != first.Method || strays && next.Method != http.MethodGet {
		return http.ErrUseLastResponse
	}
	if strays {
		next.Header.Del("X-Auth-Token")
		next.Header.Del("X-Subject-Token")
	}
	return nil
}

func describeLogin(auth gophercloud.AuthOptions) string {
	if credential := cmp.Or(auth.ApplicationCredentialName, auth.ApplicationCredentialID); credential != "" {
		return fmt.Sprintf("application credential %q", credential)
	}
	who := "a token"
	if auth.TokenID == "" {
		who = fmt.Sprintf("user %q", cmp.Or(auth.Username, auth.UserID))
	}
	return fmt.Sprintf("%s in project %q", who, cmp.Or(auth.Scope.ProjectName, auth.Scope.ProjectID))
}

// readToken settles the project and the region, which together are the session's scope.
func (s *session) readToken() error {
	token := s.client.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
		ExtractUser() (*tokens.User, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
	})
	project, err := token.ExtractProject()
	if err != nil || project == nil {
		return errors.New("the login is not scoped to a project; set project_name or project_id")
	}
	if user, err := token.ExtractUser(); err == nil && user != nil {
		s.userID = user.ID
	}
	catalog, err := token.ExtractServiceCatalog()
	if err != nil {
		return err
	}
	var regions []string
	for _, entry := range catalog.Entries {
		for _, e := range entry.Endpoints {
			if region := cmp.Or(e.RegionID, e.Region); region != "" && !slices.Contains(regions, region) {
				regions = append(regions, region)
			}
		}
	}
	slices.Sort(regions)

	s.project, s.region = *project, s.config.endpoint.Region
	switch {
	case s.region == "" && len(regions) == 1:
		s.region = regions[0]
	case s.region == "" && len(regions) > 1:
		return fmt.Errorf("set the stack's region, or the cloud's region_name, to one of %s", strings.Join(regions, ", "))
	case s.region != "" && !slices.Contains(regions, s.region):
		return fmt.Errorf("the cloud has no region %q%s", s.region, diag.Suggest(s.region, regions))
	}
	return nil
}

func (s *session) Scope() string {
	return fmt.Sprintf("project %s in region %s", s.project.ID, s.region)
}

func (s *session) Driver(of *providers.Kind) providers.Driver {
	for _, k := range s.provider.kinds {
		if k.Type == of.Type {
			return k.driver(s)
		}
	}
	return nil
}
