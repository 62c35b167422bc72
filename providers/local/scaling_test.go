package local_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func scaling(group, policy string) string {
	return `
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {resource: {type: OS::Heat::TestResource}, min_size: 1, cooldown: 60, ` + group + `}
  up:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, ` + policy + `}
outputs:
  url: {value: {get_attr: [up, signal_url]}}
  size: {value: {get_attr: [group, current_size]}}
`
}

func TestScaling(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		template := scaling("max_size: 5, desired_capacity: 2", "scaling_adjustment: 1")
		r.Apply(header + template)
		url := r.output("url")
		alarm := func(want string) {
			t.Helper()
			if _, reply := r.call(http.MethodPost, url, ""); !strings.Contains(reply.String(), want) {
				t.Errorf("got %s, want %q", reply, want)
			}
		}
		alarm("cooling down")
		time.Sleep(time.Minute)
		alarm("from 2 to 3")
		alarm("cooling down")
		r.restart()
		if changes := r.Apply(header + template); len(changes) != 1 || !strings.HasPrefix(changes[0], "create group[2]") {
			t.Errorf("applied %q", changes)
		}

		r.Apply(header + scaling("max_size: 4, desired_capacity: 2", "scaling_adjustment: 9, cooldown: 0"))
		r.expect("size", "3")
		time.Sleep(time.Minute)
		alarm("from 3 to 4")
		alarm("the size stays 4")

		for _, step := range [][2]string{{"max_size: 3, desired_capacity: 2", "3"}, {"max_size: 9", "3"}, {"max_size: 9, desired_capacity: 1", "1"}} {
			r.Apply(header + scaling(step[0], "scaling_adjustment: 1"))
			r.expect("size", step[1])
		}
		r.expect("url", url)
		r.Destroy()
		alarm("not found")
	})
}
