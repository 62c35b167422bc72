package forge

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	requestTimeout = 30 * time.Second
	maxReply       = 32 << 20
	maxCached      = 32 << 20
	maxPages       = 50
	maxRedirects   = 5
)

// api makes the requests to one forge.
type api struct {
	root     *url.URL
	client   http.Client
	token    func() (string, error)
	header   http.Header
	pageSize url.Values

	cache      map[string]reply // of GET, by path
	cachedSize int
	// quietUntil is when a rate limit ends. Forges ban clients that keep asking.
	quietUntil time.Time
	firstPause time.Duration
}

type reply struct {
	body      []byte
	etag      string
	more      bool // pages follow
	unchanged bool // it is from the cache
}

func newAPI(options Options) (*api, error) {
	root, err := url.Parse(strings.TrimSuffix(options.API, "/"))
	switch {
	case err != nil || root.Host == "" || root.User != nil || root.Scheme != "https" && root.Scheme != "http":
		return nil, errors.New("the forge's address is not an https URL without credentials")
	case root.Scheme == "http" && root.Hostname() != "localhost" && !net.ParseIP(root.Hostname()).IsLoopback():
		return nil, fmt.Errorf("%s is not encrypted, so no token is sent to it; use https", root)
	}
	a := &api{root: root, token: options.Token, header: http.Header{}, cache: map[string]reply{}, firstPause: backoff.DefaultInitialInterval}
	a.header.Set("User-Agent", "damper")
	a.header.Set("Accept", "application/json")
	a.client = http.Client{Timeout: requestTimeout, CheckRedirect: a.checkRedirect}
	if options.CAFile != "" {
		a.client.Transport, err = trusting(options.CAFile)
	}
	return a, err
}

func trusting(file string) (http.RoundTripper, error) {
	certificates, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", file)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	return transport, nil
}

// checkRedirect follows a repository that was renamed, and takes the token nowhere else.
func (a *api) checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.URL.Scheme != a.root.Scheme || next.URL.Host != a.root.Host:
		return fmt.Errorf("%w to %s://%s, where the token is not sent", errRedirected, next.URL.Scheme, next.URL.Host)
	case next.Method != earlier[0].Method: // the write would seem to succeed
		return fmt.Errorf("%w; has the repository moved?", errRedirected)
	case len(earlier) > maxRedirects:
		return fmt.Errorf("%w more than %d times", errRedirected, maxRedirects)
	}
	return nil
}

func (a *api) get(ctx context.Context, path string, target any) error {
	return a.retry(ctx, func() error {
		_, err := a.call(ctx, http.MethodGet, path, nil, target)
		return err
	})
}

// write is sent once. Callers retry it along with the reading that found it needed, since a lost reply may hide a success.
func (a *api) write(ctx context.Context, method, path string, body, target any) error {
	_, err := a.call(ctx, method, path, body, target)
	return err
}

// list counts pages itself, and takes from the Link header only that there is another.
func list[T any](ctx context.Context, a *api, path string, query url.Values) ([]T, error) {
	var all []T
	for page := 1; page <= maxPages; page++ {
		paged := url.Values{"page": {strconv.Itoa(page)}}
		maps.Copy(paged, query)
		maps.Copy(paged, a.pageSize)
		var items []T
		var got reply
		if err := a.retry(ctx, func() (err error) {
			got, err = a.call(ctx, http.MethodGet, path+"?"+paged.Encode(), nil, &items)
			return err
		}); err != nil {
			return nil, err
		}
		// A full page stays the same when another grows behind it.
		if all = append(all, items...); !got.more && (!got.unchanged || len(items) < perPage) {
			return all, nil
		}
	}
	return nil, fmt.Errorf("GET %s: the list is over the limit of %d pages", path, maxPages)
}

// perPage is the most that GitHub and GitLab give.
const perPage = 100

var nextLink = regexp.MustCompile(`;\s*rel="?next\b`)

func (a *api) call(ctx context.Context, method, path string, body, target any) (reply, error) {
	got, err := a.exchange(ctx, method, path, body)
	if err == nil && target != nil && json.Unmarshal(got.body, target) != nil {
		err = fmt.Errorf("the reply is not what this kind of forge gives; is %s its API?", a.root)
	}
	if err != nil {
		path, _, _ = strings.Cut(path, "?")
		return got, fmt.Errorf("%s %s%s: %w", method, a.root, path, err)
	}
	return got, nil
}

func (a *api) exchange(ctx context.Context, method, path string, body any) (reply, error) {
	if time.Now().Before(a.quietUntil) {
		return reply{}, &limited{a.quietUntil}
	}
	token, err := a.token()
	if err != nil {
		return reply{}, err
	}
	request, err := a.newRequest(ctx, method, path, body)
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	cached := a.cache[path]
	if method == http.MethodGet && cached.etag != "" {
		request.Header.Set("If-None-Match", cached.etag)
	}

	response, err := a.client.Do(request)
	if err != nil {
		return reply{}, unanswered(err, token)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	a.quietUntil = limitEnds(response, data)
	switch {
	case err != nil:
		return reply{}, unanswered(err, token)
	case len(data) > maxReply:
		return reply{}, fmt.Errorf("the reply is over the limit of %d MiB", maxReply>>20)
	case response.StatusCode == http.StatusNotModified:
		cached.unchanged = true
		return cached, nil
	case response.StatusCode >= http.StatusBadRequest && !a.quietUntil.IsZero():
		return reply{}, &limited{a.quietUntil}
	case response.StatusCode >= http.StatusMultipleChoices:
		return reply{}, refused(response.StatusCode, data, token)
	}
	got := reply{body: data, etag: response.Header.Get("ETag"), more: nextLink.MatchString(strings.Join(response.Header.Values("Link"), ","))}
	if method == http.MethodGet && got.etag != "" {
		a.remember(path, got)
	}
	return got, nil
}

func (a *api) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var content []byte
	header := a.header.Clone()
	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, method, a.root.String()+path, bytes.NewReader(content))
	if err == nil {
		request.Header = header
	}
	return request, err
}

func (a *api) remember(path string, got reply) {
	if a.cachedSize += len(got.body) - len(a.cache[path].body); a.cachedSize > maxCached {
		clear(a.cache)
		a.cachedSize = len(got.body)
	}
	a.cache[path] = got
}
