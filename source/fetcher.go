package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/source/internal/tree"
)

const (
	fetchTimeout = 30 * time.Second
	maxRedirects = 5
)

// Fetcher returns a function that downloads the URLs that templates name, from allowedHosts alone.
// A host is "name", which allows any port, or "name:port". Errors leave the URL for the caller to show.
func Fetcher(allowedHosts []string) func(url string) ([]byte, error) {
	return newFetcher(allowedHosts).fetch
}

// Downloader is Fetcher for disk images: it streams, and only ctx limits it. size is -1 if the server does not tell.
func Downloader(allowedHosts []string) func(ctx context.Context, url string) (body io.ReadCloser, size int64, err error) {
	f := newFetcher(allowedHosts)
	f.client.Timeout = 0
	return f.open
}

type fetcher struct {
	hosts  []string
	client http.Client
}

func newFetcher(hosts []string) *fetcher {
	f := &fetcher{hosts: hosts}
	f.client = http.Client{Timeout: fetchTimeout, CheckRedirect: f.checkRedirect}
	return f
}

func (f *fetcher) fetch(address string) ([]byte, error) {
	body, _, err := f.open(context.Background(), address)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, tree.MaxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > tree.MaxFileSize:
		return nil, tree.ErrTooLarge
	}
	return data, nil
}

func (f *fetcher) open(ctx context.Context, address string) (io.ReadCloser, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	if err := f.check(request.URL); err != nil {
		return nil, 0, err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, 0, fmt.Errorf("%s answered %s", response.Request.URL.Host, response.Status)
	}
	return response.Body, response.ContentLength, nil
}

func (f *fetcher) check(target *url.URL) error {
	defaultPort, ok := map[string]string{"http": "80", "https": "443"}[target.Scheme]
	if !ok {
		return errors.New("only http and https URLs can be fetched")
	}
	names := []string{target.Hostname(), target.Host}
	if target.Port() == "" {
		names = append(names, target.Host+":"+defaultPort)
	}
	for _, name := range names {
		if slices.ContainsFunc(f.hosts, func(host string) bool { return strings.EqualFold(host, name) }) {
			return nil
		}
	}
	return fmt.Errorf("the operator has not allowed downloads from %s", target.Host)
}

func (f *fetcher) checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) > maxRedirects:
		return fmt.Errorf("redirected more than %d times", maxRedirects)
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("redirected from https to a URL that is not encrypted")
	}
	if err := f.check(next.URL); err != nil {
		return fmt.Errorf("redirected: %w", err)
	}
	return nil
}

// withoutURL drops the URL that net/http puts in its errors, since a query may hold a token.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
