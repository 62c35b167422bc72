package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// scriptProperties says which properties of a type hold what a machine runs.
var scriptProperties = map[string][]string{
	novaServer:                    {"user_data", "personality"},
	"AWS::EC2::Instance":          {"UserData"},
	"OS::Heat::SoftwareConfig":    {"config"},
	"OS::Heat::StructuredConfig":  {"config"},
	"OS::Heat::CloudConfig":       {"cloud_config"},
	"OS::Heat::SoftwareComponent": {"configs"},
	"OS::Heat::MultipartMime":     {"parts"},
	libvirtSeed:                   {"user_data", "files"},
	operationType:                 {"script"},
}

// script is a boot script, user data, a config or an operation, at the resource that spells it out.
type script struct {
	place
	Property string `json:"property"`
	Text     string `json:"text"`
	Code     string `json:"code"`
	Unknown  bool   `json:"unknown"`

	passages [2]diag.Pos // where to look for its lines
}

func (s *stack) scripts() []script { return s.allScripts() }

func (s *stack) findScripts() (scripts []script) {
	configs := map[string]bool{} // a reference to one is no script, and the config is judged where it is written
	for _, id := range s.IDs {
		configs[id] = true
	}
	for _, node := range s.managed {
		for _, property := range scriptProperties[node.Type] {
			entry, _ := s.written(node).Entry(property)
			parts := []value.Entry{entry}
			for _, item := range entry.Value.Items() {
				part, _ := item.Entry("config")
				parts = append(parts, part)
			}
			for _, part := range parts {
				text := flatten(part.Value)
				if part.Value.Kind() == value.KindList || text == "" || configs[text] || s.repeatsMultipart(node, text) {
					continue
				}
				found := script{
					place: place{Resource: string(node.Address), Pos: cmp.Or(part.Pos, node.Pos)}, Property: property,
					Text: text, Code: code(text), Unknown: !part.Value.IsKnown(),
				}
				if found.passages = [2]diag.Pos{found.Pos, part.Value.Pos()}; node.Type == operationType {
					found.passages[1] = diag.Pos{File: node.Properties.Get("path").Text()}
				}
				scripts = append(scripts, found)
			}
		}
	}
	return scripts
}

func (s *stack) repeatsMultipart(node *graph.Node, text string) bool {
	return strings.HasPrefix(text, "Content-Type: multipart/") && slices.ContainsFunc(node.Needs, func(need graph.Address) bool {
		return s.nodes[need] != nil && s.nodes[need].Type == "OS::Heat::MultipartMime"
	})
}

// flatten gives a structured config a line for each value, so that one pattern finds a setting in either form.
func flatten(v value.Value) string {
	if v.Kind() != value.KindMap {
		return v.Text()
	}
	var lines []string
	var add func(key string, v value.Value, inList bool)
	add = func(key string, v value.Value, inList bool) {
		switch {
		case v.IsSecret():
			lines = append(lines, key+value.Mask)
		case v.Kind() == value.KindMap:
			lines = append(lines, key)
			for _, entry := range v.Entries() {
				add(entry.Key+": ", entry.Value, false)
			}
		case v.Kind() == value.KindList && inList: // a command and its arguments
			var words []string
			for _, item := range v.Items() {
				words = append(words, value.Concat(item).Text())
			}
			lines = append(lines, strings.Join(words, " "))
		case v.Kind() == value.KindList:
			lines = append(lines, key)
			for _, item := range v.Items() {
				add("", item, true)
			}
		default:
			lines = append(lines, key+value.Concat(v).Text())
		}
	}
	add("", v, false)
	return strings.Join(lines[1:], "\n")
}

// code drops comment lines, and joins the lines that continue one another.
func code(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch start, continues := strings.CutSuffix(line, `\`); {
		case line == "" || line[0] == '#':
		case continues || strings.HasSuffix(line, "|") && !strings.HasSuffix(line, ": |") && line != "- |":
			kept.WriteString(start + " ")
		default:
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// findExcerpt returns the line of a script that a finding quotes, or else the place of the script.
func (s *stack) findExcerpt(r result) diag.Pos {
	if s.sources.scripts == nil {
		s.sources.scripts = map[string][]script{}
		for _, each := range s.scripts() {
			s.sources.scripts[each.Resource] = append(s.sources.scripts[each.Resource], each)
		}
	}
	for _, each := range s.sources.scripts[r.Resource] {
		if (r.File == "" || r.Pos == each.Pos) && (strings.Contains(each.Code, r.Excerpt) || strings.Contains(each.Text, r.Excerpt)) {
			return cmp.Or(s.sources.find(each.passages, r.Excerpt).pos, each.Pos)
		}
	}
	return r.Pos
}
