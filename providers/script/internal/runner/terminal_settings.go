package runner

import (
	"math"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/remote"
	"github.com/damperhq/damper/internal/value"
)

type terminalSettings struct {
	calls      []call
	cues       cues // for logging in and out
	exit       string
	smart      bool // each line is a command of its own, with no shell and so no prompt
	transcript bool
}

// cues are the texts that mean something in a device's output.
type cues struct {
	prompts, warnings, errors, criticals []string
	responses                            []response
}

type response struct{ question, answer string }

type call struct {
	cues
	action                 value.Value
	template, templateText string
	params                 value.Value
	saveTo                 string
	tries                  int
	pause                  time.Duration
}

func (s *settings) readTerminal(in *section, properties value.Value) {
	data := in.section("terminal_auth").data
	if own := properties.Get("terminal_auth"); own.IsUnknown() {
		data = own
	} else if !data.IsUnknown() {
		data = own.Merge(data).OrAt(data.Pos())
	}
	auth := in.child("terminal_auth", data)
	s.login = &login{hosts: auth.texts("ip"), config: remote.Config{
		User: auth.text("user"), Port: auth.number("port", 0, math.MaxUint16),
		Credentials: remote.Credentials{Key: auth.text("key_content"), Password: auth.text("password"), Blank: !auth.given("key_content")},
	}}
	t := &s.terminal
	t.cues, t.smart, t.transcript = readCues(auth, cues{}), auth.flag("smart_device", false), auth.flag("store_logs", false)
	if t.exit = auth.text("exit_command"); !data.Has("exit_command") {
		t.exit = "exit"
	}
	auth.done()

	for _, c := range in.sections("calls") {
		call := call{
			cues: readCues(c, t.cues), action: c.scalar("action", c.get("action")), saveTo: c.text("save_to"),
			template: c.file("template"), templateText: c.text("template_text"), params: c.section("params").data,
			tries: c.number("retry_count", 10, 1000), pause: c.seconds("retry_sleep", 15),
		}
		sources := slices.DeleteFunc([]string{"action", "template", "template_text"}, func(key string) bool { return c.data.Get(key).IsEmpty() })
		if len(sources) > 1 {
			c.fail(sources[1], "has no effect beside "+sources[0])
		} else if slices.Contains(sources, "action") && c.given("params") {
			c.fail("params", "has no effect without a template")
		}
		c.done()
		t.calls = append(t.calls, call)
	}
	if len(t.calls) > 0 && !auth.given("user") {
		auth.fail("user", "is required")
	}
	in.done()
}

// readCues reads the lists of a section. One that is absent is inherited, except for responses.
func readCues(s *section, inherited cues) cues {
	list := func(key string, otherwise []string) []string {
		texts := s.texts(key)
		if slices.Contains(texts, "") {
			s.fail(key, "cannot hold an empty text, which every line would match")
		}
		if !s.data.Has(key) {
			return otherwise
		}
		return texts
	}
	c := cues{
		prompts:  list("promt_check", inherited.prompts), // so the plugin spells it
		warnings: list("warnings", inherited.warnings), errors: list("errors", inherited.errors), criticals: list("criticals", inherited.criticals),
	}
	if len(c.prompts) == 0 {
		c.prompts = []string{"#", "$"}
	}
	for _, r := range s.sections("responses") {
		response := response{question: r.text("question"), answer: r.text("answer")}
		if !r.given("question") {
			r.fail("question", "is required")
		}
		if r.flag("newline", false) {
			response.answer += "\n"
		}
		r.done()
		c.responses = append(c.responses, response)
	}
	return c
}
