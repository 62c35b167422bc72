package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/remote"
	"github.com/damperhq/damper/internal/value"
)

const (
	// A device may need its exit command once for each mode that it is in.
	maxExits    = 10
	exitTimeout = 10 * time.Second
)

// terminal is a conversation with a device, or with a shell that is treated as one: no exit status is seen.
type terminal struct {
	terminalSettings
	client *remote.Client
	log    *logger
	shell  *screen // nil for a smart device
}

func (a *attempt) converse(ctx context.Context, s *settings, subject *Instance) error {
	if len(s.terminal.calls) == 0 {
		return nil
	}
	client, err := a.connect(ctx, s.login, subject)
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()

	t := &terminal{terminalSettings: s.terminal, client: client, log: a.log}
	if err := t.open(); err != nil {
		return &Error{Err: cmp.Or(context.Cause(ctx), err), Unreached: true}
	}
	for _, call := range t.calls {
		text, err := a.textOf(call)
		if err != nil {
			return abort(err)
		}
		output, err := t.run(ctx, call, text)
		if err != nil {
			return err
		}
		if call.saveTo != "" {
			if err := a.scope.store(subject.ID, a.scope.runtime[subject.ID].With(call.saveTo, value.String(output))); err != nil {
				return abort(err)
			}
		}
	}
	t.leave()
	return nil
}

func (a *attempt) textOf(c call) (value.Value, error) {
	switch {
	case c.template != "":
		template, err := a.job.read(c.template)
		if err != nil {
			return value.Null, err
		}
		return a.scope.render(c.template, string(template), c.params)
	case c.templateText != "":
		return a.scope.render("template_text", c.templateText, c.params)
	}
	return c.action, nil
}

func (t *terminal) open() (err error) {
	if t.smart {
		return nil
	}
	if t.shell, err = t.newScreen(""); err != nil {
		return err
	}
	if _, err = t.shell.read("", t.cues, nil); err == nil && t.shell.ended {
		return fmt.Errorf("the session ended before any of the prompts %q", t.cues.prompts)
	}
	return err
}

// run sends the lines of a call, and returns their output.
func (t *terminal) run(ctx context.Context, c call, text value.Value) (string, error) {
	var outputs []string
	start := 0
	for line := range strings.Lines(plain(text)) {
		shown := strings.TrimSpace(text.Slice(start, start+len(line)).Text())
		start += len(line)
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		t.log.write("info", "> "+shown)
		output, err := t.insist(ctx, c, line)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			_, final := errors.AsType[*Error](err)
			return "", &Error{Err: fmt.Errorf("%s: %w", shown, err), Abort: final}
		}
		outputs = append(outputs, strings.TrimSpace(strings.Join(output, "\n")))
	}
	return strings.TrimSpace(strings.Join(outputs, "\n")), nil
}

// insist sends a line until its output holds no warning.
func (t *terminal) insist(ctx context.Context, c call, line string) ([]string, error) {
	for try := 1; ; try++ {
		output, err := t.send(line, c.cues)
		if err != nil {
			return nil, err
		}
		if warning := beginning(output, c.warnings); warning != "" {
			if try >= c.tries {
				return nil, fmt.Errorf("after %d tries: %s", try, warning)
			}
			if err := pause(ctx, c.pause); err != nil {
				return nil, err
			}
			continue
		}
		if found := beginning(output, c.errors); found != "" {
			return nil, errors.New(found)
		}
		if found := beginning(output, c.criticals); found != "" {
			return nil, abort(errors.New(found))
		}
		return output, nil
	}
}

// beginning returns the first line that begins with one of texts.
func beginning(lines, texts []string) string {
	for _, line := range lines {
		for _, text := range texts {
			if strings.HasPrefix(line, text) {
				return line
			}
		}
	}
	return ""
}

func (t *terminal) send(line string, c cues) ([]string, error) {
	if !t.smart {
		if t.shell.ended {
			return nil, errors.New("the session has ended")
		}
		t.shell.write(line + "\n")
		return t.shell.read(line, c, t.log)
	}
	screen, err := t.newScreen(line)
	if err != nil {
		return nil, err
	}
	defer screen.session.Close()
	c.prompts = nil
	return screen.read("", c, t.log)
}

// leave logs out. The calls have all been made, so nothing here is a failure.
func (t *terminal) leave() {
	defer time.AfterFunc(exitTimeout, func() { t.client.Close() }).Stop()
	for i := 0; i < maxExits && !t.smart && t.exit != "" && !t.shell.ended; i++ {
		t.shell.write(t.exit + "\n")
		_, _ = t.shell.read(t.exit, t.cues, nil)
	}
}
