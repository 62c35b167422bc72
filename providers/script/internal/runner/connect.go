package runner

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/remote"
)

const redialPause = time.Second

// connect logs in to the first host that answers. A host with the wrong key ends the search.
func (a *attempt) connect(ctx context.Context, l *login, subject *Instance) (*remote.Client, error) {
	hosts := l.hosts
	if len(hosts) == 0 {
		if subject.HostIP == "" {
			return nil, abort(errors.New("no host is named, and the instance is not on a machine that has an ip"))
		}
		hosts = []string{subject.HostIP}
	}
	if err := a.permit(l, hosts); err != nil {
		return nil, &Error{Err: err, Abort: true, Unreached: true}
	}
	for try := 1; ; try++ {
		var failures []error
		for _, host := range hosts {
			client, err := a.dial(ctx, l.config, host)
			if err == nil {
				return client, nil
			}
			if errors.Is(err, remote.ErrHostKey) || errors.Is(err, remote.ErrCredentials) {
				return nil, abort(err)
			}
			failures = append(failures, err)
		}
		if try >= l.attempts || pause(ctx, redialPause) != nil {
			return nil, &Error{Err: errors.Join(failures...), Unreached: true}
		}
	}
}

// permit holds a login to the operator's limits, before any key is read or any host is called.
func (r *Runner) permit(l *login, addresses []string) error {
	for _, address := range addresses {
		host, _ := splitAddress(address)
		if err := r.Limits.SSHHost(host); err != nil {
			return err
		}
	}
	if file := l.config.Credentials.KeyFile; file != "" {
		return r.Limits.SSHKey(file)
	}
	return nil
}

func splitAddress(address string) (host, port string) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), ""
}

func (a *attempt) dial(ctx context.Context, config remote.Config, address string) (*remote.Client, error) {
	var port string
	if config.Host, port = splitAddress(address); port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return nil, errors.Join(remote.ErrCredentials, errors.New(address+" does not end in a port"))
		}
		config.Port = int(number)
	}
	pin, ours := a.job.Pins[config.Host]
	config.Trust = remote.Trust{Files: a.KnownHosts, Pinned: pin, FirstUse: ours}
	client, err := remote.Dial(ctx, config)
	if err == nil && client.FirstKey != "" {
		a.pins[config.Host] = client.FirstKey
	}
	return client, err
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
