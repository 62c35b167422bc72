package reconcile

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/reconcile/plan"
)

// evidence is a revision's files and what came of them.
type evidence struct {
	fsys    fs.FS
	results []*Result
	lines   map[string][]string // by file, once read
	hidden  map[diag.Pos]bool   // the lines that give hidden parameters their values, once found
}

func (e *evidence) file(name string) []string {
	if e.lines == nil {
		e.lines = map[string][]string{}
	}
	if _, read := e.lines[name]; !read {
		data, _ := fs.ReadFile(e.fsys, name) // a URL or a file that is gone has no excerpt
		e.lines[name] = strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n")
	}
	return e.lines[name]
}

func (e *evidence) line(name string, number int) string {
	if lines := e.file(name); 0 < number && number <= len(lines) {
		return strings.TrimSpace(lines[number-1])
	}
	return ""
}

func (e *evidence) parameters() (all []graph.Parameter) {
	for _, result := range e.results {
		if result.expanded != nil {
			all = append(all, result.expanded.Facts.Parameters...)
		}
	}
	return all
}

func (e *evidence) setsHidden(file string, line int) bool {
	if e.hidden == nil {
		e.hidden = map[diag.Pos]bool{}
		for _, p := range e.parameters() {
			if p.Hidden {
				e.hidden[diag.Pos{File: p.Value.Pos().File, Line: p.Value.Pos().Line}] = true
			}
		}
	}
	return e.hidden[diag.Pos{File: file, Line: line}]
}

// secrets returns what the revision marks as secret, and what policy found to be secrets in plain text.
func (e *evidence) secrets() (all []value.Value) {
	for _, parameter := range e.parameters() {
		if all = append(all, parameter.Value); parameter.Hidden {
			all = append(all, parameter.Default.Secret())
		}
	}
	for _, result := range e.results {
		if result.expanded != nil {
			for _, node := range result.expanded.Nodes {
				all = append(all, node.Properties, node.Metadata)
			}
		}
		for _, finding := range result.Findings {
			if setting := assignment.FindStringSubmatch(e.line(finding.File, finding.Line)); finding.Sensitive && setting != nil {
				all = append(all, value.String(setting[1]).Secret())
			}
		}
	}
	return slices.DeleteFunc(all, func(v value.Value) bool { return !v.HasSecret() })
}

var (
	assignment = regexp.MustCompile(`[:=]\s*["']?([^\s"',{}:=]+)["',}\s]*$`)
	leadingKey = regexp.MustCompile(`^(- )?["']?[\w.-]+["']?:(\s|$)`)
	suspect    = regexp.MustCompile(`(?i)pass(w|ph|\b)|pwd|secret|token|credential|private.?key|api.?key|hidden|://[^/\s]*@|ENC\[`)
	settings   = regexp.MustCompile(`\b(parameters|parameter_defaults|inputs)["']?\s*:`)
)

// disclose settles what the review shows: it adds the excerpts, and masks what only the base,
// which may be nil, or only the head takes for a secret.
func (r *Review) disclose(base, head *evidence) {
	own := head.secrets()
	var foreign []value.Value
	if base != nil {
		marked := value.NewRedactor(own...)
		foreign = slices.Concat(base.secrets(), hiddenInEither(slices.Concat(base.parameters(), head.parameters())))
		// A secret such as "admin" is not worth garbling every message for, where the head masks it anyway.
		foreign = slices.DeleteFunc(foreign, func(v value.Value) bool { return marked.Value(v.Reveal()).String() == v.String() })
	}
	r.redactor = value.NewRedactor(slices.Concat(own, foreign)...)
	messages := value.NewRedactor(foreign...)

	// Where a stack did not compile, nobody knows which of its parameters are hidden.
	unsure := slices.ContainsFunc(head.results, func(result *Result) bool { return result.expanded == nil })
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Message, f.Excerpt = messages.Text(f.Message), r.excerpt(head, f, unsure)
	}
	for i := range r.Fixed {
		r.Fixed[i].Message = r.redactor.Text(r.Fixed[i].Message)
	}
	if base == nil {
		return
	}
	for _, stack := range r.Stacks {
		stack.Outputs, stack.redactor = r.redactor.Value(stack.Outputs), r.redactor
		for _, c := range slices.Concat(stack.Changes, stack.Others, stack.Spared) {
			r.redact(c)
		}
	}
}

// hiddenInEither returns, as secrets, all values of the parameters whose name is hidden anywhere in its file.
func hiddenInEither(parameters []graph.Parameter) (secrets []value.Value) {
	hidden := map[[2]string]bool{}
	keys := func(p graph.Parameter) [][2]string {
		return [][2]string{{"file " + p.Pos.File, p.Name}, {"stack " + string(p.Stack), p.Name}} // the file may have been renamed
	}
	for _, parameter := range parameters {
		for _, key := range keys(parameter) {
			hidden[key] = hidden[key] || parameter.Hidden || parameter.Value.IsSecret()
		}
	}
	for _, parameter := range parameters {
		if slices.ContainsFunc(keys(parameter), func(key [2]string) bool { return hidden[key] }) {
			secrets = append(secrets, parameter.Value.Secret(), parameter.Default.Secret())
		}
	}
	return secrets
}

func (r *Review) redact(c *plan.Change) {
	c.Reason, c.Fields = r.redactor.Text(c.Reason), slices.Clone(c.Fields)
	for i := range c.Fields {
		d := &c.Fields[i]
		d.Old, d.New = r.redactor.Value(d.Old), r.redactor.Value(d.New)
		if c.Have == nil || d.Live || d.Old.IsNull() {
			continue
		}
		// The planner masks all of an old value with a secret in it. Where the secrets are as many
		// as before, the rest is worth comparing; where one is gone, it may just have lost its mark.
		was := r.redactor.Value(c.Have.Properties.Get(d.Field.Name))
		switch before, after := strings.Count(was.String(), value.Mask), strings.Count(d.New.String(), value.Mask); {
		case before == after:
			d.Old = was
		case was.IsSecret():
			d.New = d.New.Secret()
		}
	}
}

const longestExcerpt = 200

// excerpt returns a finding's line. Where it may hold a secret, no more than its first key is shown.
func (r *Review) excerpt(head *evidence, f *Finding, unsure bool) string {
	line := head.line(f.File, f.Line)
	if line == "" || f.Sensitive || len(line) > longestExcerpt || !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
		return ""
	}
	key := leadingKey.FindString(line)
	rest, within := line[len(key):], enclosing(head.file(f.File), f.Line)
	setsParameter := settings.MatchString(within + line)
	risky := suspect.MatchString(line) || r.redactor.Text(line) != line || r.redactor.Value(value.String(strings.Trim(rest, ` "'`))).HasSecret() ||
		setsParameter && (unsure || IsFault(f.Finding) || strings.ContainsAny(rest, `{[\`) || suspect.MatchString(within)) ||
		// A file of values has no section to tell it by, and broken syntax may stop at any line.
		unsure && !strings.Contains(within+line, "resources") && !strings.Contains(within, "node_templates") && !strings.HasSuffix(f.File, "damper.yaml") ||
		head.setsHidden(f.File, f.Line)
	switch {
	case !risky || rest == "" && r.redactor.Text(key) == key:
		return line
	case key == "" || r.redactor.Text(key) != key || strings.ContainsAny(within, "|>"): // within a block of text, nothing is a key
		return ""
	}
	return key + value.Mask
}

// enclosing returns the lines above a line that are indented less and less.
func enclosing(lines []string, number int) (within string) {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	depth := indent(lines[number-1])
	for i := number - 2; i >= 0 && depth > 0; i-- {
		if text := strings.TrimSpace(lines[i]); text != "" && text[0] != '#' && indent(lines[i]) < depth {
			within, depth = text+"\n"+within, indent(lines[i])
		}
	}
	return within
}

// Label returns the address or the name that an ID stands for.
func (s *StackReview) Label(id string) (string, bool) {
	label, ok := s.Plan.Label(id)
	if s.redactor != nil {
		label = s.redactor.Value(value.String(label)).Text()
	}
	return label, ok
}
