package confine

import (
	"fmt"
	"os/exec"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Available says why programs cannot be confined here, if they cannot.
func Available() error {
	if _, err := ll.LandlockGetABIVersion(); err != nil {
		return fmt.Errorf("the kernel offers no Landlock: %w", err)
	}
	return nil
}

// Start starts command within limits. From then on, the calling process leaves no core dump and cannot be traced by its user.
func Start(command *exec.Cmd, limits Limits) error {
	ruleset, err := limits.ruleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide the process: %w", err)
	}
	return onSpareThread(func() error {
		if err := restrictThread(ruleset); err != nil {
			return err
		}
		return command.Start()
	})
}

func (l Limits) ruleset() (int, error) {
	if err := Available(); err != nil {
		return 0, err
	}
	own := landlock.RWDirs(l.Folder).WithResolveUnix()
	if version, _ := ll.LandlockGetABIVersion(); version > 1 {
		own = own.WithRefer() // on the first version, asking for this would turn Landlock off
	}
	v := newView(system, append(credentials(), l.Private...))
	config := landlock.V9.BestEffort()
	config.HandledAccessNet = 0
	ruleset, _, err := config.NewRulesetFD(
		own,
		landlock.RODirs(v.folders...).IgnoreIfMissing(),
		landlock.ROFiles(v.files...).IgnoreIfMissing(),
		landlock.PathAccess(ll.AccessFSReadDir, v.listed...).IgnoreIfMissing(),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	)
	if err != nil {
		return 0, fmt.Errorf("set up Landlock: %w", err)
	}
	return ruleset, nil
}

// restrictThread takes from the calling thread, for good, what the programs that it starts must not have.
func restrictThread(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forgo new privileges: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("enforce Landlock: %w", err)
	}
	return nil
}

// onSpareThread runs f on a thread that runs nothing afterwards: Go ends a thread whose goroutine ends while locked to it.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread never ends. Holding it here makes the next goroutine get another.
		defer runtime.UnlockOSThread()
		done <- onSpareThread(f)
	}()
	return <-done
}
