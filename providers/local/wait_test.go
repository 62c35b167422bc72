package local_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

const waiting = `
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  server: {type: Test::Server, properties: {user_data: {get_attr: [handle, curl_cli]}}}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 6000, count: 1}}
outputs:
  data: {value: {get_attr: [wait, data]}}
  url: {value: {get_attr: [handle, endpoint]}}
`

func TestWaitCondition(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.boot = func(m *machine) {
			time.Sleep(5000 * time.Second) // longer than a stack may take
			m.signal(`{"data": {"port": 80}}`)
			time.Sleep(100 * time.Second)
			m.signal(`{"id": "b"}`)
		}
		r.takes(5000*time.Second, func() {
			r.interrupt(waiting, 4950*time.Second)
			r.apply(waiting, "wait wait")
		})
		r.expect("data", `{"1": {"port": 80}}`)
		url := r.output("url")
		if shown := r.Outputs().String(); strings.Contains(shown, url) {
			t.Errorf("the URL is shown: %s", shown)
		}

		r.restart()
		r.apply(strings.Replace(waiting, "count: 1", "count: 2", 1), "update wait: count")
		r.expect("data", `{"1": {"port": 80}, "b": null}`)
		r.expect("url", url)

		r.apply("", "delete wait", "delete server", "delete handle")
		if status, _ := r.call(http.MethodPost, url, ""); status != http.StatusNotFound {
			t.Errorf("the URL outlives its handle: status %d", status)
		}
	})
}

func TestCloudFormationWaitCountsAnEarlySignal(t *testing.T) {
	const template = `
resources:
  handle: {type: AWS::CloudFormation::WaitConditionHandle}
  server: {type: Test::Server, properties: {user_data: {get_resource: handle}}}
  pause: {type: OS::Heat::Delay, properties: {min_wait: 60}}
  wait: {type: AWS::CloudFormation::WaitCondition, depends_on: pause, properties: {Handle: {get_resource: handle}, Timeout: "1"}}
outputs: {data: {value: {get_attr: [wait, Data]}}}
`
	run(t, func(_ *testing.T, r *rig) {
		r.boot = func(m *machine) { m.signal(`{"Status": "SUCCESS", "Reason": "", "UniqueId": "a", "Data": "OK"}`) }
		r.apply(template, "create handle", "create server", "create pause", "create wait")
		r.expect("data", `{"a": "OK"}`)
	})
}

func TestALateSignalEndsAWaitThatTimedOut(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.boot = func(m *machine) { time.Sleep(6050 * time.Second); m.signal("") }
		r.takes(6000*time.Second, func() {
			r.interrupt(waiting, 5950*time.Second)
			r.fails(waiting, "timed out after 6000 seconds", "no guest has called")
		})
		r.apply(waiting, "replace wait")
	})
}

func TestFailureStandsUntilTheHandleIsRenamed(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.boot = func(m *machine) { m.signal(`{"status": "FAILURE", "reason": "no disk"}`) }
		r.takes(0, func() { r.fails(waiting, `"no disk"`) })
		for range 5 {
			r.fails(waiting, `"no disk"`)
		}
		if records, err := r.store.Records(t.Context(), r.Name); err != nil || len(records) > 4 {
			t.Errorf("retries have piled up %d records (%v)", len(records), err)
		}
		r.boot = func(m *machine) { m.signal("") }
		r.Apply(header + strings.NewReplacer("handle: {type", "fresh: {type", "[handle", "[fresh", "resource: handle", "resource: fresh").Replace(waiting))
	})
}

func TestHandleTransports(t *testing.T) {
	const template = `
resources:
  handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: TRANSPORT}}
  server: {type: Test::Server, properties: {user_data: {get_attr: [handle, signal]}}}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 60}}
`
	run(t, func(_ *testing.T, r *rig) {
		r.takes(0, func() { r.Apply(header + strings.Replace(template, "TRANSPORT", "NO_SIGNAL", 1)) })
		r.boot = func(m *machine) { time.Sleep(30 * time.Second); m.signal("") }
		r.takes(30*time.Second, func() { r.Apply(header + strings.Replace(template, "TRANSPORT", "TEMP_URL_SIGNAL", 1)) })
		r.fails(strings.NewReplacer("TRANSPORT", "TEMP_URL_SIGNAL", "resource: handle", "resource: server").Replace(template), "is not a wait condition handle")
	})
}
