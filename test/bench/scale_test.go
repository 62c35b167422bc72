//go:build lab

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
)

var (
	stackCounts = flag.String("stacks", "100,1000", "the numbers of stacks for BenchmarkScale")
	soakTime    = flag.Duration("soak", time.Hour, "how long BenchmarkSoak runs")
)

// estate is a daemon at its default settings, with many stacks of 20 resources that are all in sync.
type estate struct {
	*daemon
	*cloud
	stacks, pushes int
	random         *rand.Rand
}

func newEstate(b *testing.B, stacks int) *estate {
	s, c := onSandbox(b, 0)
	e := &estate{daemon: s.newDaemon(), cloud: c, stacks: stacks, random: rand.New(rand.NewPCG(1, 1))}
	manifest := []string{"defaults: {destructive: allow}", "stacks:"}
	for i := range stacks {
		manifest = append(manifest, fmt.Sprintf("  s%d: {template: fleet.yaml, environments: [stacks/%[1]d.yaml]}", i))
		e.setUp(i, 3)
	}
	e.write("damper.yaml", strings.Join(manifest, "\n"))
	e.push()
	e.build()

	began := time.Now()
	e.start()
	e.awaitFirstPasses(stacks)
	e.report(time.Since(began).Seconds(), "s/start")
	e.report(e.usage().cpu, "cpu-s/start")
	return e
}

// build is not measured, so it goes without the looks for drift and the search for a lost state's objects, and spends memory freely.
func (e *estate) build() {
	store, err := state.Open(e.Context(), filepath.Join(e.dir, "state"))
	e.must(err)
	for i := range e.stacks {
		e.must((&reconcile.Reconciler{Store: store}).AllowNamesakes(e.Context(), fmt.Sprint("s", i)))
	}
	e.must(store.Close())
	e.rushed.Store(true)
	defer e.rushed.Store(false)
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	defer func(usual []string) { e.env = usual }(e.env)
	e.env = append(e.env, "GOGC=400")
	e.start("--os-rate", "100000", "--interval", "24h", "--drift-interval", "24h")
	e.awaitFirstPasses(e.stacks)
	e.stop()
}

// setUp gives a stack a size, and a security group rule that it has not had before.
func (e *estate) setUp(stack, size int) {
	e.pushes++
	e.write(fmt.Sprintf("stacks/%d.yaml", stack), fmt.Sprintf("parameters: {size: %d, ssh_from: 10.%d.%d.0/24}\n", size, e.pushes/256%256, e.pushes%256))
}

// drift returns what changes the metadata of a server in one of some stacks, behind Damper's back.
func (e *estate) drift(stacks int) func() time.Time {
	servers := e.List("compute/servers?name=node-0")[:stacks]
	return func() time.Time {
		e.Post(fmt.Sprintf("compute/servers/%s/metadata", servers[e.random.IntN(len(servers))]["id"]), `{"metadata": {"role": "miner"}}`)
		return time.Now()
	}
}

// idleMinute has one pass over every stack in it, and six looks for drift.
func (e *estate) idleMinute() cost {
	before, requests := e.usage(), e.Cloud.Requests()
	time.Sleep(time.Minute)
	return cost{cpu: e.usage().cpu - before.cpu, requests: float64(e.Cloud.Requests() - requests)}
}

func BenchmarkScale(b *testing.B) {
	for count := range strings.SplitSeq(*stackCounts, ",") {
		b.Run(count, func(b *testing.B) {
			var stacks int
			if _, err := fmt.Sscan(count, &stacks); err != nil {
				b.Fatal(err)
			}
			e := newEstate(b, stacks)
			idle := e.idleMinute()
			e.report(idle.cpu, "cpu-s/idle-minute")
			e.report(idle.requests, "requests/idle-minute")

			pushes, drifts, drift := make([]float64, 5), make([]float64, 5), e.drift(stacks)
			for i := range pushes {
				e.setUp(e.random.IntN(stacks), 3)
				pushes[i] = e.untilWrite(e.push)
				e.awaitInSync(stacks)
			}
			for i := range drifts {
				// A repair comes just after a look, so the first of these waits nearly a whole period.
				time.Sleep(time.Duration(1+2*i) * time.Second)
				drifts[i] = e.untilWrite(drift)
			}
			e.report(median(pushes), "s/push")
			e.report(slices.Max(pushes), "s/slowest-push")
			e.report(median(drifts), "s/drift")
			e.report(slices.Max(drifts), "s/slowest-drift")
			e.report(e.usage().mebibytes, "peak-MiB")
		})
	}
}

// BenchmarkSoak pushes a change to one of 100 stacks and makes a drift, every three seconds. Every other push adds a fourth
// node, and the next takes that away again. They keep to the same stacks, so that the history reaches its bound within the hour.
func BenchmarkSoak(b *testing.B) {
	const stacks, samples = 100, 6
	e := newEstate(b, stacks)
	drift, began := e.drift(1), time.Now()
	for sample := 1; sample <= samples; sample++ {
		for time.Since(began) < *soakTime*time.Duration(sample)/samples {
			for _, size := range []int{4, 3} {
				e.setUp(0, size)
				e.push()
				drift()
				time.Sleep(3 * time.Second)
			}
		}
		e.awaitInSync(stacks)
		now := e.metrics()
		database, err := os.Stat(filepath.Join(e.dir, "state", "damper.db"))
		e.must(err)
		b.Logf("%4.0f min, %4d pushes: %3.0f MiB resident, %3.0f goroutines, %3.0f open files and connections, %4.1f MiB of state",
			time.Since(began).Minutes(), e.pushes-stacks, now["process_resident_memory_bytes"]/mebibyte, now["go_goroutines"], now["process_open_fds"], float64(database.Size())/mebibyte)
	}
}
