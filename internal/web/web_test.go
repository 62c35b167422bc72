package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(target, etag string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(recorder, request)
	return recorder
}

func TestThePageLoadsAllItsFilesAndNoOthers(t *testing.T) {
	reference := regexp.MustCompile(`(?:"assets|from '\.)/([^"']+)`)
	reached := map[string]bool{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		answer := get(queue[0], "")
		if header := answer.Header(); answer.Code != http.StatusOK || header.Get("Content-Type") == "" || header.Get("Content-Security-Policy") != policy {
			t.Errorf("%s: status %d, with %v", queue[0], answer.Code, header)
		}
		if again := get(queue[0], answer.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s is sent again, with status %d", queue[0], again.Code)
		}
		for _, match := range reference.FindAllStringSubmatch(answer.Body.String(), -1) {
			if name := "assets/" + match[1]; !reached[name] {
				reached[name], queue = true, append(queue, "/"+name)
			}
		}
	}
	names, err := fs.Glob(files, "assets/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if !reached[name] {
			t.Errorf("nothing refers to %s", name)
		}
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for target := range strings.FieldsSeq("/assets/ /assets/none.js /assets/..%2Findex.html /web.go") {
		if answer := get(target, ""); answer.Code != http.StatusNotFound {
			t.Errorf("%s has status %d", target, answer.Code)
		}
	}
}
