package runner

import (
	"io/fs"
	"math"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/remote"
	"github.com/damperhq/damper/internal/value"
)

// settings are the inputs of a task, understood.
type settings struct {
	login    *login // nil for the ops host
	shell    shellSettings
	script   scriptSettings
	commands []value.Value
	terminal terminalSettings
}

// login says how to reach a machine.
type login struct {
	hosts    []string // to try in turn; none stands for the instance's own machine
	config   remote.Config
	attempts int
}

type shellSettings struct {
	profile      bool // be a login shell, as fabric's is
	sudo         bool
	sudoPassword string
	timeout      time.Duration
	hidden       map[string]bool // of stdout, stderr and running
}

type scriptSettings struct {
	path, prefix string
	args         []string
	env          []string // as NAME=value; the last of a name wins
	cwd, parent  string
	python       bool // run by Python, whatever its first line says
	mergeStderr  bool
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func parse(task Task, inputs, properties, agent value.Value) (*settings, error) {
	var faults diag.List
	in := &section{data: inputs, faults: &faults}
	s := &settings{shell: shellSettings{hidden: map[string]bool{}}}
	switch task {
	case Script:
		if !agent.IsNull() {
			s.readAgent(in.child("agent_config", agent))
		}
		in.only("ssl_cert_content", value.Null)
		s.readScript(task, in)
	case FabricScript:
		s.readFabric(in)
		s.readScript(task, in)
	case FabricCommands:
		s.readFabric(in)
		for _, command := range in.list("commands") {
			s.commands = append(s.commands, in.scalar("commands", command))
		}
		if !inputs.IsUnknown() && !inputs.Has("commands") {
			in.fail("commands", "is required")
		}
		in.done()
	case Terminal:
		s.readTerminal(in, properties)
	default:
		faults.Add(diag.Unsupportedf(inputs.Pos(), "the task %s is not supported", task))
	}
	return s, faults.Err()
}

func (s *settings) readAgent(agent *section) {
	s.login = &login{config: remote.Config{
		User: agent.text("user"), Port: agent.number("port", 0, math.MaxUint16),
		Credentials: remote.Credentials{Password: agent.text("password")},
	}}
	if key := agent.text("key"); strings.Contains(key, "PRIVATE KEY") || strings.Contains(strings.TrimSpace(key), "\n") {
		s.login.config.Credentials.Key = key
	} else {
		s.login.config.Credentials.KeyFile = key
	}
	if agent.text("install_method") == "none" {
		agent.fail("install_method", "is none, so no script can run on the machine; set the operation's executor to central_deployment_agent")
	} else if !agent.given("user") || !agent.given("key", "password") {
		agent.fail("user", "and a key or password are required, since scripts reach the machine over SSH")
	}
	env := agent.section("env")
	s.script.export(Script, env, env.rest())
	agent.done()
}

func (s *settings) readFabric(in *section) {
	env := in.section("fabric_env")
	s.login = &login{attempts: env.number("connection_attempts", 1, 1000), config: remote.Config{
		User: env.text("user"), Port: env.number("port", 0, math.MaxUint16),
		Timeout: env.seconds("timeout", 0), Keepalive: env.seconds("keepalive", 0),
		Credentials: remote.Credentials{Key: env.text("key"), Password: env.text("password")},
	}}
	if files := env.texts("key_filename"); len(files) > 1 {
		env.refuse("key_filename", " with more than one file")
	} else if len(files) == 1 && s.login.config.Credentials.Key == "" {
		s.login.config.Credentials.KeyFile = files[0]
	}
	host := strings.TrimSpace(env.text("host_string"))
	if at := strings.LastIndex(host, "@"); at >= 0 {
		s.login.config.User, host = host[:at], host[at+1:]
	} else if !env.given("user") && env.data.Get("host_string").IsKnown() {
		env.fail("user", "is required")
	}
	if host != "" {
		s.login.hosts = []string{host}
	}
	if !env.given("key_filename", "key", "password") {
		env.fail("key_filename", "is required, or else key or password")
	}
	s.shell.profile, s.shell.sudo, s.shell.timeout = true, in.flag("use_sudo", false), env.seconds("command_timeout", 0)
	if s.shell.sudoPassword = env.text("sudo_password"); s.shell.sudoPassword == "" {
		s.shell.sudoPassword = s.login.config.Credentials.Password
	}
	for _, key := range []string{"always_use_pty", "disable_known_hosts", "forward_agent", "warn_only"} {
		env.only(key, value.Bool(false))
	}
	for _, key := range []string{"abort_on_prompts", "no_agent", "no_keys"} {
		env.only(key, value.Bool(true))
	}
	env.done()

	for _, group := range in.texts("hide_output") {
		switch group {
		case "everything":
			s.shell.hidden["stdout"], s.shell.hidden["stderr"], s.shell.hidden["running"] = true, true, true
		case "stdout", "stderr", "running", "status", "aborts", "warnings", "user": // the last four are fabric's own talk
			s.shell.hidden[group] = true
		default:
			in.fail("hide_output", "takes only stdout, stderr, running, everything, status, aborts, warnings and user")
		}
	}
}

func (s *settings) readScript(task Task, in *section) {
	script, process := &s.script, in.section("process")
	if script.path = in.file("script_path"); !in.given("script_path") {
		in.fail("script_path", "is required")
	}
	script.prefix, script.args, script.cwd = process.text("command_prefix"), process.texts("args"), process.text("cwd")
	for _, key := range []string{"command_prefix", "args"} {
		if process.data.Get(key).HasSecret() {
			process.fail(key, "would put a secret on a command line, which every user of the machine can read; pass it as an input")
		}
	}
	extension := strings.ToLower(path.Ext(script.path))
	if task == Script {
		script.python = process.flag("eval_python", extension == ".py")
		script.mergeStderr = process.flag("stderr_to_stdout", false)
		s.shell.hidden["stdout"], s.shell.hidden["stderr"] = !process.flag("log_stdout", true), !process.flag("log_stderr", true)
		process.only("ctx_proxy_type", value.String("auto"))
	} else {
		script.parent = process.text("base_dir")
	}
	if extension == ".ps1" && !process.given("command_prefix") {
		in.refuse("script_path", " for PowerShell, unless process.command_prefix names it")
	}
	// A Python script has ctx_parameters instead. One whose name is not yet known may be such a script.
	if !script.python && script.path != "" {
		script.export(task, in, in.rest())
	}
	env := process.section("env")
	script.export(task, env, env.rest())
	process.done()
}

// export adds environment variables. The two plugins spell booleans differently.
func (s *scriptSettings) export(task Task, from *section, entries []value.Entry) {
	for _, entry := range entries {
		v := entry.Value
		if kind := v.Kind(); kind == value.KindList || kind == value.KindMap || kind == value.KindBool && task == Script {
			v = v.PythonJSON()
		}
		if !variableName.MatchString(entry.Key) {
			from.fail(entry.Key, "cannot be the name of an environment variable")
		}
		s.env = append(s.env, entry.Key+"="+plain(from.scalar(entry.Key, v.PythonText())))
	}
}

// file reads the path of one of the blueprint's files.
func (s *section) file(key string) string {
	name := s.text(key)
	switch {
	case strings.Contains(name, "://"):
		s.refuse(key, " as a URL; commit the file, so that a plan can show it")
	case name != "" && !fs.ValidPath(path.Clean(name)):
		s.fail(key, "is outside the blueprint's folder")
	default:
		return name
	}
	return ""
}
