package supervise_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/supervise"
)

var quiet = slog.New(slog.DiscardHandler)

func TestReload(t *testing.T) {
	happened, hangups, loads := make(chan string, 10), make(chan os.Signal), make(chan supervise.Daemon, 1)
	expect := func(events ...string) {
		t.Helper()
		for _, want := range events {
			if got := <-happened; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
	named := func(name string) supervise.Daemon {
		return func(ctx context.Context, ready func()) error {
			happened <- name + " starts"
			ready()
			<-ctx.Done()
			happened <- name + " stops"
			return nil
		}
	}
	s := supervise.Supervisor{Hangups: hangups, Log: quiet, Reloaded: func(err error) { happened <- fmt.Sprint("reloaded: ", err) }}
	s.Load = func() (supervise.Daemon, error) {
		if next := <-loads; next != nil {
			return next, nil
		}
		return nil, errors.New("bad config")
	}
	reload := func(next supervise.Daemon) { loads <- next; hangups <- syscall.SIGHUP }
	ctx, stop := context.WithCancel(t.Context())
	go func() { happened <- fmt.Sprint("ended: ", s.Run(ctx, named("a"))) }()

	expect("a starts")
	reload(nil)
	expect("reloaded: bad config")
	reload(named("b"))
	expect("a stops", "b starts", "reloaded: <nil>")
	reload(func(context.Context, func()) error { return errors.New("port in use") })
	expect("b stops", "reloaded: port in use", "b starts")
	stop()
	expect("b stops", "ended: <nil>")

	failure := errors.New("no state")
	if err := s.Run(t.Context(), func(context.Context, func()) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("a first start that fails gave %v", err)
	}
}

// listen stands in for systemd, and returns a function that waits for its next message.
func listen(t *testing.T) func() string {
	name := filepath.Join(t.TempDir(), "s")
	socket, err := net.ListenPacket("unixgram", name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	t.Setenv("NOTIFY_SOCKET", name)
	return func() string {
		buffer := make([]byte, 4096)
		_ = socket.SetDeadline(time.Now().Add(time.Minute))
		n, _, err := socket.ReadFrom(buffer)
		if err != nil {
			t.Fatal(err)
		}
		return string(buffer[:n])
	}
}

func TestOnlyHealthFeedsTheWatchdog(t *testing.T) {
	next := listen(t)
	t.Setenv("WATCHDOG_USEC", "1000")
	ctx, stop := context.WithCancel(t.Context())
	checks := 0
	supervise.FeedWatchdog(ctx, quiet, func() error {
		if checks++; checks == 1 {
			return nil
		} else if checks == 5 {
			stop()
		}
		return errors.New("stuck")
	})
	go supervise.ShowStatus(t.Context(), func(context.Context) string { return "a\nWATCHDOG=1\xff" })
	if got := next() + " | " + next(); got != "WATCHDOG=1 | STATUS=a WATCHDOG=1?" {
		t.Errorf("systemd heard %q", got)
	}
}
