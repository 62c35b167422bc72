package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/damperhq/damper/internal/remote"
	"github.com/damperhq/damper/providers/script/internal/confine"
)

// stopGrace is how long a machine gets to end a cancelled script and clean up. It exceeds the pause in watch.sh.
const stopGrace = 10 * time.Second

// machine starts shell commands, each in a process group of its own.
type machine interface {
	start(command string) (*process, error)
	// close ends the streams of every process. It may be called twice, and at any time.
	close()
}

type process struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	release        func() // ends the streams
}

// onMachine runs task where the settings say.
func (a *attempt) onMachine(ctx context.Context, s *settings, task func(context.Context, machine, *settings) error) error {
	var m machine
	if s.login == nil {
		local, err := a.opsHost()
		if err != nil {
			return err
		}
		m, s.script.parent = local, local.limits.Folder
	} else {
		client, err := a.connect(ctx, s.login, a.job.owner())
		if err != nil {
			return err
		}
		m = sshHost{client}
	}
	defer m.close()
	return task(ctx, m, s)
}

// closeAfter closes m a little after ctx ends, in case it does not stop when asked, unless the returned function is called first.
func closeAfter(ctx context.Context, m machine) (keep func()) {
	kept := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-kept:
		case <-time.After(stopGrace):
			m.close()
		}
	})
	return func() {
		stop()
		close(kept)
	}
}

type sshHost struct{ client *remote.Client }

func (h sshHost) close() { h.client.Close() }

func (h sshHost) start(command string) (*process, error) {
	session, err := h.client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("open an SSH session: %w", err)
	}
	// These fail only on a session that has started.
	p := &process{release: func() { session.Close() }}
	p.stdin, _ = session.StdinPipe()
	p.stdout, _ = session.StdoutPipe()
	p.stderr, _ = session.StderrPipe()
	if err := session.Start(command); err != nil {
		session.Close()
		return nil, errors.New("the host refuses to run commands")
	}
	return p, nil
}

// opsHost is the machine that Damper runs on. Its processes and their folder last as long as it does.
type opsHost struct {
	limits     confine.Limits
	unconfined bool

	mutex    sync.Mutex
	releases []func()
}

func (a *attempt) opsHost() (*opsHost, error) {
	if !a.Unconfined {
		if err := confine.Available(); err != nil {
			return nil, abort(fmt.Errorf("scripts on this host could read Damper's credentials, since %w; run them on another machine, or allow them to be unconfined", err))
		}
	}
	home, err := os.MkdirTemp("", "damper-script-")
	return &opsHost{limits: confine.Limits{Folder: home, Private: a.Private}, unconfined: a.Unconfined}, err
}

func (h *opsHost) start(command string) (*process, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	home := h.limits.Folder
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Dir, shell.SysProcAttr = home, &syscall.SysProcAttr{Setsid: true}
	shell.Env = []string{"HOME=" + home, "TMPDIR=" + home, "LANG=C.UTF-8", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	stdin, errIn := shell.StdinPipe()
	stdout, errOut := shell.StdoutPipe()
	stderr, errErr := shell.StderrPipe()
	err := errors.Join(errIn, errOut, errErr)
	switch {
	case err != nil:
	case h.unconfined:
		err = shell.Start()
	default:
		err = confine.Start(shell, h.limits)
	}
	if err != nil {
		return nil, fmt.Errorf("start a shell: %w", err)
	}
	release := sync.OnceFunc(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // before Wait, which frees the number for another process
		_ = shell.Wait()
	})
	h.releases = append(h.releases, release)
	return &process{stdin: stdin, stdout: stdout, stderr: stderr, release: release}, nil
}

func (h *opsHost) close() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, release := range h.releases {
		release()
	}
	os.RemoveAll(h.limits.Folder)
}
