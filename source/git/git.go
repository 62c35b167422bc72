// Package git takes revisions from a branch or the tags of a git repository. It runs no git program.
package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/source"
)

// Options says which branch or tags to follow, and how to reach it.
type Options struct {
	URL      string // https, ssh, scp-like, or the path of a local repository
	Branch   string // empty for the repository's default
	Tag      string // in place of a branch: a pattern, of whose tags the highest version is followed
	CacheDir string // where the clones of remote repositories are kept

	Token, Username string // for https; most forges take a token with any name
	CAFile          string // certificates to trust besides the system's

	SSHKeyFile     string // empty for the keys in ssh-agent
	KnownHostsFile string // empty for OpenSSH's usual files

	// SignerFiles hold GPG or SSH public keys. If there are any, Fetch takes only a commit that one of them has signed.
	SignerFiles []string
}

// Source is a branch, or the highest of some tags. It is safe for concurrent use.
type Source struct {
	origin      string
	repository  repository
	signerFiles []string

	mutex          sync.Mutex
	last, admitted *checkout
}

// repository is a local or a remote one.
type repository interface {
	// tip returns the commit to follow. It may return an older one along with an error.
	tip(ctx context.Context, last *checkout) (*checkout, error)
	watch(ctx context.Context, changed func()) error
}

// Open checks the options, and makes no connection.
func Open(options Options) (*Source, error) {
	options.Branch = strings.TrimPrefix(options.Branch, "refs/heads/")
	if options.Branch != "" && plumbing.NewBranchReferenceName(options.Branch).Validate() != nil {
		return nil, fmt.Errorf("%q is not a valid name for a branch", options.Branch)
	}
	if err := checkPattern(options); err != nil {
		return nil, err
	}
	if _, err := readSigners(options.SignerFiles); err != nil {
		return nil, err
	}
	endpoint, err := transport.NewEndpoint(options.URL)
	if _, isURL := errors.AsType[*url.Error](err); isURL || options.URL == "" {
		return nil, errors.New("the repository's URL is not valid") // the cause may quote a password
	}
	if err != nil {
		return nil, err
	}
	if endpoint.Protocol != "file" {
		r, err := newRemote(endpoint, options)
		if err != nil {
			return nil, err
		}
		return &Source{origin: r.origin, repository: r, signerFiles: options.SignerFiles}, nil
	}

	dir, err := filepath.Abs(endpoint.Path)
	if err != nil {
		return nil, err
	}
	if _, err := openLocal(dir); err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return &Source{origin: dir, repository: local{dir: dir, branch: options.Branch, tag: options.Tag}, signerFiles: options.SignerFiles}, nil
}

// Origin returns what the Origin of a source with that URL is.
func Origin(url string) (string, error) {
	if endpoint, err := transport.NewEndpoint(url); err == nil && endpoint.Protocol != "file" {
		located, err := locate(endpoint, Options{URL: url})
		return located.origin, err
	}
	opened, err := Open(Options{URL: url})
	if err != nil {
		return "", err
	}
	return opened.origin, nil
}

// IsRepository reports whether dir is the top of a git repository, bare or not.
func IsRepository(dir string) bool {
	_, err := openLocal(dir)
	return err == nil
}

func openLocal(dir string) (*gogit.Repository, error) {
	return gogit.PlainOpenWithOptions(dir, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
}

// Origin returns the repository's URL or path, with no credentials.
func (s *Source) Origin() string { return s.origin }

// Fetch returns the commit of the branch or the tag. If that fails, it returns the newest one
// that it has seen, if any, along with the error.
func (s *Source) Fetch(ctx context.Context) (*source.Revision, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	tip, err := s.repository.tip(ctx, s.last)
	if tip != nil {
		s.last = tip
	}
	if err != nil {
		err = fmt.Errorf("fetch %s: %w", s.origin, err)
	}
	if s.last != s.admitted {
		if refusal := admit(s.last, s.signerFiles); refusal != nil {
			err = errors.Join(err, refusal)
		} else {
			s.admitted = s.last
		}
	}
	if s.admitted == nil {
		return nil, err
	}
	return &s.admitted.revision, err
}

// Watch calls changed when a branch or a tag of a local repository moves, until ctx ends.
// For a remote one it returns nil at once.
func (s *Source) Watch(ctx context.Context, changed func()) error {
	return s.repository.watch(ctx, changed)
}

// pickBranch finds a branch, or the default one, among all of a repository's references.
func pickBranch(references []*plumbing.Reference, name string) (*plumbing.Reference, error) {
	var head *plumbing.Reference
	branches := map[string]*plumbing.Reference{}
	for _, reference := range references {
		if branch, ok := strings.CutPrefix(reference.Name().String(), "refs/heads/"); ok && !strings.HasSuffix(branch, ".lock") {
			branches[branch] = reference
		} else if reference.Name() == plumbing.HEAD {
			head = reference
		}
	}
	names := slices.Sorted(maps.Keys(branches))
	if name == "" && head != nil && branches[head.Target().Short()] != nil {
		name = head.Target().Short()
	}
	switch {
	case branches[name] != nil:
		return branches[name], nil
	case name == "" && head != nil && head.Type() == plumbing.HashReference:
		return head, nil
	case len(names) == 0:
		return nil, errNoCommits
	case name != "":
		return nil, fmt.Errorf("there is no branch %q%s", name, diag.Suggest(name, names))
	case len(names) == 1:
		// A repository made with "git init --bare" may have a HEAD that names a branch which nobody pushed.
		return branches[names[0]], nil
	}
	return nil, fmt.Errorf("the repository has no default branch; choose one, such as %q", names[0])
}

var errNoCommits = errors.New("the repository has no commits")
