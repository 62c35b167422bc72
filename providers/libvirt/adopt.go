package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func (r router) Adopt(ctx context.Context, want providers.Instance, former value.Value) (providers.Found, error) {
	return route(ctx, r, want, providers.Freshness{}, func(ctx context.Context, h *host, driver providers.Driver) (providers.Found, error) {
		found, err := providers.Adopt(ctx, driver, want, former)
		found.Private = h.identity.noteIn(found.Private)
		return found, err
	})
}

func (r router) Claim(ctx context.Context, have providers.Instance, former value.Value) (providers.Receipt, error) {
	return route(ctx, r, have, providers.Freshness{}, func(ctx context.Context, _ *host, driver providers.Driver) (providers.Receipt, error) {
		if claimer, ok := driver.(providers.Claimer); ok {
			return claimer.Claim(ctx, have, former)
		}
		return providers.Receipt{}, nil
	})
}

// byName is for an object that cannot be given a mark later, and so may be known by nothing but its name.
func byName(want providers.Instance) providers.Instance {
	want.ID, want.Mark = cmp.Or(want.ID, text(want.Properties.Get("name"))), ""
	return want
}

func named(found providers.Found, id virt.UUID, name string) providers.Found {
	found.Mark, found.Properties = markIn(id), found.Properties.With("name", value.String(name))
	return found
}

func (d poolDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	pool, err := d.find(byName(want))
	if err != nil {
		return providers.Found{}, err
	}
	found, err := providers.Inspect(ctx, d, byName(want))
	return named(found, pool.UUID, pool.Name), err
}

func (d networkDriver) Adopt(ctx context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	network, err := d.find(byName(want))
	if err != nil {
		return providers.Found{}, err
	}
	_, defined, err := d.documents(network)
	if err != nil {
		return providers.Found{}, err
	}
	want.Private = value.Null.With("definition", value.String(fingerprint(defined)))
	found, err := providers.Inspect(ctx, d, byName(want))
	return named(found, network.UUID, network.Name), err
}

// locate finds a volume by its name in the pool, its path, or its ID. It returns want with the volume's name.
func (h *host) locate(want providers.Instance) (providers.Instance, *volume, error) {
	p, given := want.Properties, want.ID
	if name := path.Base(given); given != "" && name != text(volumeName(p)) {
		stem, fits := strings.CutSuffix(name, text(p.Get(suffixField.Name)))
		if !fits || p.Has("volume") {
			return want, nil, fmt.Errorf("the template does not name the volume %s; set name: %[1]s", name)
		}
		want.Properties = p.With("name", value.String(stem))
	}
	v, err := h.volumeOf(want)
	if err == nil && strings.Contains(given, "/") && given != v.path() && given != h.volumeID(v.StorageVol) {
		err = fmt.Errorf("%s is not in pool %s, which has %s", given, v.Pool, v.path())
	}
	return want, v, err
}

func (d volumeDriver) Adopt(ctx context.Context, asked providers.Instance, _ value.Value) (providers.Found, error) {
	want, v, err := d.locate(asked)
	if err != nil {
		return providers.Found{}, err
	}
	// A guest can make a raw disk look like any, so this only catches a slip in what was typed.
	if format := text(want.Properties.Get("format")); asked.ID != "" && format != "" && format != v.format() {
		return providers.Found{}, fmt.Errorf("the volume has the format %s, and the template says %s", v.format(), format)
	}
	want.ID, want.Private = v.Name, value.Of(map[string]any{"uploaded": true, "format": v.format()})
	found, err := providers.Inspect(ctx, d, want)
	found.Properties = found.Properties.With("name", want.Properties.Get("name"))
	return found, err
}

// inheritedMarkNote holds the mark of a seed disk's former owner, which stays in it until it is next written.
const inheritedMarkNote = "inherited_mark"

func (d seedDriver) Adopt(_ context.Context, asked providers.Instance, _ value.Value) (providers.Found, error) {
	want, v, err := d.locate(asked)
	if err != nil {
		return providers.Found{}, err
	}
	reading, err := d.read(v)
	mark := markOfSeed(reading.head)
	switch {
	case err != nil:
		return providers.Found{}, err
	case mark == "" && asked.ID == "":
		return providers.Found{}, providers.ErrGone
	case mark == "":
		return providers.Found{}, errors.New("it is not a seed disk that Damper wrote; import it as a Volume, or let Damper make one")
	}
	live := value.Map().With("written", value.Bool(true)).With("name", want.Properties.Get("name"))
	return providers.Found{
		Object:  providers.Object{ID: d.volumeID(v.StorageVol), Mark: mark, Properties: live, Attributes: v.attributes()},
		Private: value.Of(map[string]any{"digest": reading.digest, inheritedMarkNote: string(mark)}),
	}, nil
}

// Adopt takes the definition as the one that was applied, except in the parts that the template wants otherwise, which so show as drift.
func (d domainDriver) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	if want.ID == "" {
		return providers.Found{}, providers.ErrGone
	}
	m, err := d.open(want)
	if err != nil {
		return providers.Found{}, err
	}
	var macs []string
	for _, nic := range m.defined.Devices.Interfaces {
		macs = append(macs, macOf(nic))
	}
	m.private = firstNotes(want).With("macs", value.Strings(macs...)).With("disks", disksIn(m.defined)).With("started", value.Int(time.Now().UnixMilli()))
	m.noteApplied(m.defined)
	mark := markOfDomain(m.domain.UUID, m.defined)

	found, verified := providers.Found{}, value.Map()
	if rendered, err := m.render(want); err != nil {
		found.Caveats = []string{"it could not be compared with the template: " + err.Error()}
	} else if verified, err = m.expect(rendered, want.Properties); err != nil {
		return providers.Found{}, err
	} else if mark == "" {
		found.Caveats = unstated(m.defined, rendered)
	}
	want.Mark = ""
	found.Object, err = m.read(want)
	found.Mark, found.Private, found.Properties = mark, m.private, verified.Merge(found.Properties)
	return found, err
}

// expect notes as applied the parts of rendered that the domain lacks, and returns the properties that it has compared.
func (m *machine) expect(rendered *libvirtxml.Domain, p value.Value) (compared value.Value, err error) {
	applied, err := parseDomain(xmlOf(m.defined), nil)
	if err != nil {
		return value.Null, err
	}
	m.private = m.private.With("disks", disksIn(rendered))
	for _, moved := range m.movedDisks() { // it stays where it lies
		rendered.Devices.Disks[indexOfDisk(rendered.Devices.Disks, targetOf(moved))] = moved
	}
	for _, part := range namedParts {
		if len(part.outline(rendered).differing(part.outline(m.defined))) > 0 {
			part.take(applied, rendered)
		}
		compared = compared.With(part.field, p.Get(part.field))
	}
	m.noteApplied(applied)
	return compared, nil
}

// addedByLibvirt are the devices that a definition gains by itself.
var addedByLibvirt = []string{"audio", "console", "controller", "emulator", "input", "memballoon", "panic", "watchdog"}

// unstated says what a domain that someone else defined would lose once its definition is written from the template.
func unstated(defined, rendered *libvirtxml.Domain) []string {
	var lost []string
	_, has := elementsOf(takeRest, defined)
	_, gets := elementsOf(takeRest, rendered)
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if len(has[name]) > len(gets[name]) && !slices.Contains(addedByLibvirt, name) {
			lost = append(lost, "its "+name+" device")
		}
	}
	if is, asked := defined.OS.Type.Machine, rendered.OS.Type.Machine; asked != "" && asked != is && asked != machineFamily(is) {
		lost = append(lost, "its machine type "+is)
	}
	if (defined.OS.Firmware == "efi" || defined.OS.Loader != nil) && rendered.OS.Firmware != "efi" && rendered.OS.Loader == nil {
		lost = append(lost, "its UEFI firmware")
	}
	caveat := "the first update writes its whole definition from the template"
	if len(lost) > 0 {
		caveat += ", which lacks " + strings.Join(lost, ", ")
	}
	return []string{caveat}
}

// Claim writes only Damper's notes. Their digests are made anew, since the key to the old ones is lost.
func (d domainDriver) Claim(_ context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	m, err := d.open(have)
	if err != nil {
		return providers.Receipt{}, err
	}
	old, notes := notesIn(m.defined), domainNotes{Mark: have.Mark, BootDisk: bootDiskOf(m.defined)}
	if rendered, err := m.render(have); err == nil { // Adopt has told of a failure
		notes.Built = notesIn(rendered).Built
	}
	if m.persistent {
		if err := m.writeNotes(notes, virt.DomainAffectConfig); err != nil {
			return providers.Receipt{}, err
		}
	}
	if m.running != nil {
		if err := m.claimRunning(old, notes); err != nil {
			return providers.Receipt{}, err
		}
	}
	m.applied.Metadata = nil
	notes.addTo(m.applied)
	m.noteApplied(m.applied)
	return providers.Receipt{Private: m.private}, nil
}

// claimRunning takes the old and the new notes of the definition. What waited for a restart goes on waiting.
func (m *machine) claimRunning(old, notes domainNotes) error {
	if err := m.refresh(); err != nil || m.running == nil { // it may have stopped just now
		return err
	}
	was := notesIn(m.running)
	m.notes = domainNotes{Mark: notes.Mark, BootDisk: bootDiskOf(m.running), Built: maps.Clone(orEmpty(notes.Built)), Pending: digests{}}
	for name, digest := range was.Built {
		if digest != old.Built[name] {
			m.notes.Built[name] = digest
		}
	}
	for _, p := range domainParts {
		if was.Pending[p.field] != "" {
			_, _, m.notes.Pending[p.field] = m.gap(p, m.defined)
		}
	}
	return m.saveNotes()
}
