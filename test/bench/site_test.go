//go:build lab

package bench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

const (
	mebibyte = 1 << 20
	patience = 2 * time.Hour
)

// site is a folder with a release build of damper, a state, and in work a copy of the fleet's templates.
type site struct {
	*testing.B
	dir, work, binary string
	env               []string
}

func newSite(b *testing.B, env ...string) *site {
	dir := b.TempDir()
	s := &site{B: b, dir: dir, work: filepath.Join(dir, "work"), binary: filepath.Join(dir, "damper")}
	s.env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0", "DAMPER_STATE=" + filepath.Join(dir, "state")})
	s.must(os.CopyFS(s.work, os.DirFS(s.shared("bench"))))
	here, err := os.Getwd()
	s.must(err)
	s.run("go", "-C", here, "build", "-trimpath", "-o", s.binary, "../../cmd/damper")
	return s
}

func (s *site) shared(name string) string {
	if os.Getenv("DAMPER_SHARED") == "" {
		s.Fatal("set DAMPER_SHARED to the folder with bench and corpus")
	}
	path, err := filepath.Abs(filepath.Join(os.Getenv("DAMPER_SHARED"), name))
	s.must(err)
	return path
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, content string) {
	s.must(os.MkdirAll(filepath.Dir(filepath.Join(s.work, name)), 0o700))
	s.must(os.WriteFile(filepath.Join(s.work, name), []byte(content), 0o600))
}

// cost is what a piece of work took.
type cost struct {
	seconds, cpu, mebibytes, requests float64
}

// try runs a program, and returns all that it printed.
func (s *site) try(program string, args ...string) (string, cost, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.work, s.env
	began := time.Now()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return string(out), cost{
		seconds:   time.Since(began).Seconds(),
		cpu:       (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		mebibytes: float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
	}, err
}

func (s *site) run(program string, args ...string) (string, cost) {
	s.Helper()
	out, spent, err := s.try(program, args...)
	if err != nil {
		s.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return out, spent
}

func (s *site) await(what string, every time.Duration, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(every) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func medianCost(costs []cost) cost {
	of := func(part func(cost) float64) float64 {
		samples := make([]float64, len(costs))
		for i, c := range costs {
			samples[i] = part(c)
		}
		return median(samples)
	}
	return cost{
		of(func(c cost) float64 { return c.seconds }), of(func(c cost) float64 { return c.cpu }),
		of(func(c cost) float64 { return c.mebibytes }), of(func(c cost) float64 { return c.requests }),
	}
}

// report takes the place of the time for an iteration, which would count the setting up.
func (s *site) report(amount float64, unit string) {
	s.ReportMetric(0, "ns/op")
	s.ReportMetric(amount, unit)
}
