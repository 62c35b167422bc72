package userdata_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type part struct{ Type, Filename, Content string }

// parse reads a message with the standard library, which shares no code with Split.
func parse(t rapid.TB, message value.Value) []part {
	t.Helper()
	parsed, err := mail.ReadMessage(strings.NewReader(message.Reveal().Text()))
	if err != nil {
		t.Fatal(err)
	}
	_, params, err := mime.ParseMediaType(parsed.Header.Get("Content-Type"))
	if err != nil {
		t.Fatal(err)
	}
	var parts []part
	for reader := multipart.NewReader(parsed.Body, params["boundary"]); ; {
		next, err := reader.NextRawPart()
		if errors.Is(err, io.EOF) {
			return parts
		} else if err != nil {
			t.Fatal(err)
		}
		var body io.Reader = next
		if next.Header.Get("Content-Transfer-Encoding") == "base64" {
			body = base64.NewDecoder(base64.StdEncoding, next)
		}
		content, err := io.ReadAll(body)
		if err != nil {
			t.Fatal(err)
		}
		mediaType, _, _ := strings.Cut(next.Header.Get("Content-Type"), ";")
		parts = append(parts, part{mediaType, next.FileName(), string(content)})
	}
}

func render(t *testing.T, format string, text, metadata value.Value) value.Value {
	t.Helper()
	rendered, err := userdata.Render(format, text, metadata)
	if err != nil {
		t.Fatal(err)
	}
	return rendered
}

func TestFormats(t *testing.T) {
	const script = "#!/bin/sh\necho hello\n"
	const byHand = "Content-Type: multipart/mixed; boundary=\"b\"\r\nMIME-Version: 1.0\r\n\r\npreamble\r\n" +
		"--b\r\nContent-Type: text/x-shellscript\r\nContent-Disposition: attachment; filename=\"a.sh\"\r\n\r\necho grüß\r\n" +
		"--b \r\nContent-Type: text/cloud-config\r\n\r\nhostname: b\r\n"
	metadata := part{"text/x-cfninitdata", "cfn-init-data", `{"role": "web"}`}
	for name, test := range map[string]struct {
		format, text string
		want         []part
	}{
		"one script":              {userdata.SoftwareConfig, script, []part{{"text/plain", "", script}, metadata}},
		"a script with CRLF":      {userdata.SoftwareConfig, "#!/bin/sh\r\necho hello\r\n", []part{{"text/plain", "", script}, metadata}},
		"YAML is not a message":   {userdata.SoftwareConfig, "a: b\n\nc: d\n", []part{{"text/plain", "", "a: b\n\nc: d\n"}, metadata}},
		"a message left unclosed": {userdata.SoftwareConfig, byHand, []part{{"text/x-shellscript", "a.sh", "echo grüß"}, {"text/cloud-config", "", "hostname: b\n"}, metadata}},
		"cfntools":                {userdata.CfnTools, script, []part{{"text/x-cfninitdata", "cfn-userdata", script}, {"text/x-shellscript", "run-userdata.sh", ""}, metadata}},
	} {
		t.Run(name, func(t *testing.T) {
			parts := parse(t, render(t, test.format, value.String(test.text), value.Of(map[string]any{"role": "web"})))
			want := append([]part{{"text/cloud-config", "cloud-config", ""}, {"text/cloud-boothook", "boothook.sh", ""}, {"text/part-handler", "part-handler.py", ""}}, test.want...)
			for i := range min(len(parts), len(want)) {
				if want[i].Content == "" { // one of Damper's own scripts
					parts[i].Content = ""
				}
			}
			if diff := cmp.Diff(want, parts); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRunnerRunsOnlyScripts(t *testing.T) {
	for _, test := range []struct {
		text, log string
		status    int
	}{
		{"#!/bin/sh\necho hello", "hello\nUser data ended with status 0\n", 0},
		{"#!/bin/sh\necho sorry >&2; exit 3", "sorry\nUser data ended with status 3\n", 3},
		{"echo hello", "User data ended with status 0\n", 0},
	} {
		folder := t.TempDir()
		parts := parse(t, render(t, userdata.CfnTools, value.String(test.text), value.Null))
		if err := os.WriteFile(filepath.Join(folder, parts[3].Filename), []byte(parts[3].Content), 0o600); err != nil {
			t.Fatal(err)
		}
		runner := exec.Command("sh", "-c", strings.NewReplacer("/var/lib/heat-cfntools", folder, "/var/log", folder).Replace(parts[4].Content))
		out, _ := runner.CombinedOutput()
		log, _ := os.ReadFile(filepath.Join(folder, "heat-provision.log"))
		_, err := os.Stat(filepath.Join(folder, "provision-finished"))
		if status := runner.ProcessState.ExitCode(); status != test.status || string(log) != test.log || (err == nil) != (status == 0) {
			t.Errorf("%q ends with status %d, log %q, output %q, and %v", test.text, status, log, out, err)
		}
	}
}

func TestRawIsByteExact(t *testing.T) {
	text := value.String("\ufeffe\u0301\r\n")
	if got := render(t, userdata.Raw, text, value.Of(map[string]any{"a": 1})); !got.Equal(text) {
		t.Errorf("got %s", got)
	}
}

func TestAnyTextSurvivesNesting(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\n", "--", "==damper-1==", "==damper-2==", "--==damper-1==--", "é", "a: b", " ", "From "})
	text := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	property.Check(t, func(t *rapid.T) {
		var parts []userdata.Part
		var want []part
		for _, content := range rapid.SliceOfN(text, 1, 4).Draw(t, "contents") {
			parts, want = append(parts, userdata.NewPart(value.String(content), "", "")), append(want, part{"text/plain", "", content})
		}
		inner := userdata.Join(parts)
		spliced, _ := userdata.Split(inner)
		outer := userdata.Join(append(spliced, userdata.NewPart(inner, "", "")))
		if diff := cmp.Diff(append(want, part{"text/plain", "", inner.Text()}), parse(t, outer)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestLabelsStayText(t *testing.T) {
	const filename = "a\"\nContent-Type: evil"
	got := parse(t, userdata.Join([]userdata.Part{userdata.NewPart(value.String("x"), "b\nX: y", filename)}))
	if diff := cmp.Diff([]part{{"text/plain", filename, "x"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsStayMasked(t *testing.T) {
	for _, prefix := range []string{"login ", "login\r\n", "grüß "} {
		script := value.Concat(value.String(prefix), value.String("hunter22").Secret())
		message := userdata.Join([]userdata.Part{userdata.NewPart(script, "", "")})
		rendered := render(t, userdata.SoftwareConfig, message, value.Null)
		if got := parse(t, rendered)[3].Content; !strings.HasSuffix(got, "hunter22") {
			t.Errorf("the guest gets %q", got)
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(script.Reveal().Text()))
		if shown := rendered.Text(); strings.Contains(shown, "hunter22") || strings.Contains(shown, encoded) || !strings.Contains(shown, "part-handler") {
			t.Errorf("shown as %s", shown)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	filler := func(n int) value.Value { return value.String(strings.Repeat("x", n)) }
	render(t, userdata.Raw, filler(49149), value.Null)
	if !render(t, userdata.SoftwareConfig, value.Concat(filler(40000), value.Unknown("a")), value.Null).IsUnknown() {
		t.Error("a message with an unknown part is known")
	}
	for want, text := range map[string]value.Value{
		"is 65536 bytes":          filler(49150),
		"is at least 66668 bytes": value.Concat(filler(50000), value.Unknown("a")),
	} {
		if _, err := userdata.Render(userdata.Raw, text, value.Null); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIgnition(t *testing.T) {
	metadata := value.Of(map[string]any{"url": value.String("a b+c").Secret()})
	for version, filesystem := range map[string]string{"2.2.0": "root", "3.3.0": ""} {
		text := value.String(`{"ignition": {"version": "` + version + `"}, "storage": {"files": [{"path": "/own"}]}}`)
		rendered := render(t, userdata.SoftwareConfig, text, metadata)
		var config value.Value
		if err := json.Unmarshal([]byte(rendered.Reveal().Text()), &config); err != nil {
			t.Fatal(err)
		}
		files := config.Get("storage").Get("files")
		source, _ := url.PathUnescape(files.Index(1).Get("contents").Get("source").Text())
		if files.Len() != 3 || source != `data:,{"url": "a b+c"}` || files.Index(1).Get("filesystem").Text() != filesystem || !rendered.HasSecret() {
			t.Errorf("version %s gives %s", version, config)
		}
	}
	_, err := userdata.Render(userdata.SoftwareConfig, value.String(`{"ignition": {"version": "3.0.0"}, "storage": []}`), metadata)
	if err == nil || !strings.Contains(err.Error(), "must be a map") {
		t.Errorf("got %v", err)
	}
}
