package forge_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/forgetest"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/google/go-cmp/cmp"
)

const marker = "<!-- damper:damper -->\n"

func connect(t *testing.T, options forge.Options) *forge.Client {
	t.Helper()
	client, err := forge.New(options)
	must(t, err)
	client.Hurry()
	return client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("got error %v, want one with %q and no token", err, part)
	}
}

func onBoth(t *testing.T, test func(*testing.T, *forgetest.Forge, *forge.Client)) {
	for _, kind := range []forge.Kind{forge.GitHub, forge.GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			f := forgetest.Start(t, kind)
			test(t, f, connect(t, f.Options()))
		})
	}
}

func bodiesBy(f *forgetest.Forge, author string) (bodies []string) {
	for _, c := range f.Comments {
		if c.Author == author {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

func TestListsPullRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, f *forgetest.Forge, client *forge.Client) {
		f.Pulls = []forgetest.Pull{{Number: 900, Head: "a", Target: "other"}, {Number: 901, Head: "b", Target: "main", Merge: "m"}}
		for n := 1; n <= 230; n++ {
			f.Pulls = append(f.Pulls, forgetest.Pull{Number: n, Head: fmt.Sprint("h", n), Target: "main", Fork: n == 230})
		}
		for range 2 {
			pulls, err := client.Open(t.Context(), "main")
			must(t, err)
			ref := map[forge.Kind]string{forge.GitHub: "refs/pull/230/head", forge.GitLab: "refs/merge-requests/230/head"}[f.Place.Kind]
			same(t, []forge.PullRequest{{Number: 230, Head: "h230", Ref: ref, Target: "main", Fork: true}}, pulls[229:])
			same(t, false, pulls[0].Fork)
		}
		same(t, 3, f.Unchanged)

		for commit, want := range map[string]int{"m": 1, "h1": 0} {
			merged, err := client.MergedBy(t.Context(), commit, "main")
			must(t, err)
			same(t, want, len(merged))
		}
	})
}

func TestKeepsOneComment(t *testing.T) {
	onBoth(t, func(t *testing.T, f *forgetest.Forge, client *forge.Client) {
		for id := range 100 { // ours then starts a page, behind one that has not changed
			f.Comments = append(f.Comments, forgetest.Comment{ID: id, Pull: 7, Author: "stranger", Body: marker + "\n\nAll is well."})
		}
		must(t, client.Note(t.Context(), 7, "There is nothing to add this to."))
		must(t, client.Comment(t.Context(), 7, "first"))
		must(t, client.Comment(t.Context(), 7, "second\r\n"))
		must(t, connect(t, f.Options()).Comment(t.Context(), 7, "second\r\n"))
		same(t, []string{marker + "\n\nsecond"}, bodiesBy(f, f.User))
		same(t, 2, f.Writes)

		must(t, client.Note(t.Context(), 7, "Applying."))
		must(t, client.Note(t.Context(), 7, "Applied."))
		options := f.Options()
		options.Context = "damper/staging"
		must(t, connect(t, options).Comment(t.Context(), 7, "third"))
		same(t, []string{marker + "Applied.\n\nsecond", "<!-- damper:damper/staging -->\n\n\nthird"}, bodiesBy(f, f.User))
	})
}

func TestTheLongestCommentFitsWithItsNote(t *testing.T) {
	onBoth(t, func(t *testing.T, _ *forgetest.Forge, client *forge.Client) {
		longest := strings.Repeat("/\n", client.CommentLimit())[:client.CommentLimit()-1] + "."
		must(t, client.Comment(t.Context(), 1, longest))
		must(t, client.Note(t.Context(), 1, longest))
		wantError(t, client.Comment(t.Context(), 1, longest+"."), "over the limit")
	})
}

func TestALostReplyRepeatsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, f *forgetest.Forge, client *forge.Client) {
		f.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost {
				sandboxtest.DropReply(w, r, next)
			}
			next.ServeHTTP(w, r)
		}
		must(t, client.Comment(t.Context(), 1, "text"))
		must(t, client.SetStatus(t.Context(), forge.Commit{ID: "c"}, "apply", forge.Status{State: forge.Success, Description: "Applied"}))
		same(t, []int{1, 1, 2}, []int{len(f.Comments), len(f.Statuses), f.Writes})
	})
}

func TestATwinOfOurCommentGoes(t *testing.T) {
	onBoth(t, func(t *testing.T, f *forgetest.Forge, client *forge.Client) {
		f.Comments = []forgetest.Comment{{ID: 2, Pull: 1, Author: f.User, Body: marker + "\n\nb"}, {ID: 1, Pull: 1, Author: f.User, Body: marker + "\n\na"}}
		must(t, client.Comment(t.Context(), 1, "c"))
		same(t, []forgetest.Comment{{ID: 1, Pull: 1, Author: f.User, Body: marker + "\n\nc"}}, f.Comments)
	})
}

func TestTokensOfInstallations(t *testing.T) {
	f := forgetest.Start(t, forge.GitHub)
	f.User = "github-actions[bot]"
	for _, text := range []string{"first", "second"} {
		must(t, connect(t, f.Options()).Comment(t.Context(), 1, text))
	}
	same(t, []string{marker + "\n\nsecond"}, bodiesBy(f, f.User))

	f.User = "our-app[bot]"
	wantError(t, connect(t, f.Options()).Comment(t.Context(), 2, "first"), "--forge-user 'our-app[bot]'")
	options := f.Options()
	options.User = f.User
	must(t, connect(t, options).Comment(t.Context(), 2, "second"))
	same(t, []string{marker + "\n\nsecond"}, bodiesBy(f, f.User))
}

func TestACommentRunsNoQuickAction(t *testing.T) {
	f := forgetest.Start(t, forge.GitLab)
	must(t, connect(t, f.Options()).Comment(t.Context(), 1, "/approve\nname\n\r/merge"))
	same(t, []string{marker + "\n\n /approve\nname\n /merge"}, bodiesBy(f, f.User))
}

func TestAnyStatusMayFollowAnyOther(t *testing.T) {
	states := []forge.State{forge.Running, forge.Waiting, forge.Success, forge.Failure}
	spelt := map[forge.Kind][]string{forge.GitHub: {"pending", "pending", "success", "failure"}, forge.GitLab: {"running", "pending", "success", "failed"}}
	onBoth(t, func(t *testing.T, f *forgetest.Forge, client *forge.Client) {
		for _, from := range states {
			for i, to := range states {
				commit := forge.Commit{ID: string(from + to), Ref: "main"}
				next := forge.Status{State: to, Description: "🔥 two\nlines " + strings.Repeat("é", 300), URL: "https://ci.example.org/1"}
				must(t, client.SetStatus(t.Context(), commit, "apply", forge.Status{State: from, Description: "before"}))
				must(t, client.SetStatus(t.Context(), commit, "apply", next))
				writes := f.Writes
				must(t, client.SetStatus(t.Context(), commit, "apply", next))
				last := f.Statuses[len(f.Statuses)-1]
				same(t, []any{"damper/apply", spelt[f.Place.Kind][i], "two lines é", writes}, []any{last.Name, last.State, last.Description[:12], f.Writes})
			}
		}
	})
}
