package libvirt

import (
	"slices"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/damperhq/damper/internal/value"
)

// staleShutdown is how long past its timeout a request to shut down still counts. After that the guest is asked again.
const staleShutdown = time.Hour

// passingPauses are those that libvirt ends by itself.
var passingPauses = []virt.DomainPausedReason{
	virt.DomainPausedMigration, virt.DomainPausedSave, virt.DomainPausedDump, virt.DomainPausedShuttingDown,
	virt.DomainPausedSnapshot, virt.DomainPausedStartingUp, virt.DomainPausedPostcopy,
}

func (m *machine) power() string {
	switch {
	case m.state == virt.DomainShutoff:
		return "stopped"
	case m.state == virt.DomainCrashed:
		return "crashed"
	case m.state == virt.DomainPmsuspended:
		return "suspended"
	case m.state == virt.DomainPaused && !slices.Contains(passingPauses, virt.DomainPausedReason(m.reason)):
		return "paused"
	}
	return "running"
}

func (m *machine) start() error {
	switch m.power() {
	case "running":
		return nil
	case "paused":
		return m.DomainResume(m.domain)
	case "suspended":
		return m.DomainPmWakeup(m.domain, 0)
	case "crashed":
		if err := m.DomainDestroy(m.domain); err != nil {
			return err
		}
	}
	untouched := m.applied != nil && xmlOf(m.applied) == xmlOf(m.defined)
	if err := m.DomainCreate(m.domain); err != nil {
		return err
	}
	// A first start may add to the definition: the path of UEFI's variables.
	before := m.defined
	if err := m.refresh(); err != nil {
		return err
	}
	if before.OS.NVRam = m.defined.OS.NVRam; untouched {
		m.noteApplied(before)
	}
	return nil
}

func seconds(v value.Value) time.Duration { return time.Duration(v.Reveal().Int()) * time.Second }

// shuttingDown reports whether the guest has been asked to, and still has time.
func (m *machine) shuttingDown(p value.Value) bool {
	return m.running != nil && time.Since(m.notes.Shutdown) < seconds(p.Get("shutdown_timeout"))
}

// stop asks the guest to shut down. Called again once its time is up, it cuts the power.
func (m *machine) stop(p value.Value) error {
	var err error
	switch patience := seconds(p.Get("shutdown_timeout")); {
	case m.running == nil, m.shuttingDown(p):
	case patience == 0, m.power() == "crashed", time.Since(m.notes.Shutdown) < patience+staleShutdown:
		err = m.DomainDestroy(m.domain)
	default:
		m.notes.Shutdown = time.Now().UTC()
		if err = declined(m.start()); err == nil {
			err = m.saveNotes()
		}
		if err == nil {
			err = declined(m.DomainShutdown(m.domain))
		}
	}
	if hasCode(err, virt.ErrOperationInvalid) { // it has stopped by itself
		return nil
	}
	return err
}

// forgetShutdown is for a domain that is wanted running again, so that the next stop asks first.
func (m *machine) forgetShutdown() error {
	if m.running == nil || m.notes.Shutdown.IsZero() {
		return nil
	}
	m.notes.Shutdown = time.Time{}
	return m.saveNotes()
}
