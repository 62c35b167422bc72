//go:build lab

package reference

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// guest does what a server's own programs would, with those very programs. The lab's servers run nothing.
type guest struct {
	t      *testing.T
	id     string
	folder string
	env    []string

	Scripts     map[string]string `json:"scripts"`
	CloudConfig map[string]any    `json:"cloud_config"`
	Unhandled   []string          `json:"unhandled"`

	pollURL string
	done    map[string]bool // IDs of jobs
	actions []string        // of those jobs, in order
}

type job struct {
	ID, Group, Config string
	Inputs, Outputs   []struct{ Name, Value string }
}

// boot has cloud-init parse the user data of a server.
func boot(t *testing.T, id string, env []string) *guest {
	g := &guest{t: t, id: id, folder: t.TempDir(), env: env, done: map[string]bool{}}
	g.decode(g.run(userData(t, id), "python3", "testdata/boot.py", inLab(g.folder)), g)
	if len(g.Unhandled) > 0 {
		t.Errorf("cloud-init has no handler for %s", g.Unhandled)
	}
	if script := g.saved("cfn-userdata"); script != "" {
		g.Scripts["cfn-userdata"] = script
	}
	if strings.Contains(g.saved("cfn-init-data"), "os-collect-config") {
		g.collect("heat_local", "path", inLab(filepath.Join(g.folder, "saved/cfn-init-data")))
	}
	return g
}

// inLab returns the name by which programs in the lab's root folder know a file of this machine.
func inLab(path string) string { return "/host" + path }

func (g *guest) run(stdin []byte, command ...string) []byte {
	g.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(os.Getenv("LAB"), slices.Concat([]string{"run", "env"}, g.env, command)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		g.t.Fatalf("%s: %v\n%s%s", command[0], err, out, &stderr)
	}
	return out
}

func (g *guest) decode(data []byte, target any) {
	g.t.Helper()
	if err := json.Unmarshal(data, target); err != nil {
		g.t.Fatalf("%v in %s", err, data)
	}
}

// saved returns a file that the part handler wrote, or nothing.
func (g *guest) saved(name string) string {
	content, _ := os.ReadFile(filepath.Join(g.folder, "saved", name))
	return string(content)
}

// signal runs the last line of the boot scripts that reports success to base, and says whether there is one.
// The rest of those scripts would install software.
func (g *guest) signal(base string) bool {
	var command string
	for _, name := range slices.Sorted(maps.Keys(g.Scripts)) {
		for line := range strings.Lines(g.Scripts[name]) {
			switch line = strings.TrimSpace(line); {
			case !strings.Contains(line, base):
			case strings.HasPrefix(line, "curl ") && strings.Contains(line, "SUCCESS"):
				command = line + " --fail"
			case strings.HasPrefix(line, "cfn-signal "):
				command = line + " --id " + g.id // or it would ask the metadata service
			}
		}
	}
	if command != "" {
		g.run(nil, "bash", "-c", command, "script", "booted")
	}
	return command != ""
}

// collect runs os-collect-config with one collector. It has no command, so nothing that it
// fetches can switch other collectors on.
func (g *guest) collect(collector, option, setting string) []job {
	config := filepath.Join(g.folder, "os-collect-config.conf")
	must(g.t, os.WriteFile(config, fmt.Appendf(nil, "[DEFAULT]\nuse_stderr = true\ncollectors = %s\n[%[1]s]\n%s = %s\n", collector, option, setting), 0o600))
	var collected map[string]json.RawMessage
	g.decode(g.run(nil, "os-collect-config", "--config-file", inLab(config), "--print"), &collected)
	if collected[collector] == nil {
		return nil // Damper is not listening just now
	}
	var document struct {
		Agent struct {
			Collectors []string
			Request    struct {
				URL string `json:"metadata_url"`
			}
		} `json:"os-collect-config"`
		Deployments []job
	}
	g.decode(collected[collector], &document)
	if g.pollURL = document.Agent.Request.URL; g.pollURL == "" || !slices.Contains(document.Agent.Collectors, "request") {
		g.t.Fatalf("the agent would stop polling after %s", collected[collector])
	}
	return document.Deployments
}

// poll fetches the server's jobs, and answers each new one as heat-config-notify does.
func (g *guest) poll(work func(*guest, job) map[string]any) {
	if g.pollURL == "" {
		return
	}
	for _, job := range g.collect("request", "metadata_url", g.pollURL) {
		if g.done[job.ID] {
			continue
		}
		g.done[job.ID], g.actions = true, append(g.actions, job.input("deploy_action"))
		if server := job.input("deploy_server_id"); server != g.id {
			g.t.Errorf("server %s got a job of server %s", g.id, server)
		}
		answer, _ := json.Marshal(work(g, job))
		g.run(answer, "curl", "--fail", "-X", job.input("deploy_signal_verb"), "--data-binary", "@-", job.input("deploy_signal_id"))
	}
}

func (j job) input(name string) string {
	for _, input := range j.Inputs {
		if input.Name == name {
			return input.Value
		}
	}
	return ""
}

// pretend reports success for a script that would change the machine.
func pretend(g *guest, j job) map[string]any {
	if j.Group != "script" || !strings.HasPrefix(j.Config, "#!") {
		g.t.Errorf("the job is not a script: %+v", j)
	}
	return map[string]any{"deploy_status_code": 0}
}

// execute runs a job as the script hook does.
func execute(g *guest, j job) map[string]any {
	outputs := filepath.Join(g.folder, j.ID)
	command := []string{"heat_outputs_path=" + inLab(outputs)}
	for _, input := range j.Inputs {
		command = append(command, fmt.Sprintf("%s=%s", input.Name, input.Value))
	}
	answer := map[string]any{"deploy_status_code": 0, "deploy_stdout": string(g.run([]byte(j.Config), append(command, "sh")...))}
	for _, output := range j.Outputs {
		if content, err := os.ReadFile(outputs + "." + output.Name); err == nil {
			answer[output.Name] = string(content)
		}
	}
	return answer
}
