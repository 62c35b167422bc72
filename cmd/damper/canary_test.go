package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// overhear ARGS... runs damper, and keeps all that it prints in the folder told, whatever its exit status.
func overhearCmd(ts *testscript.TestScript, _ bool, args []string) {
	_ = ts.Exec("damper", args...) // refusals are to be searched too
	if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); strings.Contains(output, "unknown flag") || output == "" {
		ts.Fatalf("the command did not run")
	} else {
		keepTold(ts, output)
	}
}

// download TOKENFILE URL keeps an answer of the API in the folder told, and prints it.
func downloadCmd(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodGet, args[1], nil) //nolint:noctx // a script has no context
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(ts.ReadFile(args[0])))
	answer, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if ts.Check(err); answer.StatusCode != http.StatusOK {
		ts.Fatalf("%s: %s", answer.Status, body)
	}
	keepTold(ts, string(body))
	fmt.Fprint(ts.Stdout(), string(body))
}

func keepTold(ts *testscript.TestScript, text string) {
	dir := filepath.Join(ts.Getenv("WORK"), "told")
	ts.Check(os.MkdirAll(dir, 0o700))
	earlier, err := os.ReadDir(dir)
	ts.Check(err)
	ts.Check(os.WriteFile(filepath.Join(dir, fmt.Sprint(len(earlier))), []byte(text), 0o600))
}

// shows SECRET PATH... checks that a file at or below a path has the secret in some spelling; with !, that none has.
func showsCmd(ts *testscript.TestScript, negated bool, args []string) {
	var showing []string
	for _, root := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			for _, spelling := range spellings(args[0]) {
				if bytes.Contains(content, []byte(spelling)) {
					showing = append(showing, path)
				}
			}
			return err
		}))
	}
	if (len(showing) == 0) != negated {
		ts.Fatalf("%s is in the files %q", args[0], showing)
	}
}

// spellings has the part of a secret's base64 that does not depend on its neighbours, for each of the three offsets.
func spellings(secret string) []string {
	all := []string{secret, hex.EncodeToString([]byte(secret))}
	for offset := range 3 {
		whole := secret[offset:]
		whole = whole[:len(whole)/3*3]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(whole)), base64.URLEncoding.EncodeToString([]byte(whole)))
	}
	return all
}
