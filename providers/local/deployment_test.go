package local_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/value"
)

func deploying(properties string) string {
	return `
parameters: {password: {type: string, hidden: true, default: hunter22}}
resources:
  server: {type: Test::Server}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: "#!/bin/sh"
      inputs: [{name: word, default: 1}, {name: version, replace_on_change: true}]
      outputs: [{name: result}, {name: trouble, error_output: true}]
  job:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: config}, ` + properties + `}
  user: {type: OS::Heat::TestResource, properties: {value: {get_attr: [job, result]}}}
outputs: {o: {value: {get_attr: [user, output]}}}
`
}

// agent gives servers an agent that answers as work says, and returns its log of actions.
func (r *rig) agent(work func(job, inputs value.Value) string) (log func() []string) {
	var actions []string
	r.boot = func(m *machine) {
		m.serve(func(job, inputs value.Value) string {
			r.mu.Lock()
			actions = append(actions, inputs.Get("deploy_action").Text())
			r.mu.Unlock()
			return work(job, inputs)
		})
	}
	return func() []string {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Clone(actions)
	}
}

func echo(_, inputs value.Value) string {
	return fmt.Sprintf(`{"deploy_status_code": 0, "result": %s}`, inputs.Get("word"))
}

func TestDeploymentRunsOnceForEachAction(t *testing.T) {
	const actions = "actions: [CREATE, UPDATE, DELETE], "
	run(t, func(t *testing.T, r *rig) {
		log := r.agent(echo)
		r.apply(deploying(actions), "create server", "create config", "create job", "create user")
		r.expect("o", "1")
		r.restart()
		r.apply(deploying(actions+"input_values: {word: two}"), "update job: input_values", "update user: value")
		r.expect("o", "two")
		r.apply(deploying(actions), "update job: input_values", "update user: value")
		r.apply(deploying(actions+"input_values: {version: 2}"), "replace job: input_values", "update user: value")
		r.apply("", "delete user", "delete job", "delete config", "delete server")
		if want := []string{"CREATE", "UPDATE", "UPDATE", "CREATE", "DELETE", "DELETE"}; !slices.Equal(log(), want) {
			t.Errorf("the guest ran %s, want %s", log(), want)
		}
	})
}

func TestUnlistedActionsRunNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		log := r.agent(echo)
		r.Apply(header + deploying("actions: [CREATE]"))
		r.Apply(header + deploying("actions: [CREATE], input_values: {word: two}"))
		r.expect("o", "1")
		r.Destroy()
		if !slices.Equal(log(), []string{"CREATE"}) {
			t.Errorf("the guest ran %s", log())
		}
	})
}

func TestOnlyTheFirstAnswerToThisJobCounts(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		var previous string
		r.agent(func(job, inputs value.Value) string {
			if previous != "" {
				r.call(http.MethodPost, previous, `{"result": "stale"}`)
			}
			previous = inputs.Get("deploy_signal_id").Text()
			r.call(http.MethodPost, previous, echo(job, inputs))
			return `{"deploy_status_code": 1}`
		})
		r.Apply(header + deploying(""))
		r.Apply(header + deploying("input_values: {word: two}"))
		r.expect("o", "two")
	})
}

func TestDeploymentSaysWhyItFailed(t *testing.T) {
	for want, answer := range map[string]string{
		`exit status "3"; stderr: "no disk"`:     `{"deploy_status_code": 3, "deploy_stderr": "no disk"}`,
		`error output "trouble": "bad"`:          `{"trouble": "bad"}`,
		"fetched the job and has not answered":   "",
		"answer was refused: the body is a list": "[]",
		"the guest has never polled":             "no agent",
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				if answer != "no agent" {
					r.agent(func(_, _ value.Value) string { return answer })
				}
				if !strings.HasPrefix(answer, "{") {
					r.interrupt(deploying(""), 59*time.Minute)
				}
				r.fails(deploying(""), want)
			})
		})
	}
}

func TestOutputsOfAJobWithASecretAreSecret(t *testing.T) {
	const secret = "input_values: {word: {get_param: password}}"
	run(t, func(t *testing.T, r *rig) {
		answers := []string{`{"deploy_status_code": 1, "deploy_stderr": "aHVudGVyMjI="}`, `{"result": "aHVudGVyMjI="}`}
		r.agent(func(_, _ value.Value) (answer string) { answer, answers = answers[0], answers[1:]; return answer })
		r.fails(deploying(secret), `stderr: "`+value.Mask)
		r.Apply(header + deploying(secret))
		r.expect("o", "aHVudGVyMjI=")
		if shown := r.Outputs().Get("o").Text(); shown != value.Mask {
			t.Errorf("it is shown as %s", shown)
		}
	})
}

func TestARetryIsNeitherDoubledNorUndone(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		template := deploying("actions: [CREATE, DELETE]")
		log := r.agent(echo)
		serve := r.boot
		r.boot = func(m *machine) { time.Sleep(200 * time.Second); serve(m) }
		r.hub.JobTimeout = time.Minute
		for range 3 {
			r.fails(template, "never polled")
		}
		r.Apply(header + template)
		if !slices.Equal(log(), []string{"CREATE"}) {
			t.Errorf("the guest ran %s", log())
		}
	})
}

func TestFixingABrokenConfigIsEnough(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		with := func(word string) string {
			return deploying("actions: [CREATE, UPDATE, DELETE], input_values: {word: " + word + "}")
		}
		log := r.agent(func(job, inputs value.Value) string {
			if inputs.Get("word").Text() == "broken" {
				return `{"deploy_status_code": 2}`
			}
			return echo(job, inputs)
		})
		for _, action := range []string{"CREATE", "UPDATE"} {
			r.fails(with("broken"), action+" failed")
			r.Apply(header + with("fixed"))
		}
		if want := []string{"CREATE", "CREATE", "UPDATE", "CREATE"}; !slices.Equal(log(), want) {
			t.Errorf("the guest ran %s, want %s", log(), want)
		}
	})
}

func TestDeleteJob(t *testing.T) {
	t.Run("is tried again after a failure", func(t *testing.T) {
		run(t, func(_ *testing.T, r *rig) {
			answers := []string{`{"deploy_status_code": 1}`, "{}"}
			r.agent(func(_, _ value.Value) (answer string) { answer, answers = answers[0], answers[1:]; return answer })
			r.Apply(header + deploying("actions: [DELETE]"))
			r.fails("", "DELETE failed in the guest")
			r.Apply(header)
		})
	})
	t.Run("does not wait for a server that is gone", func(t *testing.T) {
		run(t, func(_ *testing.T, r *rig) {
			r.Apply(header + deploying("actions: [DELETE]"))
			r.powerOff(r.ID("server"))
			r.restart()
			r.takes(0, r.Destroy)
		})
	})
}

func TestDeploymentNeedsAServerThatPolls(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.takes(0, func() { r.fails(one("SoftwareDeployment", "server: other", ""), "user_data_format SOFTWARE_CONFIG") })
	})
}

func TestAnOutputMustBeDeclared(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.fails(strings.Replace(deploying(""), "[job, result]", "[job, results]", 1), `no attribute "results"`)
	})
}

func TestJobsAsTheGuestSeesThem(t *testing.T) {
	const template = `
resources:
  server: {type: Test::Server}
  config:
    type: OS::Heat::StructuredConfig
    properties:
      inputs: [{name: ports, type: CommaDelimitedList, default: "80,443"}]
      config: {listen: [{get_input: ports}], extra: {get_input: extra}, missing: {get_input: missing}}
  component:
    type: OS::Heat::SoftwareComponent
    properties: {configs: [{tool: script, config: start, actions: [CREATE]}]}
  second:
    type: OS::Heat::StructuredDeployment
    properties: {name: b, server: {get_resource: server}, config: {get_resource: config}, input_values: {extra: 1}, signal_transport: NO_SIGNAL, input_values_validate: LAX}
  first:
    type: OS::Heat::SoftwareDeployment
    properties: {name: a, server: {get_resource: server}, config: {get_resource: component}, actions: [], signal_transport: NO_SIGNAL}
`
	run(t, func(t *testing.T, r *rig) {
		r.fails(strings.Replace(template, "LAX", "STRICT", 1), `asks for input "missing"`)
		r.takes(0, func() { r.Apply(header + template) })
		time.Sleep(time.Minute)
		_, document := r.call(http.MethodGet, r.booted[r.ID("server")].pollURL, "")
		var got []string
		for _, job := range document.Get("deployments").Items() {
			got = append(got, job.Without("id", "inputs", "creation_time").String())
		}
		want := []string{
			`{"config":{"configs":[{"actions":["CREATE"],"config":"start","tool":"script"}]},"group":"component","name":"a","options":{},"outputs":[]}`,
			`{"config":{"extra":1,"listen":[["80","443"]],"missing":null},"group":"Heat::Ungrouped","name":"b","options":{},"outputs":[]}`,
		}
		if !slices.Equal(got, want) || strings.Contains(document.String(), "deploy_signal_id") {
			t.Errorf("got %s", document)
		}
	})
}
