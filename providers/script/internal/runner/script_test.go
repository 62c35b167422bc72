package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/damperhq/damper/internal/remote/remotetest"
	"github.com/damperhq/damper/internal/value"
)

func TestInputsStayText(t *testing.T) {
	everywhere(t, func(b *bench) {
		const odd = "a  'b' \"c\" $HOME `id` $(id) \\n %s * é\n; exit 3"
		b.set("ODD", odd)
		b.set("TOKEN", value.String("CANARY-token").Secret())
		b.set("MAP", map[string]any{"a": []any{1, "it's"}})
		b.set("BOTH", "input")
		b.set("process", map[string]any{"args": []any{odd, 7}, "env": map[string]any{"BOTH": "env"}})
		result := b.script("dir/it's a script", `
			ctx instance runtime-properties input "$ODD"
			ctx instance runtime-properties argument "$1"
			printf '%s\n' "$#$2" "$MAP" "$BOTH" "$TOKEN"`)
		for _, key := range []string{"input", "argument"} {
			if got := result.Runtime["web_1"].Get(key).Text(); got != odd {
				b.Errorf("the %s arrived as %q", key, got)
			}
		}
		b.wantPrinted("stdout", "27", `{"a": [1, "it's"]}`, "env", "CANARY-token")
		if lines := strings.Join(b.server.Commands(), "\n"); strings.Contains(lines, "CANARY") {
			b.Errorf("a secret is on a command line: %s", lines)
		}
	})
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	everywhere(t, func(b *bench) {
		for _, text := range []string{"printf ok", "#!/bin/sh\necho ok\n", "\uFEFF#!/bin/sh\r\nif true; then\r\necho ok\r\nfi\r\n", "cat; echo ok"} {
			b.script("a.sh", text)
			b.wantPrinted("stdout", "ok")
			b.wantPrinted("stderr")
		}
	})
}

func TestOtherShells(t *testing.T) {
	for _, shell := range []string{"bash", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			program, err := exec.LookPath(shell)
			if err != nil {
				t.Skip(err)
			}
			b := newBench(t, Script).withAgent()
			b.writeHome("bin/keep", "")
			if err := os.Symlink(program, b.server.Home+"/bin/sh"); err != nil {
				t.Fatal(err)
			}
			b.files["data"] = "-\x00\xff%"
			b.script("a.sh", `od -An -tx1 "$(sh "$(command -v ctx)" download-resource data)"`)
			b.wantPrinted("stdout", " 2d 00 ff 25")
			b.wantPrinted("stderr")
			ctx, cancel := context.WithCancel(t.Context())
			if err := b.interrupt(ctx, cancel); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestProcessOptions(t *testing.T) {
	b := newBench(t, Script)
	b.set("process", map[string]any{"cwd": "/usr", "command_prefix": "X=1 sh -e", "stderr_to_stdout": true})
	b.load("a.sh", "pwd; echo $X >&2; false; echo unreached")
	b.fail("a.sh exited with status 1")
	b.wantPrinted("stdout", "/usr", "1")

	b.set("process", map[string]any{"log_stderr": false})
	b.load("a.sh", "echo out; echo CANARY >&2; exit 4")
	if err := b.fail("status 4"); err.Abort || strings.Contains(fmt.Sprint(err.Err, b.logged), "CANARY") {
		t.Errorf("got %+v and %q", err, b.logged)
	}
	b.set("process", map[string]any{"cwd": "absent"})
	b.fail("absent")
	b.wantPrinted("stdout")
}

func TestEndings(t *testing.T) {
	const imports = "from cloudify import ctx\nfrom cloudify.exceptions import *\nctx.instance.runtime_properties.update(kept=1)\n"
	for _, test := range []struct{ name, script, want, kind string }{
		{"a.sh", "echo first >&2; echo 'no disk' >&2; exit 3", "a.sh exited with status 3: no disk", "false false 0s"},
		{"a.sh", "ctx abort_operation broken; true", "gave up: broken", "true false 0s"},
		{"a.sh", "ctx retry-operation soon 1.5", "another attempt: soon", "false true 1.5s"},
		{"a.sh", `ctx operation retry '@{"retry_after": 60}'`, "another attempt", "false true 1m0s"},
		{"a.sh", "ctx returns 1; ctx retry_operation; true", "only once", "true false 0s"},
		{"a.py", "1 / 0", "status 1: ZeroDivisionError", "false false 0s"},
		{"a.py", "ctx.abort_operation('broken')", "gave up: broken", "true false 0s"},
		{"a.py", "ctx.retry_operation('soon', retry_after=2)", "soon", "false true 2s"},
		{"a.py", "ctx.operation.retry('soon')", "soon", "false true 0s"},
		{"a.py", "raise NonRecoverableError('broken')", "gave up: broken", "true false 0s"},
		{"a.py", "raise OperationRetry('soon', 3)", "soon", "false true 3s"},
		{"a.py", "ctx.source", "no source", "true false 0s"},
		{"a.py", "ctx.node.properties['a'] = 1", "read-only", "true false 0s"},
		{"a.py", "p = ctx.instance.runtime_properties; p['a'] = []; p['a'].append({1})", "cannot be saved", "true false 0s"},
	} {
		t.Run(test.script, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, Script)
			b.load(test.name, map[string]string{"a.sh": "ctx instance runtime-properties kept @1; ", "a.py": imports}[test.name]+test.script)
			result, err := b.run()
			if err == nil || !strings.Contains(err.Error(), test.want) || fmt.Sprint(err.Abort, err.Asked, err.After) != test.kind {
				t.Fatalf("got %v (%#v), want %q (%s)\n%q", err, err, test.want, test.kind, b.logged)
			}
			b.wantValue(result.Runtime["web_1"].Get("kept"), "1")
		})
	}
}

// alive takes a zombie for dead, since a container may have nothing to reap it.
func alive(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(status), ") Z ")
}

// interrupt runs a script whose child ignores SIGTERM, and calls stop once the child is there.
func (b *bench) interrupt(ctx context.Context, stop func()) error {
	var child int
	b.job.Log = func(level, line string) {
		if level == "stdout" {
			child, _ = strconv.Atoi(line)
			stop()
		}
	}
	b.load("a.sh", `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`)
	_, err := b.Runner.Run(ctx, b.job)
	b.eventually("the child is dead", func() bool { return child != 0 && !alive(child) })
	b.eventually("nothing is left", func() bool {
		left, _ := filepath.Glob(b.server.Home + "/damper-*")
		return len(left) == 0 && b.server.Open() == 0
	})
	return err
}

func TestCancelEndsTheProcessGroup(t *testing.T) {
	everywhere(t, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		if err := b.interrupt(ctx, cancel); !errors.Is(err, context.Canceled) {
			b.Errorf("got %v", err)
		}
	})
}

func TestLostConnectionEndsTheProcessGroup(t *testing.T) {
	b := newBench(t, FabricScript)
	if err := b.interrupt(t.Context(), b.server.HangUp); err == nil || !strings.Contains(err.Error(), "connection") {
		t.Errorf("got %v", err)
	}
}

func TestBackgroundProcessOutlivesOnlyARemoteScript(t *testing.T) {
	everywhere(t, func(b *bench) {
		b.script("a.sh", "sleep 600 & echo $!")
		child, _ := strconv.Atoi(b.printed("stdout")[0])
		if b.job.Task == Script && b.job.Agent.IsNull() {
			b.eventually("the child is dead", func() bool { return !alive(child) })
			return
		}
		b.eventually("the connection is closed", func() bool { return b.server.Open() == 0 })
		if !alive(child) || syscall.Kill(child, syscall.SIGKILL) != nil {
			b.Error("the server that the script started is gone")
		}
	})
}

func TestOutputIsBounded(t *testing.T) {
	b := newBench(t, Script)
	b.script("a.sh", `head -c 100000 /dev/zero | tr '\0' x; printf '\n1%%\r2%%\n'; yes | head -n 200000`)
	if got := b.printed("stdout"); len(got) > maxLog/lineCost || strings.Join(got[:4], "|") != "(a line of 100000 bytes is left out)|1%|2%|y" {
		t.Errorf("got %d lines, from %q", len(got), got[:4])
	}
	b.wantPrinted("warning", "the rest of the log is left out, after 4 MiB")

	b.load("a.py", "from cloudify import ctx\nctx.logger.info('x' * 5000000)")
	b.fail("larger than 4 MiB")
}

func TestWorkingFolder(t *testing.T) {
	b := newBench(t, FabricScript)
	base := filepath.Join(b.server.Home, "damper-"+strconv.Itoa(os.Getuid()))
	b.script("a.sh", "echo kept >disk; ls -ld .. . .damper-* | cut -c1-10")
	b.wantPrinted("stdout", "drwx--x--x", "drwx--x--x", "drwx------")
	b.script("a.sh", "cat disk; rm disk")
	b.wantPrinted("stdout", "kept")
	if _, err := os.Lstat(base); err == nil {
		t.Error("an empty working folder was left")
	}

	b.load("a.sh", `set -e; for i in 1 2 3; do ctx instance runtime-properties "k$i" "$N" & done; wait; touch "$N"; rm "$N"`)
	var group sync.WaitGroup
	for n := range 6 {
		job := b.job
		job.Log, job.Inputs = nil, job.Inputs.With("N", value.Int(n))
		group.Go(func() {
			result, err := b.Runner.Run(t.Context(), job)
			if want := parseJSON(fmt.Sprintf(`{"k1": "%d", "k2": "%[1]d", "k3": "%[1]d"}`, n)); err != nil || !result.Runtime["web_1"].Equal(want) {
				t.Errorf("attempt %d gave %s, %v", n, result.Runtime["web_1"], err)
			}
		})
	}
	group.Wait()

	if err := os.Symlink(t.TempDir(), base); err != nil {
		t.Fatal(err)
	}
	b.fail("belongs to another user")
	other := t.TempDir()
	b.set("process", map[string]any{"base_dir": other})
	b.script("a.sh", "pwd")
	if got := b.printed("stdout")[0]; !strings.HasPrefix(got, other) {
		t.Errorf("ran in %s", got)
	}
}

func TestOpsHostKeepsTheDaemonsCredentials(t *testing.T) {
	secret := remotetest.File(t, "CANARY")
	for _, name := range []string{"OS_PASSWORD", "SSH_AUTH_SOCK", "CREDENTIALS_DIRECTORY"} {
		t.Setenv(name, "CANARY")
	}
	b := newBench(t, Script)
	b.set("FILE", secret)
	b.set("DAEMON", os.Getpid())
	b.script("a.sh", `env | grep CANARY; echo "$HOME"; mkdir ~/a && echo a >~/b && mv ~/b ~/a && mktemp >/dev/null`)
	if _, err := os.Stat(b.printed("stdout")[0]); len(b.printed("stdout")) != 1 || err == nil {
		t.Errorf("got %q, want one home that is gone", b.logged)
	}
	if b.Unconfined {
		t.Skip("the rest needs Landlock")
	}

	const probe = `
		cat "$FILE" >/dev/null && echo file
		true >>"$FILE" && echo write
		cat /proc/$DAEMON/environ >/dev/null && echo environment
		cat /etc/passwd >/dev/null && echo private
		cat /etc/group >/dev/null && echo system`
	b.Private = []string{"/etc/passwd"}
	b.script("a.sh", probe)
	b.wantPrinted("stdout", "system")
	if _, err := os.ReadFile(secret); err != nil {
		t.Errorf("the daemon confined itself: %v", err)
	}
	b.Unconfined = true
	b.script("a.sh", probe)
	if got := strings.Join(b.printed("stdout"), " "); !strings.HasPrefix(got, "file write") {
		t.Errorf("unconfined, the probe gave %q", got)
	}
}

func TestCommands(t *testing.T) {
	b := newBench(t, FabricCommands)
	if _, err := exec.LookPath("bash"); err == nil {
		b.writeHome(".bash_profile", "export PROFILE=read")
		b.set("commands", []any{"echo $PROFILE"})
		b.succeed()
		b.wantPrinted("stdout", "read")
	}
	leaky := value.Concat(value.String("test a = "), value.String("CANARY").Secret())
	b.set("commands", []any{"echo one | tr o O; cd /", "cat; pwd # comment", leaky, "echo unreached"})
	b.fail("test a = ****** exited with status 1")
	b.wantPrinted("stdout", "One", b.server.Home)
	if all := fmt.Sprint(b.logged, b.server.Commands()); strings.Contains(all, "CANARY") {
		t.Errorf("a secret shows in %s", all)
	}

	b.set("hide_output", []any{"everything"})
	b.set("fabric_env", b.job.Inputs.Get("fabric_env").With("command_timeout", value.Int(1)))
	b.set("commands", []any{"echo hidden; sleep 600"})
	if b.fail("command_timeout of 1s"); len(b.logged) > 0 {
		t.Errorf("logged %q", b.logged)
	}
}

func (b *bench) writeHome(name, text string) {
	name = filepath.Join(b.server.Home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o700)); err != nil {
		b.Fatal(err)
	}
}

func TestSudoPasswordIsNeverACommand(t *testing.T) {
	b := newBench(t, FabricScript)
	b.set("use_sudo", true)
	b.set("fabric_env", b.job.Inputs.Get("fabric_env").With("sudo_password", value.String("echo CANARY")))
	for _, ask := range []string{"", `read -r password; [ "$password" = "echo CANARY" ] || exit`} {
		b.writeHome("bin/sudo", "#!/bin/sh\nshift 3\n"+ask+"\nSUDO=yes exec \"$@\"")
		b.script("a.sh", "echo $SUDO")
		b.wantPrinted("stdout", "yes")
	}
}

func TestHostKeys(t *testing.T) {
	b := newBench(t, Script).withAgent()
	b.KnownHosts = []string{remotetest.File(t, "")}
	b.load("a.sh", "true")
	if err := b.fail("not among the known hosts"); !err.Abort {
		t.Error("an unknown host is tried again")
	}
	b.job.Pins = map[string]string{b.server.Host: ""}
	if b.job.Pins = b.succeed().Pins; b.job.Pins[b.server.Host] == "" || len(b.succeed().Pins) != 0 {
		t.Errorf("pinned %v", b.job.Pins)
	}

	b.server = remotetest.Start(t)
	if err := b.withAgent().fail("not the one that it first showed"); !err.Abort {
		t.Error("a changed key is tried again")
	}
	b.job.Pins[b.server.Host] = ""
	b.job.Agent = b.job.Agent.With("user", value.String("not-yet-made"))
	if result, err := b.run(); err == nil || err.Abort || !err.Unreached || len(result.Pins) != 0 {
		t.Errorf("a refused login gave %#v and %v", err, result.Pins)
	}
}
