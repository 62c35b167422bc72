package policy

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// leak is a place where a secret can be read. It has the secret's name, and never its value.
type leak struct {
	place
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// The kinds of leak.
const (
	unhidden     = "unhidden"
	asDefault    = "default"
	inPlainText  = "plain_text"
	asPrivateKey = "private_key"
	inUserData   = "user_data"
	inOutput     = "output"
)

// mostLeaksInScript bounds the search for their lines.
const mostLeaksInScript = 20

var (
	privateKey = regexp.MustCompile(`-----BEGIN (RSA |DSA |EC |OPENSSH )?PRIVATE KEY-----(\s|\\[rn]|["',-])+[A-Za-z0-9+/]{60}`)
	assignment = regexp.MustCompile(`([A-Za-z][\w-]*)["']?\s*(?:=|: )\s*["']?([\w!@#^+.-]{4,})(?:["']|$| +[-#;&|])`)
	// signalToken is the secret in a wait condition's URL, which has no way to a guest but user data.
	signalToken = regexp.MustCompile(`X-Auth-Token: \*{6}|https?://[^\s'"*]+/\*{6}`)
)

func (s *stack) leaks() []leak { return s.allLeaks() }

func (s *stack) hasSecrets() bool { return len(s.leaks()) > 0 }

func (s *stack) findLeaks() []leak {
	all := slices.Concat(s.privateKeys(), s.parameterLeaks(), s.literalLeaks(), s.scriptLeaks())
	// The members of a group share the lines of their template.
	seen := map[leak]bool{}
	all = slices.DeleteFunc(all, func(l leak) bool {
		l.Resource = ""
		defer func() { seen[l] = true }()
		return seen[l]
	})
	return append(all, s.flowLeaks()...)
}

func (s *stack) privateKeys() (leaks []leak) {
	for _, file := range slices.Sorted(maps.Keys(s.Files)) {
		content, from, line := s.Files[file], 0, 1
		for _, match := range privateKey.FindAllIndex(content, -1) {
			line, from = line+bytes.Count(content[from:match[0]], []byte("\n")), match[0]
			leaks = append(leaks, leak{place: place{Pos: diag.Pos{File: file, Line: line}}, Kind: asPrivateKey})
		}
	}
	for _, entry := range s.Inline.Entries() {
		if entry.Pos.File != "" && privateKey.MatchString(entry.Value.String()) {
			leaks = append(leaks, leak{place: place{Pos: entry.Pos}, Kind: asPrivateKey})
		}
	}
	return leaks
}

func (s *stack) parameterLeaks() (leaks []leak) {
	defaults := map[trace]bool{} // a nested template may be handed one
	for _, p := range s.Parameters {
		if !isCredential(p) {
			continue
		}
		add := func(kind string, pos diag.Pos) {
			leaks = append(leaks, leak{place{Resource: string(p.Stack), Pos: cmp.Or(pos, p.Pos)}, kind, p.Name})
		}
		if !p.Hidden && !p.Unhideable {
			add(unhidden, p.Pos)
		}
		if defaults[traceOf(p.Default)] = true; isSecretText(p.Default) && !holdsKey(p.Default) {
			add(asDefault, p.Default.Pos())
		}
		if at := traceOf(p.Value); !defaults[at] && isSecretText(p.Value) && !holdsKey(p.Value) && s.isWritten(p.Value) {
			add(inPlainText, at.pos)
			defaults[at] = true
		}
	}
	return leaks
}

func holdsKey(v value.Value) bool { return privateKey.MatchString(v.Reveal().Text()) }

// isWritten reports whether a value stands in the repository as it is: not decrypted, imported or computed.
func (s *stack) isWritten(v value.Value) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(v.Reveal().PythonText().Text()), "\n")
	if _, compiled := s.Files[v.Pos().File]; compiled {
		return slices.ContainsFunc(s.sources.block(v.Pos()), func(line sourceLine) bool {
			_, after, _ := strings.Cut(line.text, ":")
			return !strings.Contains(line.text, "get_") && strings.Contains(cmp.Or(after, line.text), first)
		})
	}
	return v.Pos().File != "" && slices.ContainsFunc(s.Inline.Entries(), func(e value.Entry) bool { return traceOf(e.Value) == traceOf(v) })
}

// literalLeaks finds properties, at any depth, that are named like a secret and spelt out.
func (s *stack) literalLeaks() (leaks []leak) {
	for _, node := range s.managed {
		walk(value.Entry{Value: s.written(node)}, func(e value.Entry) {
			if !e.Value.HasSecret() && namesSecret(e.Key) && isSecretText(e.Value) && !holdsKey(e.Value) &&
				e.Value.Pos().File == e.Pos.File && e.Value.Pos().Line == e.Pos.Line && s.isWritten(e.Value) {
				leaks = append(leaks, leak{place{Resource: string(node.Address), Pos: e.Pos}, inPlainText, e.Key})
			}
		})
	}
	return leaks
}

// scriptLeaks finds lines such as DB_PASSWORD=hunter2.
func (s *stack) scriptLeaks() (leaks []leak) {
	judged := map[search]bool{}
	for _, each := range s.scripts() {
		found := 0
		for line := range strings.Lines(each.Code) {
			key := search{each.passages, line}
			if found == mostLeaksInScript || judged[key] || !mentionsSecret(line) {
				continue
			}
			judged[key] = true
			for _, match := range assignment.FindAllStringSubmatch(strings.TrimSpace(line), -1) {
				if !namesSecret(match[1]) || !isSecretText(value.String(match[2])) {
					continue
				}
				found = min(found+1, mostLeaksInScript)
				if source := s.sources.find(each.passages, match[0]); strings.Contains(source.text, match[0]) {
					leaks = append(leaks, leak{place{Resource: each.Resource, Pos: source.pos}, inPlainText, match[1]})
				}
			}
		}
	}
	return leaks
}

// flowLeaks finds the secrets that end up in user data and outputs.
func (s *stack) flowLeaks() (leaks []leak) {
	sensitive, distinct := map[string]bool{}, s.distinctSecrets()
	// Random text is masked, but is often just a suffix for a name.
	hasAny := slices.ContainsFunc(s.managed, func(node *graph.Node) bool {
		return node.Type == "OS::Nova::KeyPair" || isRandom(node) && mentionsSecret(node.Name)
	})
	for _, p := range s.Parameters {
		if isCredential(p) || p.Value.HasSecret() && !p.Hidden { // decrypted, or from get_secret
			sensitive[p.Name], hasAny = true, true
		}
	}
	carries := func(v value.Value) (found bool) {
		walk(value.Entry{Value: v}, func(e value.Entry) {
			part := e.Value
			found = found || holdsSecret(part) || (part.IsUnknown() || isSecretText(part)) && sensitive[s.origins()[traceOf(part)]]
		})
		return found
	}
	for _, node := range s.ofType(novaServer, libvirtSeed) {
		if data := node.Properties.Get("user_data"); (hasAny || node.Type == libvirtSeed) && carries(data.Conceal(distinct...)) {
			at := s.placeOfKey(node, node.Properties, "user_data")
			leaks = append(leaks, leak{at, inUserData, "user_data"})
		}
	}
	for _, o := range s.Outputs {
		if o.Stack == "" && carries(o.Value.Conceal(distinct...)) && !s.onlySignals(o) && (namesSecret(o.Name) || !s.needsRandomName(o.Needs)) {
			leaks = append(leaks, leak{place{Pos: o.Pos, Origin: s.originOf(o.Value, o.Pos)}, inOutput, o.Name})
		}
	}
	return leaks
}

// distinctSecrets leaves out the unhidden secrets that any text may hold by chance, such as "admin".
func (s *stack) distinctSecrets() []value.Value {
	return slices.DeleteFunc(slices.Clone(s.unhiddenSecrets()), func(v value.Value) bool {
		return strings.Trim(v.Reveal().Text(), "abcdefghijklmnopqrstuvwxyz") == ""
	})
}

func isRandom(node *graph.Node) bool { return node.Type == "OS::Heat::RandomString" }

// needsRandomName reports whether any of needs is, or holds, random text that is not named like a secret.
func (s *stack) needsRandomName(needs []graph.Address) bool {
	return slices.ContainsFunc(needs, func(need graph.Address) bool {
		node := s.nodes[need]
		if node == nil || node.Type != graph.Barrier {
			return node != nil && isRandom(node) && !mentionsSecret(node.Name)
		}
		members := slices.DeleteFunc(slices.Clone(node.Needs), func(member graph.Address) bool { return !member.Within(need) })
		return s.needsRandomName(members)
	})
}

func (s *stack) onlySignals(o graph.Output) bool {
	return len(o.Needs) > 0 && !slices.ContainsFunc(o.Needs, func(need graph.Address) bool {
		return s.nodes[need] == nil || !slices.Contains(handleTypes, s.nodes[need].Type)
	})
}

// holdsSecret reports whether text has a secret in it, other than the token of a signal's URL.
func holdsSecret(v value.Value) bool {
	if !v.HasSecret() || v.Kind() == value.KindList || v.Kind() == value.KindMap {
		return false
	}
	text := v.Text()
	return !strings.Contains(text, value.Mask) || strings.Contains(signalToken.ReplaceAllString(text, ""), value.Mask)
}
