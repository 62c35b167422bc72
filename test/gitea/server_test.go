//go:build lab

package gitea

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	patience = 5 * time.Minute
	password = "only-for-this-test"
	repo     = "/repos/ops/cloud"
	nobody   = 65534
)

// settings keep Gitea on loopback, and from calling out.
const settings = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[log]
LEVEL = Warn
`

type object = map[string]any

// server is a Gitea with the users ops, damper and stranger.
type server struct {
	t   *testing.T
	url string
}

func startGitea(t *testing.T) *server {
	program, err := exec.LookPath(cmp.Or(os.Getenv("DAMPER_GITEA"), "gitea"))
	if err != nil {
		t.Skip("there is no gitea on the PATH, and $DAMPER_GITEA names none")
	}
	dir, err := os.MkdirTemp("", "gitea") //nolint:usetesting // another user has to reach it
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port, config := listener.Addr().(*net.TCPAddr).Port, filepath.Join(dir, "app.ini")
	must(t, listener.Close())
	must(t, os.WriteFile(config, fmt.Appendf(nil, settings, port), 0o600))

	attributes, user := &syscall.SysProcAttr{}, os.Getenv("USER")
	if os.Geteuid() == 0 { // Gitea does not run as root
		attributes.Credential, user = &syscall.Credential{Uid: nobody, Gid: nobody}, "nobody"
		must(t, os.Chown(dir, nobody, nobody))
		must(t, os.Chown(config, nobody, nobody))
	}
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"HOME=" + dir, "USER=" + user, "PATH=" + os.Getenv("PATH")}, attributes
		return cmd
	}
	mustRun(t, gitea("migrate"))
	for _, name := range []string{"ops", "damper", "stranger"} {
		mustRun(t, gitea("admin", "user", "create", "--username", name, "--password", password, "--email", name+"@example.org", "--must-change-password=false"))
	}
	background(t, gitea("web"))

	s := &server{t, fmt.Sprintf("http://127.0.0.1:%d", port)}
	eventually(t, "Gitea answers", func() bool { status, _ := s.try("ops", "GET /user", nil); return status == http.StatusOK })
	return s
}

// try makes a request such as "GET /user". Its status is zero if there is no answer.
func (s *server) try(user, call string, body any) (int, []byte) {
	method, path, _ := strings.Cut(call, " ")
	content, err := json.Marshal(body)
	must(s.t, err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+"/api/v1"+path, bytes.NewReader(content))
	must(s.t, err)
	request.SetBasicAuth(user, password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, reply
}

func (s *server) do(user, call string, body any) []byte {
	s.t.Helper()
	status, reply := s.try(user, call, body)
	if status/100 != 2 {
		s.t.Fatalf("%s: %d %s", call, status, reply)
	}
	return reply
}

func decode[T any](t *testing.T, data []byte) (decoded T) {
	t.Helper()
	must(t, json.Unmarshal(data, &decoded))
	return decoded
}

// commit writes a file on a branch of the owner's repository, which starts from main if it is new.
func (s *server) commit(owner, branch, name, content string) string {
	s.t.Helper()
	root := "/repos/" + owner + "/cloud"
	s.try(owner, "POST "+root+"/branches", object{"new_branch_name": branch, "old_branch_name": "main"})
	method, body := "POST ", object{"branch": branch, "content": base64.StdEncoding.EncodeToString([]byte(content))}
	if status, old := s.try(owner, "GET "+root+"/contents/"+name+"?ref="+branch, nil); status == http.StatusOK {
		method, body["sha"] = "PUT ", decode[object](s.t, old)["sha"]
	}
	return decode[struct{ Commit struct{ SHA string } }](s.t, s.do(owner, method+root+"/contents/"+name, body)).Commit.SHA
}

func (s *server) open(user, head string) int {
	s.t.Helper()
	return decode[struct{ Number int }](s.t, s.do(user, "POST "+repo+"/pulls", object{"title": head, "head": head, "base": "main"})).Number
}

// merge returns the commit that it makes.
func (s *server) merge(number int, style string) string {
	s.t.Helper()
	pull := fmt.Sprint(repo, "/pulls/", number)
	eventually(s.t, "Gitea merges", func() bool { // it refuses while it looks for conflicts
		status, _ := s.try("ops", "POST "+pull+"/merge", object{"Do": style})
		return status == http.StatusOK
	})
	return decode[object](s.t, s.do("ops", "GET "+pull, nil))["merge_commit_sha"].(string)
}

type comment struct {
	ID   int
	Body string
	User struct{ Login string }
}

// comment returns the one that Damper has on a pull request.
func (s *server) comment(number int) comment {
	s.t.Helper()
	var ours []comment
	for _, c := range decode[[]comment](s.t, s.do("ops", fmt.Sprint("GET ", repo, "/issues/", number, "/comments"), nil)) {
		if c.User.Login == "damper" {
			ours = append(ours, c)
		}
	}
	if len(ours) != 1 {
		s.t.Fatalf("Damper has %d comments: %v", len(ours), ours)
	}
	return ours[0]
}

// statuses returns all that a commit has had under one name, as "state: description", oldest first.
func (s *server) statuses(commit, name string) (all []string) {
	for page := 1; ; page++ {
		listed := decode[[]object](s.t, s.do("ops", fmt.Sprint("GET ", repo, "/commits/", commit, "/statuses?sort=highestindex&page=", page), nil))
		for _, status := range listed {
			if status["context"] == name {
				all = append(all, fmt.Sprint(status["status"], ": ", status["description"]))
			}
		}
		if len(listed) == 0 {
			return all
		}
	}
}

func (s *server) await(commit, name, prefix string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s of %.8s is %s", name, commit, prefix), func() bool {
		all := s.statuses(commit, name)
		return len(all) > 0 && strings.HasPrefix(all[len(all)-1], prefix)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustRun(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// background runs cmd until stop is called or the test ends.
func background(t *testing.T, cmd *exec.Cmd) (logged func() string, stop func()) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	logged = func() string { text, _ := os.ReadFile(log.Name()); return string(text) }
	stop = func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() } // both fail if it has stopped
	t.Cleanup(func() {
		if stop(); t.Failed() {
			t.Logf("%s:\n%s", cmd, logged())
		}
	})
	return logged, stop
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
