//go:build lab

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/damperhq/damper/internal/state"
)

// daemon is damper run, following a bare repository that the site's work is pushed to.
type daemon struct {
	*site
	process     *exec.Cmd
	address     string
	token, head string
}

func (s *site) newDaemon() *daemon {
	s.run("git", "init", "--bare", "--initial-branch=main", "../origin.git")
	s.run("git", "init", "--initial-branch=main")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer free.Close()
	d := &daemon{site: s, address: free.Addr().String()}
	s.Cleanup(d.stop)
	return d
}

func (d *daemon) start(flags ...string) {
	log, err := os.Create(filepath.Join(d.dir, "log"))
	d.must(err)
	defer log.Close()
	d.process = exec.Command(d.binary, append([]string{"run", "--repo", filepath.Join(d.dir, "origin.git"), "--api-listen", d.address}, flags...)...)
	d.process.Env, d.process.Stderr = d.env, log
	d.must(d.process.Start())
	d.await("the daemon serves", 100*time.Millisecond, func() bool {
		connection, err := net.Dial("tcp", d.address)
		return err == nil && connection.Close() == nil
	})
	if d.token == "" {
		cmd := exec.Command(d.binary, "token", "create", "bench")
		cmd.Env = d.env
		out, err := cmd.Output()
		d.must(err)
		d.token = strings.TrimSpace(string(out))
	}
}

func (d *daemon) stop() {
	if d.process != nil && d.process.ProcessState == nil {
		d.must(d.process.Process.Signal(syscall.SIGTERM))
		d.must(d.process.Wait())
	}
}

// push returns the time just before git began to push.
func (d *daemon) push() time.Time {
	d.run("git", "add", "--all")
	d.run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org", "commit", "--message", "Change")
	head, _ := d.run("git", "rev-parse", "HEAD")
	d.head = strings.TrimSpace(head)
	began := time.Now()
	d.run("git", "push", "../origin.git", "HEAD:main")
	return began
}

// awaitFirstPasses goes by the log. The count of passes would not do, since some stacks have their second before others have their first.
func (d *daemon) awaitFirstPasses(stacks int) {
	file, err := os.Open(filepath.Join(d.dir, "log"))
	d.must(err)
	defer file.Close()
	troubled := regexp.MustCompile(`msg="stack is \S+" .* problem=.*`)
	inSync, passed, unfinished := regexp.MustCompile(`msg="stack is in-sync" stack=(\S+) `), map[string]bool{}, ""
	d.await("each stack has had a pass", 250*time.Millisecond, func() bool {
		news, err := io.ReadAll(file)
		d.must(err)
		text := unfinished + string(news)
		if problem := troubled.FindString(text); problem != "" {
			d.Fatal(problem)
		}
		for _, match := range inSync.FindAllStringSubmatch(text, -1) {
			passed[match[1]] = true
		}
		unfinished = text[strings.LastIndex(text, "\n")+1:]
		return len(passed) == stacks
	})
}

func (d *daemon) awaitInSync(stacks int) {
	d.await("all stacks are in sync", time.Second+time.Duration(stacks)*time.Millisecond, func() bool {
		out, _ := d.run(d.binary, "status", "--format", "json")
		var document struct{ Stacks []state.Status }
		d.must(json.Unmarshal([]byte(out), &document))
		done := 0
		for _, status := range document.Stacks {
			if status.Condition == state.InSync && status.Applied == d.head {
				done++
			} else if len(status.Problems) > 0 {
				d.Fatalf("%s is %s: %q", status.Stack, status.Condition, status.Problems)
			}
		}
		return done == stacks
	})
}

// metrics returns each of the daemon's, added up over its labels.
func (d *daemon) metrics() map[string]float64 {
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/metrics", d.address), nil)
	d.must(err)
	request.Header.Set("Authorization", "Bearer "+d.token)
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	sums := map[string]float64{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		words := strings.Fields(lines.Text())
		name, _, _ := strings.Cut(words[0], "{")
		amount, _ := strconv.ParseFloat(words[len(words)-1], 64) // a comment counts for nothing
		sums[name] += amount
	}
	return sums
}

// usage returns the daemon's CPU time so far, and the most memory that it has had.
func (d *daemon) usage() cost { return d.usageOf(d.process.Process.Pid) }

func (s *site) usageOf(pid int) cost {
	process, err := procfs.NewProc(pid)
	s.must(err)
	stat, err := process.Stat()
	s.must(err)
	status, err := process.NewStatus()
	s.must(err)
	return cost{cpu: stat.CPUTime(), mebibytes: float64(status.VmHWM) / mebibyte}
}
