package forgetest

import (
	"net/http"
	"slices"
	"unicode/utf8"
)

func (f *Forge) serveGitLab(routes *http.ServeMux) {
	const project = "/gitlab/api/v4/projects/ops%2Fhpc%2Fcloud"
	routes.HandleFunc("GET /gitlab/api/v4/user", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"username": f.User})
	})
	routes.HandleFunc("GET "+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, f.pulls(func(p Pull) bool { return p.Merge == "" && p.Target == r.FormValue("target_branch") }), mergeRequest)
	})
	routes.HandleFunc("GET "+project+"/repository/commits/{sha}/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, f.pullsWith(r.PathValue("sha")), mergeRequest)
	})
	const notes = project + "/merge_requests/{pull}/notes"
	f.serveComments(routes, notes, http.MethodPut, notes+"/{comment}", 1_000_000, func(c Comment) object {
		return object{"id": c.ID, "body": c.Body, "author": object{"username": c.Author}}
	})
	routes.HandleFunc("GET "+project+"/repository/commits/{sha}/statuses", func(w http.ResponseWriter, r *http.Request) {
		page(f, w, r, slices.DeleteFunc(slices.Clone(f.Statuses), func(s Status) bool {
			return s.Commit != r.PathValue("sha") || s.Name != r.FormValue("name") || r.FormValue("ref") != "" && s.Ref != r.FormValue("ref")
		}), gitlabStatus)
	})
	routes.HandleFunc("POST "+project+"/statuses/{sha}", f.moveJob)
}

// moveJob treats a status as a job: one that has not ended is moved on, and only forward.
func (f *Forge) moveJob(w http.ResponseWriter, r *http.Request) {
	body := fields(r)
	f.lastID++
	next := Status{f.lastID, r.PathValue("sha"), body["ref"], body["name"], body["state"], body["description"], body["target_url"]}
	i := slices.IndexFunc(f.Statuses, func(s Status) bool {
		return s.Commit == next.Commit && s.Name == next.Name && (s.State == "pending" || s.State == "running")
	})
	switch {
	case utf8.RuneCountInString(next.Description) > 255:
		fail(w, http.StatusBadRequest, "description is too long (maximum is 255 characters)")
		return
	case i < 0:
		f.Statuses = append(f.Statuses, next)
	case next.State == "pending" || next.State == f.Statuses[i].State:
		fail(w, http.StatusBadRequest, "Cannot transition status from :"+f.Statuses[i].State)
		return
	default:
		next.ID = f.Statuses[i].ID
		f.Statuses[i] = next
	}
	answer(w, http.StatusOK, gitlabStatus(next))
}

func mergeRequest(p Pull) object {
	request := object{"iid": p.Number, "sha": p.Head, "state": "opened", "target_branch": p.Target, "source_project_id": p.repository(), "target_project_id": 1}
	if p.Merge != "" {
		request["state"] = "merged"
	}
	return request
}

func gitlabStatus(s Status) object {
	return object{"id": s.ID, "name": s.Name, "status": s.State, "description": s.Description, "target_url": s.URL}
}
