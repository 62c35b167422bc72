package openstack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

// localCase has the kinds that live in the state, around a server whose guest answers.
var localCase = conformanceCase{
	name: "local kinds",
	template: `
resources:
  nothing: {type: OS::Heat::None}
  word: {type: OS::Heat::Value, properties: {value: one}}
  password: {type: OS::Heat::RandomString, properties: {length: 12}}
  delay: {type: OS::Heat::Delay, properties: {min_wait: 0.1}}
  handle: {type: OS::Heat::WaitConditionHandle}
  cfn_handle: {type: AWS::CloudFormation::WaitConditionHandle}
  cloud_config: {type: OS::Heat::CloudConfig, properties: {cloud_config: {password: {get_attr: [password, value]}}}}
  boot: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: cloud_config}}]}}
  web:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [{network: private}], user_data_format: SOFTWARE_CONFIG, user_data: {get_resource: boot}}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 43200}}
  cfn_wait: {type: AWS::CloudFormation::WaitCondition, properties: {Handle: {get_resource: cfn_handle}, Timeout: 43200}}
  script: {type: OS::Heat::SoftwareConfig, properties: {group: script, config: "true", inputs: [{name: word}]}}
  structure: {type: OS::Heat::StructuredConfig, properties: {config: {a: b}}}
  component: {type: OS::Heat::SoftwareComponent, properties: {configs: [{tool: script, config: "true"}]}}
  job:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: web}, config: {get_resource: script}, actions: [CREATE, UPDATE, DELETE], input_values: {word: {get_attr: [word, value]}}}
  structured_job: {type: OS::Heat::StructuredDeployment, properties: {server: {get_resource: web}, config: {get_resource: structure}}}
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 2
      max_size: 3
      rolling_updates: {max_batch_size: 1, pause_time: 0.1} # makes a type: Damper::Pause
      resource: {type: OS::Heat::TestResource, properties: {value: one}}
  up: {type: OS::Heat::ScalingPolicy, properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 1}}`,
	steps: []step{
		{name: "update", edit: []string{"value: one", "value: two", "scaling_adjustment: 1", "scaling_adjustment: 2"}},
		{name: "replace", edit: []string{"length: 12", "length: 16", "timeout: 43200", "timeout: 43100"}},
	},
}

var healthCase = conformanceCase{
	name: "health",
	template: `
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  web:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [{network: private}], user_data_format: SOFTWARE_CONFIG, user_data: {get_attr: [handle, curl_cli]}}
  group:
    type: OS::Heat::AutoScalingGroup
    depends_on: web
    properties:
      min_size: 1
      max_size: 2
      rolling_updates: {max_batch_size: 1} # makes a type: Damper::Health
      resource: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 43200}}`,
	steps: []step{{name: "grow", edit: []string{"min_size: 1", "min_size: 2"}}},
}

// guests play the inside of servers: they signal every handle, and do every job.
type guests struct {
	store *state.Store
	hub   *guest.Hub
	jobs  map[string]string // the action of each that they have fetched, by ID
}

func newGuests(store *state.Store, jobs map[string]string) *guests {
	return &guests{store: store, hub: guest.New(store, "http://localhost"), jobs: jobs}
}

func (g *guests) serve(stack string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for pause := 300 * time.Millisecond; sleep(ctx, pause) == nil; pause += pause / 4 {
			g.visit(stack)
		}
	})
	return func() { cancel(); running.Wait() }
}

// visit ignores errors, as a guest does: it tries again.
func (g *guests) visit(stack string) {
	ctx := context.Background()
	records, _ := g.store.Records(ctx, stack)
	for _, record := range records {
		inbox, _ := g.store.Inbox(ctx, record.Mark)
		switch {
		case inbox == nil:
		case inbox.Role == state.HandleRole && len(inbox.Signals) == 0:
			g.call(http.MethodPost, g.hub.URL(inbox), `{"id": "a"}`)
		case inbox.Role == state.CfnHandleRole && len(inbox.Signals) == 0:
			g.call(http.MethodPut, g.hub.URL(inbox), `{"Status": "SUCCESS", "Reason": "", "Data": "", "UniqueId": "a"}`)
		case inbox.Role == state.ServerRole:
			for _, job := range g.call(http.MethodGet, g.hub.URL(inbox), "").Get("deployments").Items() {
				inputs := value.Map()
				for _, input := range job.Get("inputs").Items() {
					inputs = inputs.With(input.Get("name").Text(), input.Get("value"))
				}
				g.jobs[job.Get("id").Text()] = fmt.Sprint(inputs.Get("deploy_resource_name"), inputs.Get("deploy_action"))
				g.call(inputs.Get("deploy_signal_verb").Text(), inputs.Get("deploy_signal_id"), `{"deploy_status_code": 0}`)
			}
		}
	}
}

func (g *guests) call(method string, url value.Value, body string) (reply value.Value) {
	answer := httptest.NewRecorder()
	g.hub.Handler().ServeHTTP(answer, httptest.NewRequest(method, text(url), strings.NewReader(body)))
	_ = json.Unmarshal(answer.Body.Bytes(), &reply)
	return reply
}
