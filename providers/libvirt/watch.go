package libvirt

import (
	"context"
	"sync"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/providers"
)

// domainEvents are those that tell of drift. An edit with virsh is a lifecycle event.
var domainEvents = []virt.DomainEventID{virt.DomainEventIDLifecycle, virt.DomainEventIDDeviceAdded, virt.DomainEventIDDeviceRemoved}

// subscribe asks for events, which the wire then picks up.
func (h *host) subscribe() error {
	for _, event := range domainEvents {
		if _, err := h.ConnectDomainEventCallbackRegisterAny(int32(event), nil); err != nil {
			return err
		}
	}
	// A host may lack the daemon for networks or the one for storage, and then has nothing to tell of them.
	_, _ = h.ConnectNetworkEventRegisterAny(int32(virt.NetworkEventIDLifecycle), nil)
	_, _ = h.ConnectStoragePoolEventRegisterAny(int32(virt.StoragePoolEventIDLifecycle), nil)
	return nil
}

// watches knows which events concern the objects that have been read.
type watches struct {
	mu      sync.Mutex
	changed func(providers.Mark) // nil while nobody listens
	objects map[providers.Mark]watch
}

type watch struct {
	link *link
	// subject is the object itself, or the pool of a volume, which has no events of its own.
	subject virt.UUID
	volume  string // its key, for a volume
}

// Watch implements providers.Watcher.
func (p *Provider) Watch(ctx context.Context, changed func(providers.Mark)) {
	p.watches.listen(changed)
	<-ctx.Done()
	p.watches.listen(nil)
}

func (w *watches) listen(changed func(providers.Mark)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed = changed
}

// add comes before a reading, so that no event can fall between the two.
func (w *watches) add(mark providers.Mark, subject virt.UUID, l *link) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.objects == nil {
		w.objects = map[providers.Mark]watch{}
	}
	if w.objects[mark].link != l {
		w.objects[mark] = watch{link: l, subject: subject}
	}
}

// place says where the volume of a mark lies.
func (w *watches) place(mark providers.Mark, pool virt.UUID, key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known, ok := w.objects[mark]; ok {
		w.objects[mark] = watch{known.link, pool, key}
	}
}

func (w *watches) remove(mark providers.Mark) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.objects, mark)
}

// hasVolume reports whether a volume has been read as another object of the stack that sibling belongs to.
func (w *watches) hasVolume(sibling providers.Mark, pool virt.UUID, key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for mark, known := range w.objects {
		if known.subject == pool && known.volume == key && mark != sibling && mark.Stack() == sibling.Stack() {
			return true
		}
	}
	return false
}

// wake tells of the objects on a link that subject concerns, or of all if it is nil.
func (w *watches) wake(l *link, subject *virt.UUID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for mark, known := range w.objects {
		if w.changed != nil && known.link == l && (subject == nil || known.subject == *subject) {
			w.changed(mark)
		}
	}
}

func (w *watches) listensTo(l *link) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, known := range w.objects {
		if known.link == l {
			return w.changed != nil
		}
	}
	return false
}
