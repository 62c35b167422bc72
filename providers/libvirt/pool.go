package libvirt

import (
	"cmp"
	"context"
	"fmt"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const imagesDir = "/var/lib/libvirt/images"

var poolKind = &kind{
	Kind: providers.Kind{
		Type:      "Damper::Libvirt::Pool",
		Doc:       "A storage pool that is a folder of the host. Deleting it removes no file.",
		Reference: "name",
		Fields: []providers.Field{
			uriField, nameField,
			{Name: "path", Doc: "The folder, which is made if need be. By default `" + imagesDir + "/NAME`.", Clean: cleanPath, Computed: true},
			autostartField, stateField,
		},
		Attributes: []providers.Attribute{nameAttribute, uuidAttribute, {Name: "path", Doc: "Its folder."}},
		Prepare:    func(node *graph.Node) (value.Value, error) { return withState(node.Properties), nil },
		Derive:     deriveName,
		Links: func(p value.Value) providers.Links {
			name := topic("pool", p.Get("name"))
			return providers.Links{Offers: []string{name}, Claims: []string{name, topic("pool folder", poolPath(p))}}
		},
	},
	driver: func(h *host) providers.Driver { return poolDriver{h} },
}

func poolPath(p value.Value) value.Value {
	if p.Has("path") {
		return p.Get("path")
	}
	return value.Concat(value.String(imagesDir+"/"), p.Get("name"))
}

type poolDriver struct{ *host }

func (d poolDriver) find(have providers.Instance) (virt.StoragePool, error) {
	return lookUp(have, d.StoragePoolLookupByUUID, d.StoragePoolLookupByName)
}

func (d poolDriver) Reserve(_ context.Context, want providers.Instance) (value.Value, error) {
	return value.Null, checkFree("pool", want, d.StoragePoolLookupByName)
}

// Create only defines the pool. Update starts it, and so can report why that fails.
func (d poolDriver) Create(_ context.Context, want providers.Instance) (providers.Receipt, error) {
	document, err := (&libvirtxml.StoragePool{
		Type: "dir", Name: text(want.Properties.Get("name")), UUID: idOf(uuidOf(want.Mark)),
		Target: &libvirtxml.StoragePoolTarget{Path: text(poolPath(want.Properties))},
	}).Marshal()
	if err != nil {
		return providers.Receipt{}, refuse(err)
	}
	pool, err := d.StoragePoolDefineXML(document, 0)
	if err != nil {
		return providers.Receipt{}, orRefused(err)
	}
	return providers.Receipt{ID: idOf(pool.UUID)}, nil
}

func (d poolDriver) Find(_ context.Context, want providers.Instance) ([]string, error) {
	return findMarked(want, d.StoragePoolLookupByUUID)
}

func (d poolDriver) standing(pool virt.StoragePool, fresh providers.Freshness) (standing, error) {
	return readStanding(d.host, "pools", pool.UUID, fresh, [...]virt.ConnectListAllStoragePoolsFlags{
		virt.ConnectListStoragePoolsActive, virt.ConnectListStoragePoolsPersistent, virt.ConnectListStoragePoolsAutostart,
	}, d.ConnectListAllStoragePools, func(p virt.StoragePool) virt.UUID { return p.UUID })
}

func (d poolDriver) Read(_ context.Context, have providers.Instance, fresh providers.Freshness) (providers.Object, error) {
	pool, err := d.find(have)
	if err != nil {
		return providers.Object{}, err
	}
	definition, err := parsed[libvirtxml.StoragePool](d.StoragePoolGetXMLDesc(pool, 0))
	if err != nil {
		return providers.Object{}, orGone(err)
	}
	path := optional(cmp.Or(definition.Target, &libvirtxml.StoragePoolTarget{}).Path)
	is, err := d.standing(pool, fresh)
	return providers.Object{
		ID:         idOf(pool.UUID),
		Properties: is.properties().With("path", path),
		Attributes: value.Of(map[string]any{"name": pool.Name, "uuid": idOf(pool.UUID), "path": path}),
	}, err
}

func (d poolDriver) Update(_ context.Context, have, want providers.Instance, _ []string) (receipt providers.Receipt, err error) {
	pool, err := d.find(have)
	if err != nil {
		return receipt, err
	}
	is, err := d.standing(pool, providers.Freshness{})
	if err != nil {
		return receipt, err
	}
	if !is.defined {
		document, err := d.StoragePoolGetXMLDesc(pool, 0)
		if err == nil {
			_, err = d.StoragePoolDefineXML(document, 0)
		}
		if err != nil {
			return receipt, err
		}
	}
	if !is.active {
		receipt.Private, err = d.start(pool, have)
		if err != nil {
			return receipt, fmt.Errorf("start the pool: %w", err)
		}
	}
	return receipt, d.StoragePoolSetAutostart(pool, flag(want.Properties.Get("autostart").Bool()))
}

// start makes a missing folder only once the record says that it is ours, so a path that the template gives takes two calls.
func (d poolDriver) start(pool virt.StoragePool, have providers.Instance) (private value.Value, err error) {
	if err := d.StoragePoolCreate(pool, 0); !hasCode(err, virt.ErrSystemError) { // which means that there is no such folder
		return value.Null, err
	}
	if !ownsFolder(have) {
		return value.Null.With("made_folder", value.Bool(true)), nil
	}
	err = d.StoragePoolCreate(pool, virt.StoragePoolCreateWithBuild)
	if hasCode(err, virt.ErrSystemError) {
		return value.Null.With("made_folder", value.Bool(false)), err
	}
	return value.Null, err
}

func ownsFolder(have providers.Instance) bool {
	return have.Private.Get("made_folder").Bool() || !have.Properties.Has("path")
}

func (d poolDriver) Delete(_ context.Context, have providers.Instance) error {
	pool, err := d.find(have)
	if err != nil {
		return ignoreGone(err)
	}
	is, err := d.standing(pool, providers.Freshness{})
	if err == nil && is.active {
		err = d.StoragePoolDestroy(pool) // this stops it, and destroys nothing
	}
	if err != nil || !is.defined {
		return err
	}
	definition, err := parsed[libvirtxml.StoragePool](d.StoragePoolGetXMLDesc(pool, 0))
	if err != nil {
		return err
	}
	if ownsFolder(have) && definition.Type == "dir" && definition.Target.Path == text(poolPath(have.Properties)) {
		_ = d.StoragePoolDelete(pool, virt.StoragePoolDeleteNormal) // it is rmdir, so a folder with files in it stays
	}
	return d.StoragePoolUndefine(pool)
}
