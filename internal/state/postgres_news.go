package state

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	channel = "damper"
	// dutiesChanged has the daemons look at one another ahead of their next renewal.
	dutiesChanged Topic = "duties"
)

// broadcast gives up soon: a listener that was out of reach too assumes that it has missed something, and all poll besides.
func (p *postgres) broadcast(ctx context.Context, by *sql.DB, topic Topic, subject string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.longestPause())
	defer cancel()
	_, _ = by.ExecContext(ctx, `SELECT pg_notify($1, $2)`, channel, fmt.Sprintf("%s %s %s", p.id, topic, subject))
}

// listen makes sure that the news of other processes is delivered, until the store is closed.
func (p *postgres) listen() {
	p.listening.Do(func() {
		p.tasks.Go(func() {
			for p.hear(p.life); sleep(p.life, p.lease/renewals); {
				p.hear(p.life)
			}
		})
	})
}

// hear returns when its connection is lost. The renewals tell of that.
func (p *postgres) hear(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx) // it is lost, or no longer needed
	if _, err := conn.Exec(ctx, `LISTEN `+channel); err != nil {
		return
	}
	for _, topic := range []Topic{PassWanted, FetchWanted, StatusChanged} {
		p.news.deliver(topic, "")
	}
	for {
		notification, err := conn.WaitForNotification(ctx) // TCP's keep-alive ends the wait for a server that is gone
		if err != nil {
			return
		}
		switch parts := strings.SplitN(notification.Payload, " ", 3); {
		case len(parts) < 3 || parts[0] == p.id:
		case Topic(parts[1]) == dutiesChanged:
			p.stir()
		default:
			p.news.deliver(Topic(parts[1]), parts[2])
		}
	}
}
