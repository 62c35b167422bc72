package runner

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io"
	"strings"
	"sync"
)

// kit holds what runs on the machine. It needs a POSIX shell there, and Python only for Python scripts.
//
//go:embed kit/ctx kit/*.sh kit/cloudify/*.py
var kit embed.FS

func kitText(name string) string {
	text, _ := kit.ReadFile("kit/" + name)
	return string(text)
}

// execute runs code in a shell, logs its output and waits for its end. The code travels by standard input,
// so no part of it is on a command line.
func (a *attempt) execute(ctx context.Context, m machine, s shellSettings, name, code string) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("it took longer than its command_timeout of %s", s.timeout))
		defer cancel()
	}
	defer closeAfter(ctx, m)()
	if !s.hidden["running"] {
		a.log.write("debug", "run "+name)
	}
	mark := rand.Text()
	command, preamble := s.command(mark)
	p, err := m.start(command)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { p.stdin.Close() })()

	var stdout, stderr streamEnd
	var work sync.WaitGroup
	work.Go(func() { stdout = a.follow(p.stdout, "stdout", s, mark) })
	work.Go(func() { stderr = a.follow(p.stderr, "stderr", s, mark) })
	// If the shell does not take its input, its streams say why.
	_, _ = io.WriteString(p.stdin, preamble+"damper_mark="+mark+"\ndamper_job() {\n"+code+"\n}\n"+kitText("watch.sh"))
	work.Wait()
	p.release()

	switch {
	case stdout.status == "0":
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s was stopped: %w", name, context.Cause(ctx))
	case stdout.status == "":
		return fmt.Errorf("%s lost its shell or its connection%s", name, stderr.reason())
	}
	return fmt.Errorf("%s exited with status %s%s", name, stdout.status, stderr.reason())
}

// command returns what starts the shell, and what it must be sent first.
func (s shellSettings) command(mark string) (command, preamble string) {
	if !s.profile {
		return "exec sh", ""
	}
	start := "command -v bash >/dev/null && exec bash -l -s; exec sh"
	switch {
	case !s.sudo:
		return "exec sh -c " + quote(start), ""
	case s.sudoPassword == "":
		return "exec sudo -n sh -c " + quote(start), ""
	}
	// If sudo does not ask for the password, it must not be taken for a command.
	skip := `until [ "$line" = ` + mark + ` ]; do read -r line || exit; done; `
	return "exec sudo -S -p '' sh -c " + quote(skip+start), s.sudoPassword + "\n" + mark + "\n"
}

type streamEnd struct {
	status string // empty if the stream ended with no mark
	last   string
}

func (e streamEnd) reason() string {
	if e.last == "" {
		return ""
	}
	return ": " + e.last
}

func (a *attempt) follow(stream io.Reader, level string, s shellSettings, mark string) (end streamEnd) {
	for line := range lines(stream) {
		if status, ok := strings.CutPrefix(line, mark+" "); ok {
			end.status = status
			break
		}
		if !s.hidden[level] {
			a.log.write(level, line)
			end.last = line
		}
	}
	return end
}

// quote makes text one word that a shell does not interpret.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// put returns the code that writes any bytes to a file. printf is part of the shell, so they are on no command line.
func put(name, data string) string {
	var code strings.Builder
	code.WriteString("printf '")
	for i, b := range []byte(data) {
		if b < ' ' && b != '\n' || b > '~' || strings.IndexByte(`%'\`, b) >= 0 || i == 0 {
			code.Write([]byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
		} else {
			code.WriteByte(b)
		}
	}
	return code.String() + "' >" + quote(name)
}
