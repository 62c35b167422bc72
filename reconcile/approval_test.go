package reconcile_test

import (
	"bytes"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

func TestApproval(t *testing.T) {
	scenario(t, "data stays, with all that is tied to it, while the rest goes on", func(s *site) {
		s.built("port Port", "server Server on: @port", "link Net on: @server", "spare Net", "keep Net")
		s.approve = false
		s.pass(state.AwaitsApproval, "keep Net label: x")
		s.expectContents("keep=x", "link", "port", "server")
		s.approve = true
		s.pass(state.InSync)
		s.expectContents("keep=x")
	})
	scenario(t, "nothing is taken from a server whose replacement is held", func(s *site) {
		s.built("port Port shape: round, slot: x", "server Server on: @port")
		s.approve = false
		s.pass(state.AwaitsApproval, "port Port shape: square, slot: x", "server Server on: @port")
		s.expectWrites()
	})
	scenario(t, "destructive: allow needs none", func(s *site) {
		s.settings("destructive: allow")
		s.approve = false
		s.built("a Disk shape: round")
		s.pass(state.InSync, "a Disk shape: square")
		s.expectWrites("create a", "delete a")
	})
	scenario(t, "an empty disk does not silently stand in for a lost one", func(s *site) {
		s.built("a Disk")
		s.approve = false
		s.tamper("a", nil)
		s.pass(state.AwaitsApproval)
		s.pass(state.AwaitsApproval)
		s.expectWrites()
	})
	scenario(t, "a server that fails after it has worked is not replaced unasked", func(s *site) {
		s.built("a Server")
		s.approve = false
		s.tamper("a", func(o *thing) { o.failed = true })
		s.pass(state.AwaitsApproval)
		s.expectWrites()
	})
	scenario(t, "nor is one that worked while its creation could not be completed", func(s *site) {
		s.approve = false
		s.trouble = func(call string) error {
			if call == "create a reply" {
				setLabel("")(s.objects["id-1"])
			}
			return map[string]error{"update a": errLost}[call]
		}
		s.pass(state.Failed, "a Server label: x")
		s.tamper("a", func(o *thing) { o.failed = true })
		s.pass(state.AwaitsApproval)
		s.expectWrites("create a")
	})
	scenario(t, "manual mode holds every change", func(s *site) {
		s.settings("mode: manual")
		s.approve = false
		s.pass(state.AwaitsApproval, "a Net")
		s.expectWrites()
	})
	for name, accident := range map[string]func(*site){
		"an emptied template":        func(s *site) { s.files["app.yaml"] = template() },
		"a damper.yaml that is gone": func(s *site) { delete(s.files, "damper.yaml") },
	} {
		scenario(t, name+" deletes nothing unasked", func(s *site) {
			s.built("a Net")
			s.approve = false
			accident(s)
			s.pass(state.AwaitsApproval)
			s.expectWrites()
		})
	}
	for name, accident := range map[string]func(*site){
		"a template with no text":     func(s *site) { s.files["app.yaml"] = nil },
		"a template that is not YAML": func(s *site) { s.files["app.yaml"] = []byte("resources: [") },
		"a template that has moved":   func(s *site) { s.files["other.yaml"] = s.files["app.yaml"]; delete(s.files, "app.yaml") },
		"a mistyped section": func(s *site) {
			s.files["app.yaml"] = bytes.Replace(s.files["app.yaml"], []byte("resources"), []byte("resourcs"), 1)
		},
		"a damper.yaml with no text":    func(s *site) { s.files["damper.yaml"] = nil },
		"a damper.yaml that is cut off": func(s *site) { s.files["damper.yaml"] = []byte("stacks:\n") },
		"a mistyped key in damper.yaml": func(s *site) { s.files["damper.yaml"] = []byte("stack: {app: {template: app.yaml}}") },
		"a mistyped damper.yaml":        func(s *site) { s.files["dampr.yaml"] = s.files["damper.yaml"]; delete(s.files, "damper.yaml") },
	} {
		scenario(t, name+" deletes nothing, even with destructive: allow and an unrelated stack beside it", func(s *site) {
			s.settings("destructive: allow")
			s.files["more/damper.yaml"], s.files["more/b.yaml"] = []byte("stacks: {unrelated: {template: b.yaml}}"), template("b Net")
			s.built("a Net")
			s.approve = false
			accident(s)
			s.passUntil(s.t.Context())
			s.expectContents("a", "b")
			if status, _ := s.Store.Status(s.t.Context(), "app"); status.Condition != state.InvalidTemplate && status.Condition != state.AwaitsApproval {
				s.t.Errorf("the stack is %s", status.Condition)
			}
		})
	}
	scenario(t, "a broken damper.yaml is not an empty one", func(s *site) {
		s.built("a Net label: x")
		s.files["damper.yaml"] = []byte("stacks: [")
		s.tamper("a", setLabel("tampered"))
		s.pass(state.InvalidTemplate)
		s.expectContents("a=x")
	})
	scenario(t, "a stack that leaves damper.yaml is pruned and forgotten", func(s *site) {
		s.built("a Net")
		s.approve = false
		s.files["damper.yaml"] = []byte("stacks: {}")
		s.pass(state.InSync)
		s.expectContents()
		if stacks, _ := s.Store.Stacks(s.t.Context()); len(stacks) > 0 {
			s.t.Errorf("still recorded: %v", stacks)
		}
	})
}
