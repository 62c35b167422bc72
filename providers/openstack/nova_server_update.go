package openstack

import (
	"context"
	"net/http"
	"slices"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// A server's private notes tell of what we have begun.
const (
	// resizingNote lasts until our confirmation. Without it, a move that an administrator has yet to confirm is left alone.
	resizingNote = "resizing"
	// attachingNote lasts until we have seen the volumes attached. Nova lists one as soon as it is asked for.
	attachingNote = "attaching"
)

func (serverDriver) ReserveUpdate(_ context.Context, have, _ providers.Instance, changed []string) (value.Value, error) {
	notes := have.Private
	if hasAny(changed, "flavor") {
		notes = notes.With(resizingNote, value.Bool(true))
	}
	if hasAny(changed, disksField.Name) {
		notes = notes.With(attachingNote, value.Bool(true))
	}
	return notes, nil
}

func awaitsConfirmation(server value.Value) bool {
	return server.Get("status").Text() == "VERIFY_RESIZE"
}

// Update makes the quick changes, and then starts one slow one: a resize, or else a rebuild.
func (d serverDriver) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	want.ID = have.ID
	server, err := d.get(ctx, servers, have.ID)
	if err == nil && hasAny(changed, "flavor") && awaitsConfirmation(server) {
		server, err = d.endResize(ctx, server, want.Properties.Get("flavor"))
	}
	if err == nil {
		err = d.adjust(ctx, server, have, want, changed)
	}
	if err != nil {
		return providers.Receipt{}, err
	}

	p := want.Properties
	var rebuilding []string
	if hasAny(changed, "image") && !p.Get("image").Equal(server.Get("image").Get("id")) {
		rebuilding = append(rebuilding, "image")
	}
	if hasAny(changed, "user_data") && userDataCost(have.Properties, p) == providers.Rebuild {
		rebuilding = append(rebuilding, "user_data")
	}
	resize := hasAny(changed, "flavor") && !p.Get("flavor").Equal(server.Get("flavor").Get("id"))
	receipt := providers.Receipt{Private: have.Private.Without(attachingNote).With(resizingNote, value.Bool(resize))}
	switch {
	case resize:
		receipt.Remaining = rebuilding
		err = d.act(ctx, servers, have.ID, "resize", map[string]any{"flavorRef": p.Get("flavor")})
	case len(rebuilding) > 0:
		err = d.rebuild(ctx, server, want, rebuilding)
	case hasAny(changed, "admin_pass") && !p.Get("admin_pass").IsEmpty():
		err = d.act(ctx, servers, have.ID, "changePassword", map[string]any{"adminPass": p.Get("admin_pass")})
	}
	if resize && hasAny(changed, "admin_pass") {
		receipt.Remaining = append(receipt.Remaining, "admin_pass")
	}
	return receipt, err
}

// adjust makes the changes that leave a server running.
func (d serverDriver) adjust(ctx context.Context, server value.Value, have, want providers.Instance, changed []string) error {
	p := want.Properties
	steps := []struct {
		fields []string
		run    func() error
	}{
		{[]string{"metadata", providers.MarkField}, func() error { return d.putMetadata(ctx, servers, have.ID, want) }},
		{[]string{"name"}, func() error { return d.update(ctx, servers, have.ID, subset(p, "name")) }},
		{[]string{"tags"}, func() error {
			_, err := d.call(ctx, servers.request(http.MethodPut, have.ID, "tags").with(map[string]any{"tags": p.Get("tags").Items()}))
			return err
		}},
		{[]string{"networks"}, func() error { return d.rewire(ctx, have, want) }},
		{[]string{"networks", "security_groups"}, func() error { return d.setSecurityGroups(ctx, want) }},
		{[]string{"block_device_mapping_v2"}, func() error { return d.attachVolumes(ctx, have.ID, p) }},
		{[]string{"block_device_mapping", "block_device_mapping_v2"}, func() error { return d.setFates(ctx, server, p) }},
	}
	for _, step := range steps {
		if hasAny(changed, step.fields...) {
			if err := step.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

// endResize confirms a resize to the wanted flavor, and takes back any other.
func (d serverDriver) endResize(ctx context.Context, server, flavor value.Value) (value.Value, error) {
	id, action := servers.idOf(server), "revertResize"
	if flavor.Equal(server.Get("flavor").Get("id")) {
		action = "confirmResize"
	}
	if err := d.act(ctx, servers, id, action, nil); err != nil {
		return server, err
	}
	// While it confirms, Nova shows no sign of being busy.
	err := await(ctx, "the end of the resize", func() (done bool, err error) {
		server, err = d.get(ctx, servers, id)
		return !awaitsConfirmation(server) && serverTask(server) == "", err
	})
	return server, err
}

func (d serverDriver) rebuild(ctx context.Context, server value.Value, want providers.Instance, fields []string) error {
	p := want.Properties
	arguments := filled(map[string]any{
		"imageRef":           server.Get("image").Get("id"),
		"adminPass":          p.Get("admin_pass"),
		"personality":        injectedFiles(p),
		"preserve_ephemeral": text(p.Get("image_update_policy")) == "REBUILD_PRESERVE_EPHEMERAL",
	})
	if slices.Contains(fields, "image") {
		arguments = arguments.With("imageRef", p.Get("image"))
	}
	if slices.Contains(fields, "user_data") {
		userData, err := d.encodedUserData(ctx, want)
		if err != nil {
			return err
		}
		if userData.IsEmpty() {
			userData = value.Null
		}
		arguments = arguments.With("user_data", userData)
	}
	return d.act(ctx, serversTaking(p), servers.idOf(server), "rebuild", arguments)
}
