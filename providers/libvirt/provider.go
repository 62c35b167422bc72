// Package libvirt builds pools, volumes, networks and domains on KVM hosts, over libvirt's own protocol.
package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/providers"
)

// Options are the operator's settings. A repository cannot widen them.
type Options struct {
	// URI is the host of resources that name none. It defaults to $LIBVIRT_DEFAULT_URI, then to qemu:///system.
	URI string
	// Limits says which hosts may be used, and how.
	Limits permit.Limits
	// KnownHosts are the files that vouch for SSH hosts, unless a URI names its own.
	KnownHosts []string
	// ImageDirs are the folders from which volumes may be uploaded.
	ImageDirs []string
	// Download opens the URL of an image, if the operator allows its host. size is -1 if unknown. It may be nil.
	Download func(ctx context.Context, url string) (body io.ReadCloser, size int64, err error)
	// Emulate names the hosts, as URIs spell them, on which kvm domains are emulated.
	// "localhost" stands for a local socket, and "all" for every host.
	Emulate []string
	// LostHosts are the host names of machines that are gone for good, with all that was on them.
	LostHosts []string
}

// Provider offers the libvirt kinds. It is its own session, since each resource names its host.
type Provider struct {
	options Options
	kinds   []*kind
	watches watches
	uploads uploads

	life  context.Context // of connections and uploads, which outlast the calls that start them
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu    sync.Mutex
	links map[string]*link // by URI
}

// kind is a resource type with the way to drive it. The driver may also be a providers.Reserver.
type kind struct {
	providers.Kind
	driver func(*host) providers.Driver
}

// New returns a provider. It connects to a host only once a resource there is read or written.
func New(options Options) *Provider {
	options.URI = cmp.Or(options.URI, os.Getenv("LIBVIRT_DEFAULT_URI"), "qemu:///system")
	p := &Provider{options: options, links: map[string]*link{}}
	p.kinds = []*kind{poolKind, volumeKind, cloudInitKind, networkKind, domainKind}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Close ends all connections and uploads, and waits for them.
func (p *Provider) Close() {
	p.end()
	p.tasks.Wait()
}

// Name is "libvirt".
func (*Provider) Name() string { return "libvirt" }

// Kinds lists the resource types.
func (p *Provider) Kinds() []*providers.Kind {
	kinds := make([]*providers.Kind, len(p.kinds))
	for i, k := range p.kinds {
		kinds[i] = &k.Kind
	}
	return kinds
}

// Collections is empty: libvirt's objects refer to one another by name, which needs no resolving.
func (*Provider) Collections() []providers.Collection { return nil }

// Open implements providers.Provider.
func (p *Provider) Open(context.Context, string) (providers.Session, error) { return p, nil }

// Scope is constant. Each record remembers its own host instead.
func (*Provider) Scope() string { return "libvirt" }

// Driver implements providers.Session.
func (p *Provider) Driver(wanted *providers.Kind) providers.Driver {
	return router{p, p.kinds[slices.IndexFunc(p.kinds, func(k *kind) bool { return k.Type == wanted.Type })]}
}

// Lookup implements providers.Session.
func (*Provider) Lookup(_ context.Context, collection providers.Collection, _ string) (string, error) {
	return "", fmt.Errorf("the libvirt provider has no collection %s", collection)
}
