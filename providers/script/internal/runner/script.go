package runner

import (
	"context"
	"path"
	"strings"
)

func (a *attempt) runCommands(ctx context.Context, m machine, s *settings) error {
	for _, command := range s.commands {
		if err := a.execute(ctx, m, s.shell, command.Text(), "eval "+quote(plain(command))); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) runScript(ctx context.Context, m machine, s *settings) error {
	data, err := a.job.read(s.script.path)
	if err != nil {
		return abort(err)
	}
	// The prefix keeps a script from hiding one of Python's modules.
	file, text := "script-"+path.Base(s.script.path), cleanScript(string(data))

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer closeAfter(ctx, m)()
	relay, err := startRelay(m, s.script.parent, a.job.Deployment, file, text)
	if err != nil {
		return err
	}
	a.scope.downloads = relay.folder + "/files"
	served := make(chan struct{})
	go func() {
		stop(relay.serve(a.scope))
		relay.drain()
		close(served)
	}()
	err = a.execute(ctx, m, s.shell, s.script.path, s.script.code(relay.folder, file, text))
	relay.stdin.Close()
	<-served
	relay.release()

	if a.scope.ending != nil {
		return a.scope.ending
	}
	return err
}

// cleanScript undoes what an editor on Windows adds, which would break the first line and every shell command.
func cleanScript(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") && !strings.Contains(text, "\x00") {
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	return text
}

// code returns the shell code that runs the script, which is a file in the attempt's folder.
func (s scriptSettings) code(folder, file, text string) string {
	steps := []string{"cd " + quote(path.Dir(folder))}
	if s.cwd != "" {
		steps = append(steps, "cd -- "+quote(s.cwd))
	}
	for _, variable := range s.env {
		steps = append(steps, "export "+quote(variable))
	}
	steps = append(steps,
		// Blueprints say "python", which many systems now lack.
		`{ command -v python || ! command -v python3 || ln -s "$(command -v python3)" `+quote(folder+"/bin/python")+`; } >/dev/null`,
		"export PATH="+quote(folder+"/bin")+`:"$PATH" PYTHONPATH=`+quote(folder+"/python")+`"${PYTHONPATH:+:$PYTHONPATH}"`,
	)
	var command []string
	switch {
	case s.prefix != "":
		command = append(command, s.prefix)
	case s.python:
		command = append(command, "exec python3 -u")
	case strings.HasPrefix(text, "#!"), strings.HasPrefix(text, "\x7fELF"):
		command = append(command, "exec")
	default: // where Cloudify runs, sh is bash
		command = append(command, `exec "$(command -v bash || echo sh)"`)
	}
	for _, word := range append([]string{folder + "/" + file}, s.args...) {
		command = append(command, quote(word))
	}
	if s.mergeStderr {
		steps = append(steps, "exec 2>&1")
	}
	return strings.Join(append(steps, "eval "+quote(strings.Join(command, " "))), " &&\n")
}
