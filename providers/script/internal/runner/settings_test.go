package runner

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

// sketch reads JSON in which "?" is unknown and "*" is a secret.
func sketch(text string) value.Value {
	var mark func(value.Value) value.Value
	mark = func(v value.Value) value.Value {
		switch v.Text() {
		case "?":
			return value.Unknown("")
		case "*":
			return value.String("CANARY").Secret()
		}
		return v.Transform(mark)
	}
	return mark(parseJSON(text))
}

func TestCheck(t *testing.T) {
	const login = `"fabric_env": {"user": "u", "key": "*"}`
	for _, test := range []struct {
		task                Task
		inputs, agent, want string
	}{
		{Script, `{"script_path": "a.py", "my-input": 1, "process": {}}`, `null`, ""},
		{Script, `{"script_path": "?", "process": "?"}`, `{"user": "?", "key": "?", "port": "?", "network": ""}`, ""},
		{Script, `{"script_path": "a.sh", "my-input": 1}`, `null`, "my-input cannot be the name"},
		{Script, `{"script_path": "a.sh", "A": "\u0000"}`, `null`, "A cannot hold a NUL"},
		{Script, `{}`, `null`, "script_path is required"},
		{Script, `{"script_path": "../a.sh"}`, `null`, "outside the blueprint"},
		{Script, `{"script_path": "https://example.invalid/a.sh"}`, `null`, "not supported as a URL"},
		{Script, `{"script_path": "a.ps1"}`, `null`, "PowerShell"},
		{Script, `{"script_path": "a.sh", "process": {"args": ["*"]}}`, `null`, "process.args would put a secret"},
		{Script, `{"script_path": "a.sh", "process": {"cdw": "/"}}`, `null`, `process.cdw is not supported; did you mean "cwd"?`},
		{Script, `{"script_path": "a.sh", "process": {"ctx_proxy_type": "tcp"}}`, `null`, "ctx_proxy_type is not supported"},
		{Script, `{"script_path": "a.sh", "process": []}`, `{"user": "u"}`, "key or password are required"},
		{Script, `{"script_path": "a.sh"}`, `{"install_method": "none"}`, "central_deployment_agent"},
		{Script, `{"script_path": "a.sh"}`, `{"user": "u", "key": "k", "min_workers": 2}`, "agent_config.min_workers is not supported"},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": "?"}`, `null`, ""},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"host_string": "?", "password": "?", "forward_agent": false}}`, `null`, ""},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"key": "k"}}`, `null`, "fabric_env.user is required"},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"user": "u"}}`, `null`, "key_filename is required"},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"user": "u", "key": "k", "port": "*"}}`, `null`, "port must be a whole number"},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"user": "u", "key": "k", "gateway": "g"}}`, `null`, "fabric_env.gateway is not supported"},
		{FabricScript, `{"script_path": "a.sh", "fabric_env": {"user": "u", "key": "k", "disable_known_hosts": true}}`, `null`, "except as false"},
		{FabricScript, `{"script_path": "a.sh", "hide_output": ["all"], ` + login + `}`, `null`, "hide_output takes only"},
		{FabricCommands, `{"commands": "ls", ` + login + `}`, `null`, "commands must be a list"},
		{FabricCommands, `{"commands": [{"echo a": "b"}], ` + login + `}`, `null`, "commands must be text"},
		{FabricCommands, `{"commands": ["?"], "X": 1, ` + login + `}`, `null`, "X is not supported"},
		{Terminal, `{}`, `null`, ""},
		{Terminal, `{"terminal_auth": "?", "calls": ["?", {"action": "?"}]}`, `null`, ""},
		{Terminal, `{"calls": [{"action": "a"}]}`, `null`, "terminal_auth.user is required"},
		{Terminal, `{"terminal_auth": {"prompt_check": ["$"]}}`, `null`, `did you mean "promt_check"?`},
		{Terminal, `{"terminal_auth": "?", "calls": [{"action": "a", "template": "b"}]}`, `null`, "calls[0].template has no effect beside action"},
		{Terminal, `{"terminal_auth": "?", "calls": [{"action": "a", "responses": [{"answer": "y"}]}]}`, `null`, "calls[0].responses[0].question is required"},
		{"fabric_plugin.tasks.run_task", `{}`, `null`, "run_task is not supported"},
	} {
		got := ""
		if err := Check(test.task, sketch(test.inputs), value.Null, sketch(test.agent)); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") || strings.Contains(got, "CANARY") {
			t.Errorf("%s %s: got %q, want %q", test.inputs, test.agent, got, test.want)
		}
	}
}
