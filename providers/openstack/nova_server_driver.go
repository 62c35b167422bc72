package openstack

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

type serverDriver struct{ *session }

func (d serverDriver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	p, err := d.bootProperties(ctx, want.Properties)
	if err != nil {
		return providers.Receipt{}, refused(err)
	}
	userData, err := d.encodedUserData(ctx, want)
	if err != nil {
		return providers.Receipt{}, refused(err)
	}
	nics, err := d.bootNICs(ctx, want)
	if err != nil {
		return providers.Receipt{}, refused(errors.Join(err, d.deleteInlinePorts(ctx, want)))
	}
	server := filled(map[string]any{
		"name": p.Get("name"), "flavorRef": p.Get("flavor"), "imageRef": p.Get("image"),
		"key_name": p.Get("key_name"), "adminPass": p.Get("admin_pass"), "availability_zone": p.Get("availability_zone"),
		"metadata": markedMetadata(want), "tags": p.Get("tags"),
		"networks":                nics,
		"security_groups":         groupsOf(p).Transform(func(id value.Value) value.Value { return value.Null.With("name", id) }),
		"block_device_mapping":    p.Get("block_device_mapping"),
		"block_device_mapping_v2": novaDisks(p),
		"OS-DCF:diskConfig":       p.Get("diskConfig"), "config_drive": p.Get("config_drive"),
		"user_data": userData, "personality": injectedFiles(p),
	})
	c := serversTaking(p)
	made, err := d.object(ctx, c, c.request(http.MethodPost).with(filled(map[string]any{"server": server, "os:scheduler_hints": p.Get("scheduler_hints")})))
	if errors.Is(err, providers.ErrRefused) {
		err = errors.Join(err, d.deleteInlinePorts(ctx, want))
	}
	return providers.Receipt{ID: c.idOf(made)}, err
}

// serversTaking returns the version that creates or rebuilds a server with these properties.
func serversTaking(p value.Value) collection {
	if !p.Get("personality").IsEmpty() {
		return servers.at("2.56") // the last with files
	}
	return servers.at("2.60") // the first with multi-attach volumes
}

func (d serverDriver) encodedUserData(ctx context.Context, want providers.Instance) (value.Value, error) {
	p := want.Properties
	format, metadata := text(p.Get("user_data_format")), p.Get(guest.MetadataField)
	var err error
	if format == userdata.SoftwareConfig {
		if metadata, err = d.provider.options.Guests.Enroll(ctx, want); err != nil {
			return value.Null, err
		}
	}
	rendered, err := userdata.Render(format, p.Get("user_data"), metadata)
	return encoded(rendered), err
}

func encoded(v value.Value) value.Value {
	return value.String(base64.StdEncoding.EncodeToString([]byte(text(v)))).DerivedFrom(v)
}

func injectedFiles(p value.Value) value.Value {
	var files []value.Value
	for _, file := range p.Get("personality").Entries() {
		files = append(files, value.Of(map[string]any{"path": file.Key, "contents": encoded(file.Value.PythonText())}))
	}
	return value.List(files...)
}

func (d serverDriver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	return d.findByMetadata(ctx, servers, want.Mark)
}

func (d serverDriver) Read(ctx context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	if have.Deleting {
		fresh = inCompany(fresh)
	}
	server, err := d.read(ctx, servers, have.ID, fresh)
	if server.Get("status").Text() == "DELETED" {
		err = gonef("server %s was deleted", have.ID)
	}
	if errors.Is(err, providers.ErrGone) {
		d.provider.options.Guests.ServerGone(have.ID)
		return d.readRemains(ctx, have, err)
	}
	if err != nil {
		return providers.Object{}, err
	}
	if server.Get("status").Text() == "UNKNOWN" {
		return providers.Object{}, errors.New("the server's state is unknown to Nova, which cannot reach its cell or host")
	}

	shown := asShown(server, have.Properties)
	object := providers.Object{Attributes: serverAttributes(shown), Mark: metadataMark(server), Unmarked: have.Mark != "" && !carriesMark(server, have.Mark)}
	if object.Status, object.Note = serverStatus(server, have.Deleting); object.Status != providers.Ready || have.Deleting {
		return object, nil
	}
	attached, err := d.readPorts(ctx, server, fresh)
	if err != nil {
		return object, err
	}
	nics, err := d.liveNICs(ctx, have, attached, fresh)
	if err != nil {
		return object, err
	}
	groups, err := d.liveGroups(ctx, have, attached, fresh)
	if err != nil {
		return object, err
	}
	object.Properties = liveServer(shown, have).With("networks", nics).With("security_groups", groups)
	object.Attributes, err = d.completeAttributes(ctx, have, shown, attached, fresh)
	return object, err
}

// readRemains keeps a server that is being deleted in sight for as long as ports that were made for it remain.
func (d serverDriver) readRemains(ctx context.Context, have providers.Instance, gone error) (providers.Object, error) {
	if !have.Deleting {
		return providers.Object{}, gone
	}
	remaining, err := d.inlinePorts(ctx, have)
	if nics, _ := nicsOf(have.Properties); err == nil && len(remaining) == 0 && slices.ContainsFunc(nics, isInline) {
		remaining, err = d.inlinePorts(ctx, have) // nothing would ever look for one that a short listing has missed
	}
	if err == nil && len(remaining) == 0 {
		err = gone
	}
	return providers.Object{Remains: true, Note: "only its ports remain"}, err
}

func serverTask(server value.Value) string { return server.Get("OS-EXT-STS:task_state").Text() }

func serverStatus(server value.Value, deleting bool) (providers.Status, string) {
	status, task := server.Get("status").Text(), serverTask(server)
	switch {
	case deleting && !strings.HasSuffix(task, "deleting"):
		return providers.Ready, status // Nova deletes a server in any state
	case task == "" && status == "SOFT_DELETED":
		return providers.Failed, "it was deleted, and can still be restored"
	case task == "" && status == "ERROR":
		return providers.Failed, cmp.Or(oneLine(server.Get("fault").Get("message").Text()), status)
	case status == "BUILD", task != "" && !strings.HasPrefix(task, "image_"): // a backup can take hours, and changes nothing
		return providers.Busy, cmp.Or(task, status)
	}
	return providers.Ready, status
}

func liveServer(server value.Value, have providers.Instance) value.Value {
	flavor := server.Get("flavor").Get("id")
	if awaitsConfirmation(server) && have.Private.Get(resizingNote).Bool() {
		flavor = value.String(fmt.Sprintf("%s (not confirmed)", flavor.Text()))
	}
	live := subset(server, "name", "metadata", "tags").With("flavor", flavor)
	if image := server.Get("image").Get("id"); !image.IsEmpty() {
		live = live.With("image", image)
	}
	if legacy := have.Properties.Get("block_device_mapping"); !legacy.IsEmpty() {
		live = live.With("block_device_mapping", withLiveFates(server, legacy))
	}
	return live.With("block_device_mapping_v2", withLiveFates(server, liveDisks(server, have)))
}

func (d serverDriver) Delete(ctx context.Context, have providers.Instance) error {
	server, err := d.get(ctx, servers, have.ID)
	switch {
	case err != nil:
	case server.Get("status").Text() == "SOFT_DELETED":
		// A cloud that keeps deleted servers for a while also keeps their ports and volumes in use.
		err = goneIf404(d.act(ctx, servers, have.ID, "forceDelete", nil))
	default:
		err = d.remove(ctx, servers, have.ID)
	}
	if ignoreGone(err) != nil {
		return err
	}
	return d.deleteInlinePorts(ctx, have)
}
