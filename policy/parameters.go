package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

var (
	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	secretName   = regexp.MustCompile(`(password|passwd|passphrase|secret|(^|_)(pass|pwd|pw|psk|token)|` +
		`(private|priv|secret|api|license|encryption|auth|signing|shared|tls|ssl|ca)_?(ssh_)?key)(_?\d+|_(data|content|b64|base64))?$`)
	switchName = regexp.MustCompile(`^(enable|disable|use|allow|is|has|no|generate|save|require|lock|expire|show|inject|proxy_pass)(_|$)`)
	labelName  = regexp.MustCompile(`(?i)(user|name|login|id|pool|url|email)$`)
	// notSecret is what stands where a secret would: nothing, a switch, a path, or something that is filled in later.
	notSecret = regexp.MustCompile(`(?i)^(|none|null|true|false|yes|no|unset|required|optional|random|n/a|\*+|x+|!|[/~$%<{(].*|.*(\$\{|\{\{|\$\().*|__.*__)$`)
)

// namesSecret reports whether a parameter or a key with this name holds a password, a token or a private key.
func namesSecret(name string) bool {
	if !mentionsSecret(name) {
		return false
	}
	name = strings.ToLower(strings.NewReplacer("-", "_", ".", "_").Replace(wordBoundary.ReplaceAllString(name, "${1}_$2")))
	return secretName.MatchString(name) && !switchName.MatchString(name)
}

// mentionsSecret spares most text the patterns.
func mentionsSecret(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"pass", "secret", "token", "key", "pw", "psk"}, func(word string) bool { return strings.Contains(text, word) })
}

func isSecretText(v value.Value) bool {
	return (v.Kind() == value.KindString || v.Kind() == value.KindInt) && !notSecret.MatchString(strings.TrimSpace(v.Reveal().PythonText().Text()))
}

func isSensitive(p graph.Parameter) bool {
	return p.Hidden || (p.Type == "string" || p.Type == "") && namesSecret(p.Name)
}

// isCredential leaves out the user names and the like that templates hide along with their passwords.
func isCredential(p graph.Parameter) bool { return isSensitive(p) && !labelName.MatchString(p.Name) }

type parameter struct {
	place
	Name      string      `json:"name"`
	Type      string      `json:"type"`
	Hidden    bool        `json:"hidden"`
	Sensitive bool        `json:"sensitive"`
	Default   value.Value `json:"default"`
	Value     value.Value `json:"value"`
	SetAt     diag.Pos    `json:"set_at"`
}

func (s *stack) parameters() (parameters []parameter) {
	for _, p := range s.Parameters {
		found := parameter{
			place: place{Resource: string(p.Stack), Pos: p.Pos}, Name: p.Name, Type: p.Type, Hidden: p.Hidden, Sensitive: isSensitive(p),
			Default: p.Default, Value: p.Value, SetAt: p.Value.Pos(),
		}
		if found.Sensitive {
			found.Default, found.Value = p.Default.Secret(), p.Value.Secret()
		}
		parameters = append(parameters, found)
	}
	return parameters
}

// findUnhiddenSecrets returns the values that a template should have hidden, marked as if it had.
func (s *stack) findUnhiddenSecrets() (secrets []value.Value) {
	for _, p := range s.Parameters {
		if !p.Hidden && isSensitive(p) && isSecretText(p.Value) {
			secrets = append(secrets, p.Value.Secret())
		}
	}
	return secrets
}

type output struct {
	place
	Name  string      `json:"name"`
	Value value.Value `json:"value"`
}

func (s *stack) outputs() (outputs []output) {
	for _, o := range s.Outputs {
		if o.Stack == "" {
			outputs = append(outputs, output{place{Pos: o.Pos}, o.Name, o.Value.Conceal(s.unhiddenSecrets()...)})
		}
	}
	return outputs
}
