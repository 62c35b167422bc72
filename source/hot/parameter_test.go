package hot_test

import (
	"strings"
	"testing"
)

func TestConstraints(t *testing.T) {
	for _, c := range []struct{ kind, constraint, good, bad, fault string }{
		{"number", "range: {min: 1, max: '10'}", "10", "10.5", "10.5 is more than 10"},
		{"number", "modulo: {step: 2, offset: 1}", "-3", "4", "not a multiple of 2 plus 1"},
		{"number", "allowed_values: ['1', 2]", "1.0", "3", "3 is not one of"},
		{"number", "range: {min: 0}", "0", "many", `"many" is not a number`},
		{"boolean", "allowed_values: [true]", "on", "0", "false is not one of"},
		{"string", "length: {max: 2}", "éé", "abc", `the length of "abc" is more than 2`},
		{"string", "allowed_values: [1, yes]", "True", "yes", `"yes" is not one of`},
		{"string", `allowed_pattern: '(?=.*\d)[a-z\d\_]+\Z', description: Needs a digit.`, "a_1", "ab", "(Needs a digit.)"},
		{"string", `allowed_pattern: '[a-z-[{,]{,3}-[0-9]'`, "a[,-1", "a0-1", "does not match"},
		{"string", "allowed_pattern: 'a|ab'", "a", "ab", "does not match"},
		{"string", "allowed_pattern: '(?i)a+'", "aA", "a\n", "does not match"},
		{"comma_delimited_list", "allowed_values: [a, b]", "b,a", "a,c", `"c" is not one of`},
		{"comma_delimited_list", "length: {min: 1}", "a", "", "less than 1"},
		{"comma_delimited_list", "custom_constraint: ip_addr", "::1,10.0.0.1", "10.0.0.256", "not a valid ip_addr"},
		{"json", "length: {max: 1}", `{"a": 1}`, "{a: 1}", "not valid JSON"},
		{"string", "custom_constraint: net_cidr", "10.0.0.0/8", "10.0.0.0", "not a valid net_cidr"},
		{"string", "custom_constraint: mac_addr", "fa:16:3e:00:00:01", "fa:16", "not a valid mac_addr"},
		{"string", "custom_constraint: dns_domain", "a-b.org.", "a.org", "not a valid dns_domain"},
		{"string", "custom_constraint: rel_dns_name", "a.b", "-a", "not a valid rel_dns_name"},
		{"string", "custom_constraint: iso_8601", "2030-01-02T03:04:05Z", "2030-13-02", "not a valid iso_8601"},
		{"string", "custom_constraint: timezone", "Europe/Paris", "Europe/Atlantis", "not a valid timezone"},
		{"string", "custom_constraint: cron_expression", "*/5 * * * mon", "* *", "not a valid cron_expression"},
		{"string", "custom_constraint: glance.image", "debian", "gone", `glance.image has no "gone"`},
	} {
		s := template("parameters: {p: {type: " + c.kind + ", constraints: [{" + c.constraint + "}]}}")
		s.missing = []string{"gone"}
		s.given(map[string]any{"p": c.good}).expand(t)
		s.given(map[string]any{"p": c.bad}).try(t).wantFaults(c.fault)
	}
}

func TestFaultyDeclarations(t *testing.T) {
	for declaration, fault := range map[string]string{
		"{type: string, constraints: [{range: {min: 1}}]}":                         "range cannot constrain a parameter of type string",
		"{type: number, constraints: [{range: {}}]}":                               "range needs a min or a max",
		"{type: number, constraints: [{modulo: {step: 0, offset: 0}}]}":            "modulo needs a whole step",
		"{type: string, constraints: [{allowed_pattern: '('}]}":                    "not a valid regular expression",
		"{type: string, constraints: [{allow_values: []}]}":                        `did you mean "allowed_values"?`,
		"{type: string, constraints: [{custom_constraint: nova.flavour}]}":         `did you mean "nova.flavor"?`,
		"{type: string}\nparameter_groups: [{parameters: [p]}, {parameters: [p]}]": "more than one group",
	} {
		template("parameters:\n  p: " + declaration).given(map[string]any{"p": "1"}).try(t).wantFaults(fault)
	}
}

func TestFaultsNeverShowAHiddenValue(t *testing.T) {
	for _, rest := range []string{
		"number", "boolean", "json", "string, constraints: [{length: {max: 1}}]",
		"string, constraints: [{allowed_pattern: x}]", "comma_delimited_list, constraints: [{allowed_values: [x]}]",
	} {
		w := template("parameters: {p: {hidden: true, type: "+rest+"}}").with("env.yaml", "parameters: {p: canary}").try(t)
		if w.wantFaults("env.yaml:1: parameter p:"); w.err != nil && strings.Contains(w.err.Error(), "canary") {
			t.Error(w.err)
		}
	}
}

func TestAnImmutableParameterCannotChange(t *testing.T) {
	s := template("parameters: {p: {type: number, immutable: true}}")
	s.after = s.given(map[string]any{"p": 1}).expand(t)
	s.given(map[string]any{"p": "1"}).expand(t)
	s.given(map[string]any{"p": 2}).try(t).wantFaults("parameter p: it is immutable, and cannot change from 1 to 2")
}

func TestTheCloudIsAskedOnlyAboutANewValue(t *testing.T) {
	s := template("parameters: {p: {type: string, constraints: [{custom_constraint: glance.image}]}}")
	s.after = s.given(map[string]any{"p": "old"}).expand(t)
	s.missing = []string{"old", "new"}
	s.given(map[string]any{"p": "old"}).expand(t)
	s.given(map[string]any{"p": "new"}).try(t).wantFaults(`has no "new"`)
}
