package local_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/value"
)

const (
	rollingGroup = `
resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {max_batch_size: 2}}
    properties:
      count: 5
      resource_def: {type: member.yaml, properties: {index: 'n%%index%%', %s}}`

	rollingMember = `
parameters:
  index: {type: string}
  image: {type: string, default: v1}
  script: {type: string, default: v1}
  note: {type: string, default: ''}
resources:
  server:
    type: Test::Server
    properties:
      image: {get_param: image}
      label: {list_join: [' ', [{get_param: index}, {get_param: note}]]}
      user_data: {list_join: [' ', [{get_param: script}, %s]]}
%s`
)

const bootTime = 6 * time.Second

// proofs are the ways in which a member shows that it is healthy.
var proofs = map[string]string{
	"wait condition": fmt.Sprintf(rollingMember, "{get_attr: [handle, curl_cli]}", `
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 9}}`),
	"CloudFormation wait": fmt.Sprintf(rollingMember, "{get_resource: handle}", `
  handle: {type: AWS::CloudFormation::WaitConditionHandle}
  wait: {type: AWS::CloudFormation::WaitCondition, depends_on: server, properties: {Handle: {get_resource: handle}, Timeout: 9}}`),
	"deployment": fmt.Sprintf(rollingMember, "polls", `
  config: {type: OS::Heat::SoftwareConfig, properties: {config: install}}
  install: {type: OS::Heat::SoftwareDeployment, properties: {server: {get_resource: server}, config: {get_resource: config}, actions: [CREATE]}}`),
}

// fleet is a rolling group whose guests take a while to get well. The third fails if it has the version "bad", and hangs with "mute".
type fleet struct {
	*rig
	logging sync.Mutex
	boots   []string // as "n2@1": the member, and the round in which it booted
	began   time.Time
}

func newFleet(r *rig, member string) *fleet {
	f := &fleet{rig: r}
	r.Write("member.yaml", header+member)
	r.hub.JobTimeout = 9 * time.Second
	r.boot = func(m *machine) {
		name := strings.Fields(m.properties.Get("label").Text())[0]
		has := func(version string) bool {
			return name == "n2" && (m.properties.Get("image").Text() == version || strings.HasPrefix(m.userData, version))
		}
		f.logging.Lock()
		f.boots = append(f.boots, fmt.Sprintf("%s@%d", name, time.Since(f.began)/bootTime))
		f.logging.Unlock()
		select {
		case <-m.off:
			return
		case <-time.After(bootTime):
		}
		status := map[bool]string{true: "FAILURE", false: "SUCCESS"}[has("bad")]
		switch {
		case has("mute"):
		case strings.HasSuffix(m.userData, "polls"):
			m.serve(func(_, _ value.Value) string {
				return fmt.Sprintf(`{"deploy_status_code": %d}`, strings.Count(status, "F"))
			})
		case strings.Contains(m.userData, "curl"):
			m.signal(`{"status": "` + status + `"}`)
		default:
			m.signal(`{"Status": "` + status + `", "UniqueId": "always the same", "Reason": "", "Data": ""}`)
		}
	}
	f.roll("", "", "n0@0 n1@0 n2@0 n3@0 n4@0")
	return f
}

// roll applies a version, and checks how that ends and which members booted when.
func (f *fleet) roll(properties, failure, boots string) {
	f.t.Helper()
	f.began = time.Now()
	if template := fmt.Sprintf(rollingGroup, properties); failure == "" {
		f.Apply(header + template)
	} else {
		f.fails(template, failure)
	}
	f.booting(boots)
}

func (f *fleet) booting(boots string) {
	f.t.Helper()
	f.logging.Lock()
	defer f.logging.Unlock()
	if got := strings.Join(slices.Sorted(slices.Values(f.boots)), " "); got != boots {
		f.t.Errorf("the boots were %q, want %q", got, boots)
	}
	f.boots = nil
}

func (f *fleet) servers() (ids []string) {
	for i := range 5 {
		ids = append(ids, f.ID(fmt.Sprintf("g[%d]/server", i)))
	}
	return ids
}

func eachProof(t *testing.T, name string, test func(*testing.T, *fleet)) {
	for proof, member := range proofs {
		if proof == "CloudFormation wait" && !strings.Contains(name, "rebuilt") {
			continue // it differs only in that its signals repeat one ID
		}
		t.Run(name+", by a "+proof, func(t *testing.T) { run(t, func(t *testing.T, r *rig) { test(t, newFleet(r, member)) }) })
	}
}

func TestBatchesWaitForHealth(t *testing.T) {
	eachProof(t, "replaced, rebuilt, or only updated", func(_ *testing.T, f *fleet) {
		f.roll("script: v2", "", "n0@0 n1@0 n2@1 n3@1 n4@2")
		f.roll("script: v2, image: v2", "", "n0@0 n1@0 n2@1 n3@1 n4@2")
		f.roll("script: v2, image: v2, note: x", "", "")
	})
	eachProof(t, "across a restart", func(_ *testing.T, f *fleet) {
		ctx, stop := context.WithTimeout(f.t.Context(), bootTime/2)
		defer stop()
		f.began = time.Now()
		f.Converge(ctx, header+fmt.Sprintf(rollingGroup, "image: v2"))
		f.restart()
		f.Apply(header + fmt.Sprintf(rollingGroup, "image: v2"))
		f.booting("n0@0 n1@0 n2@1 n3@1 n4@2")
	})
}

func TestARollingUpdateStopsAtTheFirstFailureAndARevertBringsItBack(t *testing.T) {
	for _, version := range []string{"bad", "mute"} {
		eachProof(t, "replaced with a "+version+" one", func(t *testing.T, f *fleet) {
			old := f.servers()
			f.roll("script: "+version, "g[2]/", "n0@0 n1@0 n2@1 n3@1")
			if version == "bad" {
				f.roll("script: bad", "g[2]/", "")
			}
			f.roll("", "", "")
			if now := f.servers(); !slices.Equal(now, old) || len(f.booted) != len(old) {
				t.Errorf("%d servers run, and the group has %q, want %q", len(f.booted), now, old)
			}
		})
		eachProof(t, "rebuilt as a "+version+" one", func(_ *testing.T, f *fleet) {
			f.roll("image: "+version, "g[2]/", "n0@0 n1@0 n2@1 n3@1")
			f.roll("", "", "n0@0 n1@0 n2@1 n3@1")
		})
	}
	eachProof(t, "mended by a further commit", func(_ *testing.T, f *fleet) {
		f.roll("script: bad", "g[2]/", "n0@0 n1@0 n2@1 n3@1")
		f.roll("script: v3", "", "n0@0 n1@0 n2@1 n3@1 n4@2")
	})
}

func TestAGuestWithoutTheHandleOwesNoSignal(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.boot = func(m *machine) {
			if strings.Contains(m.userData, "curl") {
				m.signal("")
			}
		}
		for _, image := range []string{"v1", "v2"} {
			r.Write("member.yaml", header+proofs["wait condition"]+"\n  other: {type: Test::Server, depends_on: [server, handle], properties: {image: "+image+"}}")
			r.Apply(header + fmt.Sprintf(rollingGroup, ""))
		}
	})
}
