package supervise

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

const statusInterval = 2 * time.Second

// FeedWatchdog tells systemd that the daemon lives, for as long as health finds no fault, until ctx ends.
func FeedWatchdog(ctx context.Context, log *slog.Logger, health func() error) {
	limit, err := daemon.SdWatchdogEnabled(false)
	if limit == 0 || err != nil {
		return
	}
	every(ctx, limit/4, func() {
		if err := health(); err != nil {
			log.Error("the watchdog is not fed", "error", err)
			return
		}
		tell(daemon.SdNotifyWatchdog)
	})
}

// ShowStatus keeps the line in "systemctl status" up to date until ctx ends.
func ShowStatus(ctx context.Context, status func(context.Context) string) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	shown := ""
	every(ctx, statusInterval, func() {
		// A line break would start another message, and systemd drops one that is not UTF-8.
		line := strings.Join(strings.Fields(strings.ToValidUTF8(status(ctx), "?")), " ")
		if runes := []rune(line); line != shown && ctx.Err() == nil {
			shown = line
			tell("STATUS=" + string(runes[:min(len(runes), 500)]))
		}
	})
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}
