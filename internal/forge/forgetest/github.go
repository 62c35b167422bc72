package forgetest

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

func (f *Forge) serveGitHub(routes *http.ServeMux) {
	const repo = "/api/v3/repos/ops/cloud"
	routes.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasSuffix(f.User, "[bot]") {
			fail(w, http.StatusForbidden, "Resource not accessible by integration")
		} else {
			answer(w, http.StatusOK, object{"login": f.User})
		}
	})
	routes.HandleFunc("GET "+repo+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, f.pulls(func(p Pull) bool { return p.Merge == "" && p.Target == r.FormValue("base") }), githubPull)
	})
	routes.HandleFunc("GET "+repo+"/commits/{sha}/pulls", func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, f.pullsWith(r.PathValue("sha")), githubPull)
	})
	f.serveComments(routes, repo+"/issues/{pull}/comments", http.MethodPatch, repo+"/issues/comments/{comment}", 65536, func(c Comment) object {
		return object{"id": c.ID, "body": c.Body, "user": object{"login": c.Author}}
	})
	routes.HandleFunc("GET "+repo+"/commits/{sha}/statuses", func(w http.ResponseWriter, r *http.Request) {
		statuses := slices.DeleteFunc(slices.Clone(f.Statuses), func(s Status) bool { return s.Commit != r.PathValue("sha") })
		slices.Reverse(statuses)
		page(f, w, r, statuses, githubStatus)
	})
	routes.HandleFunc("POST "+repo+"/statuses/{sha}", func(w http.ResponseWriter, r *http.Request) {
		body := fields(r)
		if text := body["description"]; utf8.RuneCountInString(text) > 140 || strings.ContainsFunc(text, func(r rune) bool { return r > 0xFFFF }) {
			fail(w, http.StatusUnprocessableEntity, "Validation Failed")
			return
		}
		f.lastID++
		status := Status{f.lastID, r.PathValue("sha"), "", body["context"], body["state"], body["description"], body["target_url"]}
		f.Statuses = append(f.Statuses, status)
		answer(w, http.StatusCreated, githubStatus(status))
	})
}

func (f *Forge) pulls(keep func(Pull) bool) []Pull {
	return slices.DeleteFunc(slices.Clone(f.Pulls), func(p Pull) bool { return !keep(p) })
}

func (f *Forge) pullsWith(commit string) []Pull {
	return f.pulls(func(p Pull) bool { return p.Merge == commit || p.Head == commit })
}

func (p Pull) repository() int {
	if p.Fork {
		return 2
	}
	return 1
}

func githubPull(p Pull) object {
	pull := object{
		"number": p.Number, "merged_at": nil,
		"head": object{"sha": p.Head, "ref": "topic", "repo": object{"id": p.repository()}},
		"base": object{"ref": p.Target, "repo": object{"id": 1}},
	}
	if p.Merge != "" {
		pull["merged_at"] = "2026-01-02T03:04:05Z"
	}
	return pull
}

func githubStatus(s Status) object {
	return object{"id": s.ID, "context": s.Name, "state": s.State, "description": s.Description, "target_url": s.URL}
}
