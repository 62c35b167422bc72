package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Place is where a repository is.
type Place struct {
	Kind       Kind
	API        string // the root of the REST API
	Repository string // "owner/name", or on GitLab "group/subgroup/name"
}

// Locate finds a repository from the URL that git fetches it by. site is the forge's own address,
// which is needed where the URL does not tell it: over SSH to another name or port, or for a GitLab under a sub-path.
func Locate(kind Kind, site, gitURL string) (Place, error) {
	endpoint, err := transport.NewEndpoint(gitURL)
	if err != nil || endpoint.Protocol == "file" {
		return Place{}, errors.New("a forge needs the repository's https or ssh URL")
	}
	path := strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git")
	root := &url.URL{Scheme: "https", Host: endpoint.Host}
	if web, err := url.Parse(gitURL); err == nil && endpoint.Protocol != "ssh" {
		root.Scheme, root.Host = web.Scheme, web.Host
	}
	steps := strings.Split(path, "/")
	switch {
	case site != "":
		if root, err = url.Parse(strings.TrimRight(site, "/")); err != nil || root.Host == "" || root.User != nil {
			return Place{}, errors.New("the forge's address is not an https URL without credentials")
		}
		if endpoint.Protocol != "ssh" {
			path = strings.TrimPrefix(strings.TrimPrefix("/"+path, root.Path+"/"), "/")
		}
	case kind == Gitea && len(steps) > 2:
		root.Path, path = "/"+strings.Join(steps[:len(steps)-2], "/"), strings.Join(steps[len(steps)-2:], "/")
	}
	if slashes := strings.Count(path, "/"); slashes == 0 || slashes > 1 && kind != GitLab {
		return Place{}, fmt.Errorf("%q is not the owner and the name of a repository", path)
	}
	return Place{Kind: kind, API: apiOf(kind, root), Repository: path}, nil
}

func apiOf(kind Kind, site *url.URL) string {
	host := strings.TrimPrefix(strings.ToLower(site.Host), "ssh.")
	if kind == GitHub && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")) {
		return "https://api." + host
	}
	return site.String() + cmp.Or(map[Kind]string{GitHub: "/api/v3", GitLab: "/api/v4"}[kind], "/api/v1")
}
