//go:build lab

package browser

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

const patience = 3 * time.Minute

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "damper-browser")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "damper")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/damper").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// launch runs the binary until the test ends or stop is called. It returns the group of a pattern, once the output has it.
func launch(t testing.TB, env []string, pattern string, args ...string) (found string, stop func()) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer file.Close()
	output := func() string {
		content, err := os.ReadFile(file.Name())
		must(t, err)
		return string(content)
	}
	process := exec.Command(binary, args...)
	process.Env, process.Stdout, process.Stderr = env, file, file
	must(t, process.Start())
	stop = sync.OnceFunc(func() {
		must(t, process.Process.Signal(syscall.SIGTERM))
		if err := process.Wait(); err != nil || t.Failed() {
			t.Errorf("damper %s ended with %v:\n%s", args[0], err, output())
		}
	})
	t.Cleanup(stop)
	wanted := regexp.MustCompile(pattern)
	eventually(t, "damper prints "+pattern, func() bool { return wanted.MatchString(output()) })
	return wanted.FindStringSubmatch(output())[1], stop
}

// daemon is damper run, following a folder, with the sandbox for its cloud.
type daemon struct {
	t       testing.TB
	cloud   *sandboxtest.Sandbox
	dir     string
	env     []string
	address string
	stop    func()
}

func startDaemon(t testing.TB, files map[string]string) *daemon {
	d := &daemon{t: t, cloud: sandboxtest.Start(t, sandbox.Options{}), dir: t.TempDir(), address: "127.0.0.1:0"}
	d.env = []string{"HOME=" + t.TempDir(), "OS_CLOUD=sandbox", "OS_CLIENT_CONFIG_FILE=" + d.cloud.CloudsFile, "DAMPER_STATE=" + t.TempDir()}
	for name, content := range files {
		d.write(name, content)
	}
	d.start()
	return d
}

// start has so long an interval that only a change of the folder, or the page, sets off a pass.
func (d *daemon) start() {
	d.address, d.stop = launch(d.t, d.env, `serving the API.* address=(\S+) `, "run", "--repo", d.dir, "--interval", "1h", "--api-listen", d.address)
}

func (d *daemon) write(name, content string) {
	must(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600))
}

func (d *daemon) damper(args ...string) string {
	d.t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Env = d.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("damper %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (d *daemon) url() string { return "http://" + d.address + "/" }

func (d *daemon) token(name, role string) string {
	return d.damper("token", "create", name, "--role", role)
}

// openAs opens the page by a link with a new token.
func (d *daemon) openAs(name, role string) *tab {
	return open(d.t, d.url()+"#token="+d.token(name, role))
}
