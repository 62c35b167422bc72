package bot

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/forgetest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/git"
	"github.com/google/go-cmp/cmp"
)

// rig is a bot on a fake GitHub. Its branch has the commits "1", "2" and so on, and it is the bot's Git.
type rig struct {
	*forgetest.Forge
	t        *testing.T
	bot      *Bot
	store    *state.Store
	checkout *reconcile.Checkout
	log      strings.Builder
	merges   []string // "base+head"
	heard    int      // statuses
}

func newRig(t *testing.T) *rig {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	r := &rig{Forge: forgetest.Start(t, forge.GitHub), t: t, store: store}
	r.restart()
	return r
}

func (r *rig) restart() {
	client, err := forge.New(r.Options())
	if err != nil {
		r.t.Fatal(err)
	}
	r.bot = New(Options{
		Forge: client, Git: r, Forks: Offline, Interval: time.Nanosecond, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Reconciler: &reconcile.Reconciler{Catalog: providers.NewCatalog(local.New(nil)), Store: r.store},
	})
}

func revision(id, resourceType string) *source.Revision {
	return &source.Revision{ID: id, FS: source.Files{
		"damper.yaml": []byte("stacks: {app: {template: app.yaml}}"),
		"app.yaml":    []byte("heat_template_version: wallaby\nresources: {one: {type: " + resourceType + "}}"),
	}.FS()}
}

func (r *rig) Branch(context.Context) (string, error) { return "main", nil }

func (r *rig) Merge(_ context.Context, base, _, head string) (*source.Revision, error) {
	switch r.merges = append(r.merges, base+"+"+head); head {
	case "conflict":
		return nil, git.Unmergeable("it conflicts with its base in a\n@everyone")
	case "lagging":
		return nil, os.ErrNotExist
	case "faulty":
		return revision(head, "No::Such::Type"), nil
	}
	return revision(head, "OS::Heat::RandomString"), nil
}

func (r *rig) Between(_ context.Context, old, latest string, _ int) (between []string, _ error) {
	for commit := latest[0] - 1; commit > old[0]; commit-- {
		between = append(between, string(commit))
	}
	return between, nil
}

// round has the bot hear of a commit of the branch, and do a round.
func (r *rig) round(commit string, app state.Condition) {
	if r.checkout == nil || r.checkout.Revision != commit {
		fsys := revision(commit, "OS::Heat::None").FS
		r.checkout = &reconcile.Checkout{Repository: source.Load(fsys), FS: fsys, Origin: "origin", Revision: commit}
	}
	r.bot.Hear(reconcile.Standing{Checkout: r.checkout, Conditions: map[string]state.Condition{"app": app, "other": state.InSync}})
	r.bot.round(r.t.Context())
}

func (r *rig) expect(got []string, want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("(-want +got)\n%s\n%s", diff, &r.log)
	}
}

// expectStatuses checks those that are new since the last such check.
func (r *rig) expectStatuses(name string, want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.Statuses[r.heard:] {
		if s.Name == "damper/apply" && name == "apply" {
			got = append(got, fmt.Sprint(s.Commit, " ", s.State, " ", s.Description))
		} else if s.Name == "damper/"+name {
			got = append(got, s.Commit+" "+s.State)
		}
	}
	r.heard = len(r.Statuses)
	r.expect(got, want...)
}

func (r *rig) expectMerges(want ...string) {
	r.t.Helper()
	r.expect(r.merges, want...)
	r.merges = nil
}

func TestACommitIsMarkedOnceForEachChange(t *testing.T) {
	r := newRig(t)
	for _, condition := range []state.Condition{"", state.Applying, state.Failed, state.Applying, state.Failed} {
		r.round("1", condition)
	}
	r.restart()
	for _, condition := range []state.Condition{"", state.Failed, state.AwaitsApproval, state.InSync, state.Applying, state.Failed} {
		r.round("1", condition)
	}
	r.round("2", state.Denied)
	r.expectStatuses("apply", "1 pending Applying", "1 failure Failed: app", "1 pending Waiting for approval: app", "1 success Applied", "2 failure Denied by policy: app")
}

func TestNoCommitIsLeftPending(t *testing.T) {
	r := newRig(t)
	r.Pulls = []forgetest.Pull{{Number: 7, Head: "a", Target: "main"}}
	r.round("1", state.AwaitsApproval)
	r.Pulls[0].Merge = "2"
	r.round("3", state.Applying)
	r.restart()
	r.round("3", state.InSync)
	r.expectStatuses("apply", "1 pending Waiting for approval: app", "3 pending Applying",
		"1 success Overtaken by 3. Applied", "2 success Overtaken by 3. Applied", "3 success Applied")
	if body := r.Comments[0].Body; !strings.Contains(body, "**Merged. Applied** (commit 3)") || !strings.Contains(body, "OS::Heat::RandomString") {
		t.Errorf("the comment lacks the outcome or the plan:\n%s", body)
	}
}

func TestReviewsFollowTheHeadAndTheBase(t *testing.T) {
	r := newRig(t)
	r.Pulls = []forgetest.Pull{{Number: 1, Head: "faulty", Target: "main"}, {Number: 2, Head: "x", Target: "elsewhere"}}
	r.round("1", state.InSync)
	r.round("1", state.Applying) // drift
	r.round("1", state.InSync)
	r.expectMerges("1+faulty")

	r.Pulls[0].Head = "fixed"
	r.round("1", state.InSync)
	r.round("2", state.Applying)
	r.expectMerges("1+fixed")
	r.round("2", state.InSync)
	r.expectMerges("2+fixed")
	r.expectStatuses("review", "faulty failure", "fixed success")

	writes := r.Writes
	r.restart()
	if r.round("2", state.InSync); r.Writes != writes || len(r.Comments) != 1 {
		t.Errorf("%d writes after a restart, and the comments %v", r.Writes-writes, r.Comments)
	}
}

func TestForksGetWhatTheOperatorSays(t *testing.T) {
	for forks, want := range map[Forks]string{Offline: "live=false", Live: "live=true", Skip: ""} {
		r := newRig(t)
		r.bot.Forks, r.Pulls = forks, []forgetest.Pull{{Number: 1, Head: "a", Target: "main", Fork: true}}
		if r.round("1", state.InSync); !strings.Contains(r.log.String(), want) || (len(r.Comments) == 0) != (forks == Skip) {
			t.Errorf("%s: %d comments\n%s", forks, len(r.Comments), &r.log)
		}
	}
}

func TestAFloodOfForksWaitsItsTurn(t *testing.T) {
	r := newRig(t)
	for n := range reviewsPerRound + 1 {
		r.Pulls = append(r.Pulls, forgetest.Pull{Number: n + 1, Head: "conflict", Target: "main", Fork: true})
	}
	r.Pulls = append(r.Pulls, forgetest.Pull{Number: 99, Head: "ours", Target: "main"})
	if r.round("1", state.InSync); len(r.merges) != reviewsPerRound || r.merges[0] != "1+ours" {
		t.Errorf("the first round took %q", r.merges)
	}
	if r.round("1", state.InSync); len(r.merges) != len(r.Pulls) {
		t.Errorf("two rounds took %q", r.merges)
	}
}

func TestWhatCannotBeReviewed(t *testing.T) {
	r, fatal := newRig(t), strings.Repeat("f", 40)
	if err := os.MkdirAll(filepath.Join(r.store.Dir(), underway, fatal), 0o700); err != nil {
		t.Fatal(err)
	}
	r.Pulls = []forgetest.Pull{{Number: 1, Head: "conflict", Target: "main"}, {Number: 2, Head: "lagging", Target: "main"}, {Number: 3, Head: fatal, Target: "main"}}
	r.round("1", state.InSync)
	r.round("1", state.InSync)
	r.expectMerges("1+conflict", "1+lagging", "1+lagging")
	r.expectStatuses("review", "conflict failure", fatal+" failure")
	if body := r.Comments[0].Body; !strings.HasSuffix(body, "\n\n    \"it conflicts with its base in a\\n@everyone\"") {
		t.Errorf("the name of the file is not code:\n%s", body)
	}
}

func TestItCatchesUpWithAForgeThatWasDown(t *testing.T) {
	r := newRig(t)
	r.round("1", state.InSync)
	r.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusUnauthorized) }
	r.round("2", state.InSync)
	r.round("2", state.InSync)
	r.Intercept = nil
	r.round("3", state.InSync)
	r.expectStatuses("apply", "1 success Applied", "2 success Overtaken by 3. Applied", "3 success Applied")
	if got := strings.Count(r.log.String(), "level=ERROR"); got != 2 {
		t.Errorf("want one error for each job:\n%s", &r.log)
	}
}
