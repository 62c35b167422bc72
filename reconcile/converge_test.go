package reconcile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

func TestConverging(t *testing.T) {
	scenario(t, "builds in order, prunes in reverse, and idles in between", func(s *site) {
		s.pass(state.InSync, "keep Net", "c Server on: @b", "b Port on: @a, seconds: 600", "a Net uses: @keep")
		s.expectWrites("create keep", "create a", "create b", "create c")
		s.pass(state.InSync)
		s.expectWrites()
		s.pass(state.InSync, "keep Net")
		s.expectWrites("delete c", "delete b", "delete a")
	})
	scenario(t, "a replacement is made and put to use before the old object goes", func(s *site) {
		s.built("a Net shape: round", "b Server uses: @a")
		result := s.pass(state.InSync, "a Net shape: square", "b Server uses: @a")
		s.expectWrites("create a", "update b", "delete a")
		s.expect("made", summary(result.Made), "replace a: shape", "update b: uses")
	})
	scenario(t, "the old object goes first, with what stands on it, if both need one slot", func(s *site) {
		s.built("a Net shape: round, slot: x", "b Net on: @a")
		s.pass(state.InSync, "a Net shape: square, slot: x", "b Net on: @a")
		s.expectWrites("delete b", "delete a", "create a", "create b")
	})
	scenario(t, "an object that can release its slot stays until it is unused", func(s *site) {
		s.built("a Port shape: round, slot: x", "b Server uses: @a")
		s.pass(state.InSync, "a Port shape: square, slot: x", "b Server uses: @a")
		s.expectWrites("release a", "create a", "update b", "delete a")
	})
	scenario(t, "a renamed resource takes the slot of its former self", func(s *site) {
		s.built("a Net slot: x")
		s.pass(state.InSync, "b Net slot: x")
		s.expectWrites("delete a", "create b")
	})
	scenario(t, "moved keeps the object, also once the entry is gone", func(s *site) {
		s.built("a Disk")
		s.settings("moved: {a: b}")
		s.pass(state.InSync, "b Disk")
		s.settings("")
		s.pass(state.InSync)
		s.expectWrites("update b")
	})
	for moved, resource := range map[string]string{"{disk: dsk2}": "disk2 Disk", "{disk: disk2}": "disk Disk"} {
		scenario(t, "a move to a resource that is not there is a fault: "+moved, func(s *site) {
			s.built("disk Disk")
			s.settings("moved: " + moved)
			s.expectProblem(s.pass(state.InvalidTemplate, resource), "damper.yaml:2: moved: disk cannot move: the template has no resource")
			s.expectWrites()
		})
	}
	scenario(t, "what a pass makes under an old name stays there", func(s *site) {
		s.settings("moved: {a: b}")
		s.pass(state.InSync, "a Disk", "b Disk uses: @a")
		s.expectWrites("create a", "create b")
	})
	scenario(t, "a name may belong to a resource of the stack, in any order", func(s *site) {
		s.pass(state.InSync, "b Server uses: a", "a Net seconds: 5")
		s.expectWrites("create a", "create b")
		s.pass(state.InSync, "c Net")
		s.expectWrites("create c", "delete b", "delete a")
	})
	scenario(t, "a retained object is let go of", func(s *site) {
		s.built("a Disk | deletion_policy: Retain", "b Net")
		s.approve = false
		s.pass(state.InSync, "b Net")
		s.expectContents("a", "b")
	})
	scenario(t, "an external object is read and never written", func(s *site) {
		s.built("a Disk label: x")
		result := s.pass(state.InSync, "a Disk label: y | external_id: id-1", "b Net label: @a.label", "outputs: {id: {value: @a }}")
		s.expect("output", []string{result.Outputs.Get("id").Text()}, "id-1")
		s.pass(state.InSync, "c Net")
		s.expectContents("a=x", "c")
	})
	scenario(t, "a value that only apply tells reaches those who use it", func(s *site) {
		s.built("a Net label: x", "b Net label: @a.label")
		s.expect("plan", summary(s.plan("a Net label: y", "b Net label: @a.label").Pending), "update a: label", "update b: label")
		s.pass(state.InSync)
		s.expectContents("a=y", "b=y")
	})
	scenario(t, "a change of type replaces", func(s *site) {
		s.built("a Net")
		s.pass(state.InSync, "a Port")
		s.expectWrites("create a", "delete a")
	})
}

func TestDrift(t *testing.T) {
	scenario(t, "is told from a change in git, and repaired", func(s *site) {
		s.built("a Net label: x", "b Net label: x", "c Server")
		s.tamper("a", setLabel("tampered"))
		s.tamper("c", nil)
		s.expect("plan", summary(s.plan("a Net label: x", "b Net label: y", "c Server").Pending), "update a: label (drift)", "update b: label", "create c (drift)")
		s.expectWrites()
		s.approve = false
		s.pass(state.InSync)
		s.expectContents("a=x", "b=y", "c")
	})
	scenario(t, "that git catches up with needs no write", func(s *site) {
		s.built("a Net label: x")
		s.tamper("a", setLabel("y"))
		s.pass(state.InSync, "a Net label: y")
		s.expectWrites()
	})
	scenario(t, "can be ignored, while changes in git still apply", func(s *site) {
		s.settings("ignore_drift: ['a:label']")
		s.built("a Net label: x", "b Server shape: @a.label", "outputs: {label: {value: @a.label }}")
		s.tamper("a", setLabel("by hand"))
		result := s.pass(state.InSync)
		s.expectWrites()
		s.expect("live output", []string{result.Outputs.Get("label").Text()}, "by hand")
		s.pass(state.InSync, "a Net label: y")
		s.expectContents("a=y")
	})
	scenario(t, "a name stays pinned until a new object needs it", func(s *site) {
		s.built("a Server image: base")
		s.images["base"] = "image-2"
		s.pass(state.InSync)
		s.expectWrites()
		s.tamper("a", nil)
		s.pass(state.InSync)
		s.expect("image", []string{s.objects["id-2"].properties.Get("image").Text()}, "image-2")
	})
	scenario(t, "a missing image stops only the repair that needs it", func(s *site) {
		s.built("a Server image: base", "b Net label: x")
		clear(s.images)
		s.tamper("a", nil)
		s.tamper("b", setLabel("tampered"))
		s.expectProblem(s.pass(state.Failed), `app.yaml:3: a: toy.image "base"`)
		s.expectContents("b=x")
	})
	scenario(t, "an object that cannot be read is not taken for gone", func(s *site) {
		s.built("a Server", "b Net label: x")
		s.tamper("b", setLabel("tampered"))
		s.fail("read a", errLost)
		s.expectProblem(s.pass(state.Failed), "could not be read")
		s.expectWrites("update b")
	})
	scenario(t, "is only reported in observe mode", func(s *site) {
		s.built("a Net label: x")
		s.settings("mode: observe")
		s.tamper("a", setLabel("tampered"))
		s.expect("pending", summary(s.pass(state.OutOfSync).Pending), "update a: label (drift)")
		s.expectWrites()
	})
}

func TestFailures(t *testing.T) {
	refused := fmt.Errorf("%w: over quota", providers.ErrRefused)
	scenario(t, "a failure holds up its dependants and all pruning, and nothing else", func(s *site) {
		s.built("old Net")
		s.fail("create a", refused)
		s.expectProblem(s.pass(state.Failed, "a Net", "b Net uses: @a", "c Net"), "app.yaml:3: a: refused: over quota")
		s.expectContents("c", "old")
		s.fail("", nil)
		s.pass(state.InSync)
		s.expectContents("a", "b", "c")
	})
	scenario(t, "a create whose reply is lost makes one object", func(s *site) {
		s.fail("create a reply", errLost)
		s.pass(state.InSync, "a Server")
		s.expectWrites("create a")
	})
	scenario(t, "a create that never arrived is sent again", func(s *site) {
		tries := 0
		s.trouble = func(call string) error {
			if call == "create a" {
				if tries++; tries == 1 {
					return errLost
				}
			}
			return nil
		}
		s.pass(state.InSync, "a Server")
		s.expectContents("a")
	})
	scenario(t, "an object that turns up late is not left beside its twin", func(s *site) {
		hidden := map[string]*thing{}
		s.trouble = func(call string) error {
			if call != "create a reply" {
				return nil
			}
			if len(hidden) == 0 {
				hidden, s.objects = s.objects, hidden
				return errLost
			}
			s.objects["id-1"] = hidden["id-1"]
			return nil
		}
		s.approve = false
		s.pass(state.InSync, "a Server")
		s.expectWrites("create a", "create a", "delete a")
		s.expectContents("a")
	})
	scenario(t, "an object that never worked is left to look at, and then cleared without approval", func(s *site) {
		s.approve = false
		s.expectProblem(s.pass(state.Failed, "a Server shape: doomed, seconds: 3"), "a: no valid host")
		s.expectWrites("create a")
		s.pass(state.Failed)
		s.expectWrites("delete a", "create a")
		s.pass(state.InSync, "a Server")
		s.expectContents("a")
	})
	scenario(t, "a build that does not end times out", func(s *site) {
		s.expectProblem(s.pass(state.Failed, "a Server seconds: 4000"), "still busy after 1h0m0s: building")
	})
	scenario(t, "an OS::Heat::Stack sets a timeout of its own", func(s *site) {
		s.files["inner.yaml"] = template("a Server seconds: 400")
		s.files["app.yaml"] = []byte("heat_template_version: wallaby\nresources:\n" +
			"  inner: {type: OS::Heat::Stack, properties: {template: {get_file: inner.yaml}, timeout: 5}}")
		s.expectProblem(s.pass(state.Failed), "still busy after 5m0s: building")
	})
	scenario(t, "an update that has no effect is not tried for ever", func(s *site) {
		s.built("a Net label: x")
		s.trouble = func(string) error { setLabel("x")(s.objects["id-1"]); return nil }
		s.expectProblem(s.pass(state.Failed, "a Net label: y"), "still differs in label")
	})
	scenario(t, "a deletion that fails stays on record", func(s *site) {
		s.built("a Net", "b Net")
		s.fail("delete b", errLost)
		s.expectProblem(s.pass(state.Failed, "a Net"), "b: connection reset")
		s.fail("", nil)
		s.pass(state.InSync)
		s.expectContents("a")
	})
	scenario(t, "reverting a replacement that stalled brings the old object back", func(s *site) {
		s.built("a Disk shape: round", "b Net uses: @a")
		s.fail("update b", refused)
		s.pass(state.Failed, "a Disk shape: square", "b Net uses: @a")
		s.fail("", nil)
		s.pass(state.InSync, "a Disk shape: round", "b Net uses: @a")
		if s.objects["id-1"] == nil || len(s.objects) != 2 {
			s.t.Errorf("the first disk should be the one that is left: %v", s.objects)
		}
	})
	scenario(t, "credentials for another project change nothing", func(s *site) {
		s.built("a Disk")
		s.scope, s.objects = "project two", map[string]*thing{}
		s.expectProblem(s.pass(state.Failed), "built in project one, but the credentials are for project two")
		s.expectWrites()
	})
	scenario(t, "a failed login is reported once, beside the faults of the template", func(s *site) {
		s.fail("login", errLost)
		result := s.pass(state.InvalidTemplate, "a Server image: base, lable: x", "b Sever image: base")
		s.expect("problems", result.Problems(),
			`app.yaml:3: a: Toy::Server has no property "lable"; did you mean "label"?`,
			`app.yaml:4: b: unknown resource type "Toy::Sever"; did you mean "Toy::Server"?`,
			"damper.yaml:2: connection reset")
	})
	scenario(t, "no secret shows in an error or in drift", func(s *site) {
		const parameters = "parameters: {key: {type: string, hidden: true, default: CANARY-1}}"
		s.built("a Net label: {get_param: key}, slot: {get_param: key}", parameters)
		s.tamper("a", setLabel("CANARY-2"))
		result := s.pass(state.Failed, "a Net label: {get_param: key}, slot: {get_param: key}", "b Net slot: {get_param: key}", parameters)
		shown := fmt.Sprint(result.Problems(), result.Plan.Visible()[0].Fields[0].Old)
		if strings.Contains(shown, "CANARY") || !strings.Contains(shown, "is taken") {
			s.t.Errorf("shown: %s", shown)
		}
	})
}
