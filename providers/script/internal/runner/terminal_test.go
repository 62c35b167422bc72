package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/remote/remotetest"
	"github.com/damperhq/damper/internal/value"
)

// router is a device that says everything a byte at a time, so that every half line is seen.
type router struct {
	busy, exits atomic.Int32
}

func (r *router) serve(command string, stream io.ReadWriter) {
	say := func(text string) {
		for _, b := range []byte(text) {
			_, _ = stream.Write([]byte{b})
		}
	}
	input := bufio.NewScanner(stream)
	answer := func(line string) {
		switch verb, rest, _ := strings.Cut(line, " "); {
		case verb == "say":
			say("\x1b[?2004l\r" + rest + "x\b\r\n")
		case verb == "pages":
			say("one\r\n--More--")
			input.Scan()
			say(strings.Repeat("\b", 8) + "two" + input.Text() + "\r\n")
		case verb == "commit" && r.busy.Add(-1) >= 0:
			say("Busy now\r\n")
		case verb == "hang":
			input.Scan()
		}
	}
	if command != "" {
		answer(command)
		return
	}
	say("Welcome\r\nNew Password:")
	if !input.Scan() || input.Text() != "fresh" {
		return
	}
	for say("\r\nedge# "); input.Scan(); say("edge# ") {
		say(input.Text() + "\r\n")
		if answer(input.Text()); input.Text() == "reboot" || input.Text() == "exit" && r.exits.Add(1) == 2 {
			return
		}
	}
}

func newRouter(t *testing.T) (*bench, *router) {
	b, r := newBench(t, Terminal), &router{}
	b.server.Terminal = r.serve
	b.job.Instance.Properties = value.Of(map[string]any{"terminal_auth": parseJSON(`{
		"user": "overlaid", "ip": "", "promt_check": [], "warnings": ["Busy"], "errors": ["Error:"], "criticals": ["Fatal:"],
		"responses": [{"question": "New Password:", "answer": "fresh", "newline": true}]}`)})
	b.set("terminal_auth", map[string]any{"user": remotetest.User, "password": remotetest.Password, "port": b.server.Port})
	return b, r
}

func TestTerminal(t *testing.T) {
	b, r := newRouter(t)
	r.busy.Store(2)
	b.files["a.j2"] = "{% for n in names %}say {{ n }}\n\n{% endfor %}"
	calls := parseJSON(`[
		{"action": "set comment \"#\" $x", "save_to": "quiet"},
		{"action": "pages", "responses": [{"question": "--More--", "answer": 2, "newline": true}], "save_to": "pages"},
		{"template": "a.j2", "params": {"names": ["a", "no Error: b"]}, "save_to": "names"},
		{"template_text": "say Error: {{ ctx.instance.runtime_properties.names[0] }}", "errors": [], "save_to": "allowed"},
		{"action": "commit", "retry_sleep": 0}]`).Items()
	b.set("calls", value.List(append(calls, value.Of(map[string]any{"action": value.Concat(value.String("key "), value.String("pw").Secret())}))...))
	b.wantValue(b.succeed().Runtime["web_1"], `{"quiet": "", "pages": "one\ntwo2", "names": "a\nno Error: b", "allowed": "Error: a"}`)
	if log := strings.Join(b.logged, "\n"); r.busy.Load() != -1 || r.exits.Load() != 2 || !strings.HasSuffix(log, "info > key ******") {
		t.Errorf("%d commits are left, after %d exits:\n%s", r.busy.Load(), r.exits.Load(), log)
	}
}

func TestTerminalFailures(t *testing.T) {
	for call, want := range map[string]string{
		`{"action": "say Error: no"}`:                              "false say Error: no: Error: no",
		`{"action": "say Fatal: no"}`:                              "true say Fatal: no: Fatal: no",
		`{"action": "commit", "retry_count": 3, "retry_sleep": 0}`: "false commit: after 3 tries: Busy now",
		`{"action": "reboot\nsay more"}`:                           "false say more: the session has ended",
		`{"template": "absent"}`:                                   "true open absent: file does not exist",
	} {
		b, r := newRouter(t)
		r.busy.Store(100)
		b.set("calls", parseJSON("["+call+"]"))
		if err := b.fail(""); fmt.Sprint(err.Abort, " ", err.Err) != want {
			t.Errorf("%s: got %v %v, want %s", call, err.Abort, err.Err, want)
		}
	}
}

func TestTerminalStopsWithItsContext(t *testing.T) {
	b, _ := newRouter(t)
	ctx, cancel := context.WithCancel(t.Context())
	b.job.Log = func(string, string) { cancel() }
	b.set("calls", parseJSON(`[{"action": "hang"}]`))
	if _, err := b.Runner.Run(ctx, b.job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSmartDeviceAtItsSecondAddress(t *testing.T) {
	b, _ := newRouter(t)
	locked := remotetest.Start(t)
	b.job.Pins = map[string]string{locked.Host: ""}
	b.set("terminal_auth", value.Of(map[string]any{
		"user": remotetest.User, "key_content": b.server.Key, "smart_device": true, "store_logs": true, "ip": []any{locked.Address(), b.server.Address()},
	}))
	b.set("calls", parseJSON(`[{"action": "say 5$\nsay #2", "save_to": "said"}]`))
	b.wantValue(b.succeed().Runtime["web_1"], `{"said": "5$\n#2"}`)
	b.wantPrinted("debug", "5$", "#2")
}
