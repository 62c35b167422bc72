package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/damperhq/damper/source"
)

// maxProposedStacks bounds the stacks that a proposal adds, since all are planned side by side.
const maxProposedStacks = 100

// ErrLargeProposal is a proposal that is not reviewed.
var ErrLargeProposal = fmt.Errorf("it is over the limit of %d new stacks", maxProposedStacks)

// ReviewProposal is Review for a revision that nobody has vouched for, such as the merge of a pull request.
// The proposal gets no secret, runs no rules of its own, and reaches no cloud or host that the base does not.
// It is reviewed offline if it would have to, which Review.Live tells.
func (r *Reconciler) ReviewProposal(ctx context.Context, base *Checkout, proposal *source.Revision, live bool) (*Review, error) {
	head := &Checkout{Repository: source.Load(proposal.FS), FS: proposal.FS, Origin: base.Origin, Revision: proposal.ID}
	if len(head.Stacks) > len(base.Stacks)+maxProposedStacks {
		return nil, ErrLargeProposal
	}
	// Fields are named one by one, so that a new way to secrets is left out.
	guarded := &Reconciler{
		Catalog: r.Catalog, Store: r.Store, Cloud: r.Cloud, Limits: r.Limits, Mandate: r.Mandate, Audit: r.Audit, Deaf: r.Deaf, Timeout: r.Timeout, Fetch: r.Fetch,
	}
	if r.Fetch != nil {
		guarded.Fetch = guarded.confinedFetch(ctx, base, live)
	}
	options := ReviewOptions{Untrusted: true}
	if live {
		var err error
		if options.Live, err = r.staysHome(ctx, base, head); err == nil && options.Live {
			options.veil, err = r.newVeil(ctx, base)
		}
		if err != nil {
			return nil, err
		}
	}
	return guarded.Review(ctx, base, head, options)
}

// staysHome reports whether head keeps to the clouds of base, and off the stacks of other repositories.
// A libvirt host needs no such check: a plan connects only to those of its records, and of the external objects that the veil lets by.
func (r *Reconciler) staysHome(ctx context.Context, base, head *Checkout) (bool, error) {
	for _, stack := range head.Stacks {
		if !slices.ContainsFunc(base.Stacks, func(s *source.Stack) bool {
			return cmp.Or(s.Cloud, r.Cloud) == cmp.Or(stack.Cloud, r.Cloud) && s.Region == stack.Region
		}) {
			return false, nil
		}
	}
	recorded, err := r.Store.Stacks(ctx)
	for _, stack := range recorded {
		if !belongs(stack, base.Origin) && head.stack(stack.Name) != nil {
			return false, err
		}
	}
	return true, err
}

// confinedFetch gives out what the base has fetched. With sameHosts it also fetches other URLs of those hosts.
func (r *Reconciler) confinedFetch(ctx context.Context, base *Checkout, sameHosts bool) func(string) ([]byte, error) {
	for _, stack := range base.Stacks {
		r.declare(ctx, base, stack, nil)
	}
	base.mu.Lock()
	fetched, fetch := maps.Clone(base.fetched), r.Fetch
	base.mu.Unlock()
	sites := map[string]bool{}
	for address := range fetched {
		sites[siteOf(address)] = sameHosts
	}
	return func(address string) ([]byte, error) {
		if content, ok := fetched[address]; ok {
			return content, nil
		}
		if sites[siteOf(address)] {
			return fetch(address)
		}
		return nil, errors.New("a review does not fetch it, since the base does not; keep the file in the repository")
	}
}

func siteOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}
