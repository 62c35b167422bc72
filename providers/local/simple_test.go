package local_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/value"
)

// one returns a template with one resource r, and its attribute as output o.
func one(kind, properties, attribute string) string {
	template := fmt.Sprintf("resources: {r: {type: OS::Heat::%s, properties: {%s}}}\n", kind, properties)
	if attribute != "" {
		template += fmt.Sprintf("outputs: {o: {value: {get_attr: [r, %s]}}, id: {value: {get_resource: r}}}\n", attribute)
	}
	return template
}

func TestRandomStringIsMadeOnce(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.apply(one("RandomString", "", "value"), "create r")
		first := r.output("o")
		r.expect("id", first)
		if shown := r.Outputs().String(); len(first) != 32 || strings.Contains(shown, first) {
			t.Errorf("%q is shown as %s", first, shown)
		}
		r.restart()
		r.apply(one("RandomString", "character_classes: [{class: lettersdigits}]", "value"))
		r.expect("o", first)
		r.apply(one("RandomString", "salt: new", "value"), "replace r: salt")
		if r.output("o") == first {
			t.Error("a new salt kept the value")
		}
		r.apply("", "delete r")
	})
}

func TestRandomStringKeepsToItsCharacters(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for properties, pattern := range map[string]string{
			"sequence: octdigits, length: 512":                                                    `^[0-7]{512}$`,
			"character_classes: [{class: hexdigits}], length: 100":                                `^[0-9A-F]{100}$`,
			"character_classes: [], character_sequences: [{sequence: éß}], length: 9":             `^[éß]{9}$`,
			"character_sequences: [{sequence: '@', min: 4}], length: 5":                           `^@*[[:alnum:]]@*$`,
			"character_classes: [{class: digits, min: 2}, {class: lowercase, min: 1}], length: 3": `^\d*[a-z]\d*$`,
		} {
			r.Apply(header + one("RandomString", properties, "value"))
			if got := r.output("o"); !regexp.MustCompile(pattern).MatchString(got) {
				t.Errorf("%s gives %q", properties, got)
			}
		}
	})
}

func TestValueAndNone(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.apply(one("Value", "value: '12'", "value"), "create r")
		r.apply(one("Value", "value: '12', type: number", "value"), "update r: value, type")
		r.apply(one("Value", "value: 12, type: number", "value"))
		r.Apply(header + one("Value", `value: '{"a": [1]}', type: json`, "value, a"))
		r.expect("o", "[1]")
		r.Apply(header + one("None", "anything: [at, all]", "whatever"))
		r.expect("o", "null")
		r.apply("", "delete r")
	})
}

func TestTestResource(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		const slow = "wait_secs: 100, action_wait_secs: {update: 200}, "
		r.takes(100*time.Second, func() { r.apply(one("TestResource", slow+"value: a", "output"), "create r") })
		r.takes(200*time.Second, func() { r.apply(one("TestResource", slow+"value: b", "output"), "update r: value") })
		r.expect("o", "b")
		r.takes(100*time.Second, func() { r.apply("", "delete r") })

		r.fails(one("TestResource", "fail: true", ""), "fail is true")
		r.apply(one("TestResource", "update_replace: true", ""), "replace r: update_replace, fail")
		r.apply(one("TestResource", "update_replace: true, value: c", ""), "replace r: value")
	})
}

func TestDelay(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.takes(2*time.Hour, func() {
			r.interrupt(one("Delay", "min_wait: 7200, max_jitter: 2", ""), 119*time.Minute)
			r.Apply(header + one("Delay", "min_wait: 7200, max_jitter: 2", ""))
		})
		r.takes(0, func() {
			r.apply(one("Delay", "min_wait: 90, actions: [DELETE]", ""), "update r: min_wait, max_jitter, actions")
		})
		r.takes(90*time.Second, func() { r.apply("", "delete r") })
	})
}

func TestMessageFollowsItsConfigs(t *testing.T) {
	const template = `
resources:
  password: {type: OS::Heat::RandomString}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh\necho WORD"}}
  cloud:
    type: OS::Heat::CloudConfig
    properties: {cloud_config: {password: {get_resource: password}, mode: 0755}}
  inner: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: script}, filename: a.sh, subtype: x-shellscript}]}}
  outer:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - {config: {get_resource: inner}, type: multipart}
        - {config: {get_resource: cloud}}
        - {config: inline, filename: cloud-boothook.sh}
        - {config: dropped, type: multipart}
outputs: {o: {value: {get_attr: [outer, config]}}}
`
	const part = "\n--==damper-1==\nContent-Type: text/%s; charset=\"us-ascii\"\nMIME-Version: 1.0\nContent-Transfer-Encoding: 7bit\n%s"
	run(t, func(t *testing.T, r *rig) {
		r.apply(template, "create password", "create script", "create cloud", "create inner", "create outer")
		r.apply(strings.Replace(template, "WORD", "new", 1), "update script: config", "update inner: parts", "update outer: parts")
		want := "Content-Type: multipart/mixed; boundary=\"==damper-1==\"\nMIME-Version: 1.0\n" +
			fmt.Sprintf(part, "x-shellscript", "Content-Disposition: attachment; filename=a.sh\n\n#!/bin/sh\necho new") +
			fmt.Sprintf(part, "plain", "\n#cloud-config\nmode: 493\npassword: "+value.Mask+"\n") +
			fmt.Sprintf(part, "cloud-boothook", "Content-Disposition: attachment; filename=cloud-boothook.sh\n\ninline") +
			"\n--==damper-1==--\n"
		// YAML quotes some passwords and not others.
		if got := strings.ReplaceAll(r.Outputs().Get("o").Text(), `"`+value.Mask+`"`, value.Mask); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestFaultsAreNamedBeforeAnyWrite(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for _, test := range [][3]string{
			{"RandomString", "length: 513", "513 is not between 1 and 512"},
			{"RandomString", "length: 2, character_classes: [{min: 3}]", "less than the 3 characters"},
			{"RandomString", "character_classes: []", "no character to choose"},
			{"RandomString", "character_sequences: [{sequence: ''}]", "no character to choose"},
			{"Value", "value: x, type: number", "expected a number"},
			{"Delay", "min_wait: -1", "-1 is less than 0"},
			{"TestResource", "client_name: nova", "client_name is not supported"},
			{"SoftwareConfig", "inputs: [{name: a, type: Number, default: x}]", "expected a number"},
			{"SoftwareComponent", "configs: [{tool: a}, {tool: b, actions: [UPDATE]}]", "more than one config"},
			{"SoftwareDeployment", "server: s, config: 6ba7b810-9dad-11d1-80b4-00c04fd430c8", "not a config resource of this stack"},
			{"WaitConditionHandle", "signal_transport: ZAQAR_SIGNAL", "ZAQAR_SIGNAL is not supported"},
			{"WaitCondition", "handle: h, timeout: 43201", "not between 1 and 43200"},
			{"ScalingPolicy", "auto_scaling_group_id: g, adjustment_type: exact_capacity, scaling_adjustment: 1, min_adjustment_step: 1", "needs adjustment_type"},
			{"AutoScalingGroup", "min_size: 2, max_size: 1, resource: {type: OS::Heat::None}", "more than max_size"},
			{"AutoScalingGroup", "min_size: 0, max_size: 1, desired_capacity: 2, resource: {type: OS::Heat::None}", "not between min_size"},
		} {
			r.fails(one(test[0], test[1], ""), ":2: ", test[2])
		}
		if left := r.Plan(header); len(left) > 0 {
			t.Errorf("something was written: %s", left)
		}
	})
}
