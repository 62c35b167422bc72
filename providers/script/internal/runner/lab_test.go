//go:build lab

package runner

import (
	"context"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/test/kvm"
)

// These hold the tests' own SSH server to what OpenSSH, sudo and bash really do.
func TestOpenSSH(t *testing.T) {
	host := kvm.Start(t)
	on := func(t *testing.T, task Task) *bench {
		b := newBench(t, task)
		b.KnownHosts, b.job.Inputs, b.job.Instance.HostIP = []string{host.KnownHosts()}, value.Null, host.Address
		if task != Terminal {
			b.set("fabric_env", map[string]any{"user": kvm.User, "key_filename": host.Key()})
		}
		return b
	}
	wantNothingLeft := func(b *bench) {
		b.Helper()
		b.eventually("nothing is left", func() bool {
			return host.Run(b, "sh", "-c", "ls -A /var/tmp /tmp | grep damper; ps -eo stat,args | grep -E '^[^Z]+ +(sleep 600|sh)$'; true") == ""
		})
	}

	t.Run("ctx works under sudo", func(t *testing.T) {
		b := on(t, FabricScript)
		b.set("use_sudo", true)
		b.set("WORD", "it's $kept")
		b.files["file"] = "text"
		result := b.script("a.py", `
import os, subprocess
from cloudify import ctx
ctx.instance.runtime_properties["seen"] = [os.getuid(), os.environ["WORD"], open(ctx.download_resource("file")).read()]
subprocess.check_call("ctx returns $(ctx node id)", shell=True)`)
		b.wantValue(value.List(result.Runtime["web_1"].Get("seen"), result.Returned), `[[0, "it's $kept", "text"], "web"]`)
		wantNothingLeft(b)
	})

	t.Run("ctx is closed to other users", func(t *testing.T) {
		b := on(t, FabricScript)
		b.script("a.sh", `sudo -u nobody "$(command -v ctx)" instance id; sudo -u nobody ls "$PWD"; sudo "$(command -v ctx)" node id`)
		b.wantPrinted("stdout", "web")
	})

	t.Run("sudo is given its password", func(t *testing.T) {
		host.Run(t, "sh", "-c", "useradd -m -G sudo asked && echo asked:CANARY-sudo | chpasswd")
		b := on(t, FabricCommands)
		b.set("use_sudo", true)
		b.set("commands", []any{"id -un"})
		login := value.Of(map[string]any{"user": "asked", "password": "CANARY-sudo"})
		b.set("fabric_env", login)
		b.succeed()
		b.wantPrinted("stdout", "root")
		b.set("fabric_env", login.With("sudo_password", value.String("wrong")))
		b.fail("incorrect password")
	})

	t.Run("cancel ends a script of root's", func(t *testing.T) {
		b := on(t, FabricScript)
		b.set("use_sudo", true)
		ctx, cancel := context.WithCancel(t.Context())
		b.job.Log = func(level, _ string) {
			if level == "stdout" {
				cancel()
			}
		}
		b.load("a.sh", "trap '' TERM; sleep 600 & echo started; wait")
		if _, err := b.Runner.Run(ctx, b.job); err == nil || !strings.Contains(err.Error(), "was stopped") {
			t.Errorf("got %v", err)
		}
		wantNothingLeft(b)
	})

	t.Run("a server that a script starts goes on", func(t *testing.T) {
		b := on(t, FabricScript)
		b.script("a.sh", "sleep 600 & echo $!")
		host.Run(t, "kill", b.printed("stdout")[0])
	})

	t.Run("bash is a terminal", func(t *testing.T) {
		key, err := os.ReadFile(host.Key())
		if err != nil {
			t.Fatal(err)
		}
		b, long := on(t, Terminal), path.Join(strings.Repeat("long/", 60), "#$")
		b.set("terminal_auth", map[string]any{"user": kvm.User, "key_content": string(key), "promt_check": []any{"$"}, "criticals": []any{"ls:"}})
		b.set("calls", []any{
			map[string]any{"action": "echo '" + long + "' | wc -c\nfalse", "save_to": "length"},
			map[string]any{"action": "read -p 'Name? ' n; echo hello $n", "save_to": "greeting", "responses": parseJSON(`[{"question": "Name?", "answer": "you", "newline": true}]`)},
			map[string]any{"action": "ls /absent"},
		})
		result, failure := b.run()
		b.wantValue(result.Runtime["web_1"], `{"length": "303", "greeting": "Name? you\nhello you"}`)
		if failure == nil || !failure.Abort {
			t.Errorf("got %v", failure)
		}
	})
}
