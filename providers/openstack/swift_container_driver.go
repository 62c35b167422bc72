package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	containerMarkHeader = containerMeta + "-" + containerMarkKey
	parallelPurges      = 8
)

// containerDriver uses a container's name as its ID.
type containerDriver struct{ *session }

// head returns the headers of a container, or with no path those of the account.
func (d containerDriver) head(ctx context.Context, path ...string) (http.Header, error) {
	// Some releases of Swift send a stray empty body, which would spoil the connection for the next request.
	answer, err := d.exchange(ctx, request{service: swift, method: http.MethodHead, path: path, header: map[string]string{"Connection": "close"}})
	return answer.header, goneIf404(err)
}

func (d containerDriver) write(ctx context.Context, method string, header map[string]string, path ...string) error {
	_, err := d.exchange(ctx, request{service: swift, method: method, path: path, header: header})
	return err
}

func metaHeaders(field string, metadata value.Value) map[string]string {
	header := map[string]string{}
	for _, entry := range metadata.Entries() {
		header[field+"-"+entry.Key] = text(entry.Value)
	}
	return header
}

func containerHeaders(want providers.Instance) map[string]string {
	header := metaHeaders(containerMeta, want.Properties.Get(containerMeta))
	header[containerMarkHeader] = string(want.Mark)
	for _, acl := range []string{readACL, writeACL} {
		if grants := text(want.Properties.Get(acl)); grants != "" {
			header[acl] = grants
		}
	}
	return header
}

// Create looks first, because Swift's call to make a container takes over one that exists.
func (d containerDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	name := want.Properties.Get("name")
	_, err := d.head(ctx, text(name))
	if err == nil {
		err = notOurs(fmt.Sprintf("there is a container named %s", name))
	}
	if !errors.Is(err, providers.ErrGone) {
		return providers.Receipt{}, refused(err)
	}
	return receiptFor(text(name), d.write(ctx, http.MethodPut, containerHeaders(want), text(name)))
}

func (d containerDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	return foundIfRead(ctx, d, want, text(want.Properties.Get("name")))
}

// headOwn is head for a container that still carries its mark.
func (d containerDriver) headOwn(ctx context.Context, have providers.Instance) (http.Header, error) {
	header, err := d.head(ctx, have.ID)
	if err == nil && have.Mark != "" && header.Get(containerMarkHeader) != string(have.Mark) {
		err = gonef("the container %q lacks the header %s: %s, and so is not ours", have.ID, containerMarkHeader, have.Mark)
	}
	return header, err
}

func (d containerDriver) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	header, err := d.headOwn(ctx, have)
	if err != nil {
		return providers.Object{}, err
	}
	p := have.Properties
	live := value.Of(map[string]any{readACL: header.Get(readACL), writeACL: header.Get(writeACL), containerMeta: liveMeta(header, containerMeta, p)})
	if keys := p.Get(accountMeta).Keys(); len(keys) > 0 {
		account, err := d.head(ctx)
		if ignoreGone(err) != nil {
			return providers.Object{}, err
		}
		live = live.With(accountMeta, withoutEmpty(subset(liveMeta(account, accountMeta, p), keys...)))
	}
	attributes, err := d.containerAttributes(have, header, live.Get(containerMeta))
	return providers.Object{Properties: live, Attributes: attributes, Mark: providers.ParseMark(header.Get(containerMarkHeader))}, err
}

// liveMeta returns the metadata among headers, with the spelling and the secrecy that it was applied with.
func liveMeta(header http.Header, field string, applied value.Value) value.Value {
	spelling := map[string]string{}
	for _, key := range applied.Get(field).Keys() {
		spelling[foldHeader(key)] = key
	}
	var entries []value.Entry
	for _, name := range slices.Sorted(maps.Keys(header)) {
		key, ok := strings.CutPrefix(strings.ToLower(name), strings.ToLower(field)+"-")
		if !ok || key == containerMarkKey {
			continue
		}
		if given, ok := spelling[foldHeader(key)]; ok {
			key = given
		}
		v := value.String(header.Get(name)).DerivedFrom(applied.Get(field).Get(key))
		if strings.HasPrefix(foldHeader(key), "temp-url-key") {
			v = v.Secret()
		}
		entries = append(entries, value.Entry{Key: key, Value: v})
	}
	return value.Map(entries...)
}

func (d containerDriver) containerAttributes(have providers.Instance, header http.Header, metadata value.Value) (value.Value, error) {
	client, err := d.clientFor(swift)
	if err != nil {
		return value.Null, err
	}
	root, err := url.Parse(strings.TrimSuffix(client.Endpoint, "/"))
	if err != nil {
		return value.Null, err
	}
	shown, metaPrefix := map[string]any{}, strings.ToLower(containerMeta)+"-"
	for name := range header {
		// The other headers are about the request, and differ every time.
		if name = strings.ToLower(name); !strings.HasPrefix(name, metaPrefix) && (strings.HasPrefix(name, "x-container-") || name == "x-storage-policy" || name == "x-timestamp") {
			shown[name] = header.Get(name)
		}
	}
	for _, entry := range metadata.Entries() {
		shown[metaPrefix+entry.Key] = entry.Value
	}
	objects, _ := strconv.Atoi(header.Get("X-Container-Object-Count"))
	bytes, _ := strconv.ParseInt(header.Get("X-Container-Bytes-Used"), 10, 64)
	return value.Of(map[string]any{
		"DomainName": root.Hostname(), "RootURL": root.String(), "WebsiteURL": root.String() + "/" + url.PathEscape(have.ID),
		"ObjectCount": objects, "BytesUsed": bytes, "HeadContainer": shown, "show": shown,
	}), nil
}

func (d containerDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	live, err := d.headOwn(ctx, have)
	if err == nil && hasAny(changed, accountMeta) && !want.Properties.Get(accountMeta).IsEmpty() {
		err = d.write(ctx, http.MethodPost, metaHeaders(accountMeta, want.Properties.Get(accountMeta)))
	}
	if err != nil || !hasAny(changed, readACL, writeACL, containerMeta) {
		return providers.Receipt{}, err
	}
	// Swift adds what it is sent to what it has, so the rest has to be removed by name.
	header := containerHeaders(want)
	present := metaHeaders(containerMeta, liveMeta(live, containerMeta, want.Properties))
	present[readACL], present[writeACL] = live.Get(readACL), live.Get(writeACL)
	for name, v := range present {
		if v != "" && header[name] == "" {
			header["X-Remove-"+strings.TrimPrefix(name, "X-")] = "x"
		}
	}
	return providers.Receipt{}, d.write(ctx, http.MethodPost, header, have.ID)
}

func (d containerDriver) Delete(ctx context.Context, have providers.Instance) error {
	if _, err := d.headOwn(ctx, have); err != nil {
		return ignoreGone(err)
	}
	// Swift's count of a container's objects lags behind their deletion.
	return await(ctx, "the container to be empty", func() (bool, error) {
		purge := have.Properties.Get("PurgeOnDelete").Bool()
		if purge {
			if err := d.purge(ctx, have.ID); err != nil {
				return true, ignoreGone(err)
			}
		}
		err := ignoreGone(goneIf404(d.write(ctx, http.MethodDelete, nil, have.ID)))
		switch {
		case statusOf(err) != http.StatusConflict:
			return true, err
		case purge:
			return false, nil
		}
		return true, errors.New("the container holds objects; delete them, or apply it with PurgeOnDelete first")
	})
}

func (d containerDriver) purge(ctx context.Context, container string) error {
	for after := ""; ; {
		page, err := d.call(ctx, request{service: swift, method: http.MethodGet, path: []string{container}, query: url.Values{"format": {"json"}, "marker": {after}}})
		if err != nil || page.IsEmpty() {
			return goneIf404(err)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelPurges)
		for _, name := range texts(pluck(page, "name")) {
			group.Go(func() error { return ignoreGone(goneIf404(d.write(ctx, http.MethodDelete, nil, container, name))) })
			after = name
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}
