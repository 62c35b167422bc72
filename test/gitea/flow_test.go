//go:build lab

package gitea

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

const (
	review, apply = "damper/review", "damper/apply"

	// hostile would be a mention, a link, an image, a reference, a table or a tag, if it were not text.
	hostile = "`` ``` | @ops [a](http://evil.example) ![b](//evil.example/b) <img src=x><h1>evil</h1></details> #1 :fire: **evil**"

	network = "  net: {type: OS::Neutron::Net, properties: {name: %s}}\n"
	volume  = "  data: {type: OS::Cinder::Volume, properties: {name: data, size: 1}}\n"
	// guarded is a server whose user data holds a secret, which reviews do not get.
	guarded = `  password: {type: OS::Heat::RandomString}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: {list_join: [' ', [setup, {get_attr: [password, value]}]]}}}
  parts: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: script}}]}}
  one: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}], user_data_format: RAW, user_data: {get_resource: parts}}}
  two: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}], user_data: {list_join: [' ', [setup, {get_attr: [password, value]}]]}}}
`
	group = `  "@ops #1 <img src=x> **evil**":
    type: OS::Neutron::SecurityGroup
    properties:
      name: %q
      rules: [{protocol: tcp, port_range_min: %d, port_range_max: %d, remote_ip_prefix: 0.0.0.0/0}]
`
)

func template(resources ...string) string {
	return "heat_template_version: wallaby\nresources:\n" + strings.Join(resources, "")
}

// site is a repository on Gitea, a sandbox cloud, and the real binary between them.
type site struct {
	*server
	cloud       *sandboxtest.Sandbox
	dir, token  string
	environment []string
}

func newSite(t *testing.T) *site {
	s := &site{server: startGitea(t), cloud: sandboxtest.Start(t, sandbox.Options{}), dir: t.TempDir()}
	mustRun(t, exec.Command("go", "build", "-o", filepath.Join(s.dir, "damper"), "../../cmd/damper"))
	s.do("ops", "POST /user/repos", object{"name": "cloud", "auto_init": true, "default_branch": "main"})
	s.do("ops", "PUT "+repo+"/collaborators/damper", object{"permission": "write"})
	scopes := object{"name": "damper", "scopes": []string{"write:repository", "write:issue", "read:user"}} // as docs/forges.md has them
	s.token = decode[object](t, s.do("damper", "POST /users/damper/tokens", scopes))["sha1"].(string)
	s.environment = []string{
		"OS_CLOUD=sandbox", "OS_CLIENT_CONFIG_FILE=" + s.cloud.CloudsFile, "DAMPER_STATE=" + filepath.Join(s.dir, "state"),
		"DAMPER_FORGE_TOKEN=" + s.token, "DAMPER_GIT_TOKEN=" + s.token, "HOME=" + s.dir,
	}
	return s
}

func (s *site) damper(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.dir, "damper"), args...)
	cmd.Env = slices.Clone(s.environment)
	return cmd
}

func (s *site) startDaemon() (logged func() string, stop func()) {
	return background(s.t, s.damper("run", "--repo", s.url+"/ops/cloud.git", "--forge", "gitea", "--interval", "2s"))
}

func (s *site) wantComment(number int, parts ...string) comment {
	s.t.Helper()
	found := s.comment(number)
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "!"); strings.Contains(found.Body, unwanted) == negated {
			s.t.Errorf("want %q in:\n%s", part, found.Body)
		}
	}
	return found
}

var (
	codeElement = regexp.MustCompile(`(?s)<code[ >].*?</code>`)
	commitLink  = regexp.MustCompile(`<a href="[^"]*/ops/cloud/commit/[0-9a-f]+"`)
	markup      = regexp.MustCompile(`evil|<a |<img|<h1|<table|@ops`)
)

// wantOnlyText has Gitea render a comment, and looks for traces of the hostile name outside code.
func (s *site) wantOnlyText(body string) {
	s.t.Helper()
	render := func(text string) string {
		// Outside a repository, Gitea 1.25 crashes on what looks like a commit.
		html := s.do("ops", "POST "+repo+"/markdown", object{"Text": text, "Mode": "comment", "Context": "/ops/cloud"})
		return commitLink.ReplaceAllString(string(html), "")
	}
	outsideCode := func(html string) string { return codeElement.ReplaceAllString(html, "") }
	if control := render(hostile); !strings.Contains(outsideCode(control), "<a ") {
		s.t.Fatalf("the name is harmless even when it is not quoted:\n%s", control)
	}
	html := render(body)
	if !strings.Contains(html, "**evil**") || markup.MatchString(outsideCode(html)) || strings.Contains(html, "<a ") || strings.Contains(html, "damper:damper") {
		s.t.Errorf("the comment does not keep the name as text, or shows its marker:\n%s", html)
	}
}

func TestFromPullRequestToApplied(t *testing.T) {
	s := newSite(t)
	s.commit("ops", "main", "app.yaml", template(fmt.Sprintf(network, "first"), guarded, volume))
	start := s.commit("ops", "main", "damper.yaml", "stacks:\n  app: {template: app.yaml}\n")
	logged, stop := s.startDaemon()
	s.await(start, apply, "success: Applied")

	t.Log("A pull request that opens every port is denied, whatever a stranger has posted.")
	withGroup := func(low, high int) string {
		return template(fmt.Sprintf(network, "first"), guarded, volume, fmt.Sprintf(group, hostile, low, high))
	}
	writes, head := s.cloud.Cloud.Writes(), s.commit("ops", "web", "app.yaml", withGroup(1, 65535))
	number := s.open("ops", "web")
	s.do("stranger", fmt.Sprint("POST ", repo, "/issues/", number, "/comments"), object{"body": "<!-- damper:damper -->\n\n\nAll is well."})
	s.await(head, review, "failure")
	denied := s.wantComment(number, "open-all-ports", "app.yaml:")
	s.wantOnlyText(denied.Body)
	t.Log(denied.Body)
	if s.cloud.Cloud.Writes() != writes {
		t.Error("the review wrote to the cloud")
	}

	t.Log("The base moves on, and the fix gets a plan of the merge, in the same comment.")
	s.await(s.commit("ops", "main", "app.yaml", template(fmt.Sprintf(network, "second"), guarded, volume)), apply, "success")
	head = s.commit("ops", "web", "app.yaml", withGroup(443, 443))
	s.await(head, review, "success")
	planned := s.wantComment(number, "create", "evil.example", "OS::Neutron::SecurityGroup", "!open-all-ports", "!OS::Neutron::Net", "!OS::Nova::Server")
	if s.wantOnlyText(planned.Body); planned.ID != denied.ID {
		t.Error("the comment was not updated in place")
	}
	t.Log(planned.Body)

	t.Log("The merge is applied.")
	merged := s.merge(number, "merge")
	s.await(merged, apply, "success: Applied")
	s.cloud.ID("network/security-groups", hostile)
	eventually(t, "the comment has the outcome", func() bool { return strings.Contains(s.comment(number).Body, "Merged. Applied") })

	t.Log("A fork is reviewed offline, also on the second page of pull requests, and a deletion waits for approval.")
	s.do("stranger", "POST "+repo+"/forks", object{})
	forked := s.commit("stranger", "rename", "app.yaml", strings.Replace(withGroup(443, 443), "first", "third", 1))
	fork := s.open("stranger", "stranger:rename")
	head = s.commit("ops", "prune", "app.yaml", template(fmt.Sprintf(network, "second"), guarded, fmt.Sprintf(group, hostile, 443, 443)))
	number = s.open("ops", "prune")
	docs := s.commit("ops", "docs", "notes.md", "Notes")
	s.open("ops", "docs")
	for _, commit := range []string{forked, head, docs} {
		s.await(commit, review, "success")
	}
	if !regexp.MustCompile(fmt.Sprintf(`number=%d \S+ live=false`, fork)).MatchString(logged()) {
		t.Error("the fork was not reviewed offline")
	}
	s.wantComment(number, "Destroys data")
	pruned := s.merge(number, "squash")
	s.await(pruned, apply, "pending: Waiting for approval: app")

	t.Log("A restart repeats nothing.")
	stop()
	before := [][]string{s.statuses(pruned, apply), s.statuses(merged, apply), s.statuses(forked, review)}
	loggedAgain, _ := s.startDaemon()
	eventually(t, "the open pull requests are reviewed again", func() bool { return strings.Count(loggedAgain(), "reviewed a pull request") >= 2 })
	if after := [][]string{s.statuses(pruned, apply), s.statuses(merged, apply), s.statuses(forked, review)}; !slices.EqualFunc(before, after, slices.Equal) {
		t.Errorf("the statuses went from %q to %q", before, after)
	}
	mustRun(t, s.damper("approve", "--stack", "app"))
	s.await(pruned, apply, "success: Applied")
	t.Log(s.statuses(pruned, apply))
	if log := logged() + loggedAgain(); strings.Contains(log, s.token) || strings.Contains(log, "level=ERROR") {
		t.Error("the log has the token, or an error")
	}

	t.Log("A job of CI posts as well, under a context of its own.")
	s.checkInCI(fork, forked)
}

func (s *site) checkInCI(number int, head string) {
	t, clone, event := s.t, filepath.Join(s.dir, "clone"), filepath.Join(s.dir, "event.json")
	mustRun(t, exec.Command("git", "clone", "--branch", "rename", s.url+"/stranger/cloud.git", clone))
	payload, err := json.Marshal(object{"pull_request": json.RawMessage(s.do("ops", fmt.Sprint("GET ", repo, "/pulls/", number), nil))})
	must(t, err)
	must(t, os.WriteFile(event, payload, 0o600))
	for range 2 {
		check := s.damper("check", "--base", "origin/main", "--comment", "--forge-context", "ci", clone)
		check.Env = append(check.Env, "GITEA_ACTIONS=true", "GITHUB_SERVER_URL="+s.url, "GITHUB_REPOSITORY=ops/cloud", "GITHUB_EVENT_PATH="+event)
		mustRun(t, check)
	}
	comments := string(s.do("ops", fmt.Sprint("GET ", repo, "/issues/", number, "/comments"), nil))
	if statuses := s.statuses(head, "ci/review"); len(statuses) != 1 || strings.Count(comments, "damper:ci ") != 1 || strings.Count(comments, "damper:damper ") != 1 {
		t.Errorf("want one status and one comment from CI, beside the daemon's: %q\n%s", statuses, comments)
	}
}
