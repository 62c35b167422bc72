//go:build lab

package bench

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

const latency = 50 * time.Millisecond

// cloud is a sandbox in the benchmark's process, apart from the damper that is measured.
type cloud struct {
	*sandboxtest.Sandbox
	rushed atomic.Bool // it adds no latency, and does not add up the use of quotas
	writes chan time.Time
}

func onSandbox(b *testing.B, buildTime time.Duration) (*site, *cloud) {
	c := &cloud{Sandbox: sandboxtest.Start(b, sandbox.Options{BuildTime: buildTime}), writes: make(chan time.Time, 1)}
	c.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		isDamper := strings.HasPrefix(r.UserAgent(), "damper")
		switch {
		case c.rushed.Load() && strings.HasSuffix(r.URL.Path, "/limits"):
			next = http.NotFoundHandler()
		case isDamper && !c.rushed.Load():
			time.Sleep(latency)
		}
		if next.ServeHTTP(w, r); isDamper && r.Method != http.MethodGet {
			select {
			case c.writes <- time.Now():
			default:
			}
		}
	})
	return newSite(b, "OS_CLOUD=sandbox", "OS_CLIENT_CONFIG_FILE="+c.CloudsFile), c
}

// untilWrite returns the seconds from the time that provoke gives until the cloud has carried out a write of Damper's.
func (c *cloud) untilWrite(provoke func() time.Time) float64 {
	select {
	case <-c.writes:
	default:
	}
	began := provoke()
	return (<-c.writes).Sub(began).Seconds()
}

// BenchmarkCreate holds the time to build the fleet against its critical path: no tool can be quicker than a login,
// the six creates from the network to an attachment, and the builds of a server and of that attachment.
func BenchmarkCreate(b *testing.B) {
	for _, buildTime := range []time.Duration{2 * time.Second, 10 * time.Second} {
		b.Run(fmt.Sprint("builds of ", buildTime), func(b *testing.B) {
			s, c := onSandbox(b, buildTime)
			costs := make([]cost, 3)
			for i := range costs {
				before := c.Cloud.Requests()
				_, costs[i] = s.run(s.binary, "apply", "--yes", "-t", "fleet.yaml", "--stack", fmt.Sprint("fleet", i))
				costs[i].requests = float64(c.Cloud.Requests() - before)
			}
			spent, path := medianCost(costs), 7*latency+2*buildTime
			s.report(spent.seconds, "s")
			s.report(spent.seconds/path.Seconds(), "x-path")
			s.report(spent.cpu, "cpu-s")
			s.report(spent.requests, "requests")
		})
	}
}
