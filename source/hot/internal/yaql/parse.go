// Package yaql evaluates the part of the YAQL query language that Heat templates commonly use.
package yaql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// Expression is a parsed expression: a variable, a literal, or a function applied to arguments.
// Operators, indexing and brackets are functions too, and a method's receiver is its first argument.
type Expression struct {
	literal  value.Value
	variable string
	name     string
	function *function
	args     []*Expression
}

const longestExpression = 8 << 10

var tokenPattern = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+\.\d+|\$?\w+|=>|->|[<>!]=|[=!]~|\?\.|\S`)

// precedence lists the binary operators from loosest to tightest; not and unary minus have their places too.
var precedence = [][]string{{"or"}, {"and"}, {"not"}, {"=", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "mod"}, {"-"}}

// Parse fails on what lies outside the supported part of the language, and names it.
func Parse(text string) (*Expression, error) {
	if len(text) > longestExpression {
		return nil, fmt.Errorf("an expression longer than %d bytes is not supported", longestExpression)
	}
	p := parser{tokens: tokenPattern.FindAllString(text, -1)}
	x := p.expression(0)
	p.expect("")
	return x, p.err
}

// parser keeps its first error, after which it sees the end of the text.
type parser struct {
	tokens []string
	err    error
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) next() string {
	token := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *parser) accept(token string) bool { return p.peek() == token && p.next() == token }

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.unexpected(p.peek())
	}
}

func (p *parser) unexpected(token string) {
	if token == "" {
		p.fail("the expression ends too early")
	}
	p.fail("%s is not supported at this place in an expression", token)
}

func (p *parser) fail(format string, args ...any) {
	if p.tokens = nil; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *parser) apply(name string, args ...*Expression) *Expression {
	f := functions[name]
	switch {
	case f == nil:
		p.fail("function %s is not supported", name)
	case len(args) < f.least || len(args) > f.most:
		p.fail("this form of function %s is not supported", name)
	}
	return &Expression{name: name, function: f, args: args}
}

func (p *parser) expression(level int) *Expression {
	switch {
	case level == len(precedence):
		return p.postfix(p.primary())
	case len(precedence[level]) == 1 && functions["unary "+precedence[level][0]] != nil:
		if operator := precedence[level][0]; p.accept(operator) {
			return p.apply("unary "+operator, p.expression(level))
		}
		return p.expression(level + 1)
	}
	x := p.expression(level + 1)
	for slices.Contains(precedence[level], p.peek()) {
		operator := p.next()
		x = p.apply(operator, x, p.expression(level+1))
	}
	return x
}

var word = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *parser) postfix(x *Expression) *Expression {
	for {
		switch {
		case p.accept("["):
			x = p.apply("[]", append([]*Expression{x}, p.list("]")...)...)
		case p.accept("."):
			x = p.member(x)
		case p.accept("?."):
			x = p.apply("?.", x, p.member(&Expression{variable: "?."}))
		default:
			return x
		}
	}
}

func (p *parser) member(of *Expression) *Expression {
	name := p.next()
	if !word.MatchString(name) {
		p.unexpected(name)
	}
	if p.accept("(") {
		return p.call(name, of)
	}
	return p.apply(".", of, &Expression{literal: value.String(name)})
}

func (p *parser) call(name string, args ...*Expression) *Expression {
	f := functions[name]
	switch {
	case f == nil:
		return p.apply(name) // named before any syntax in its arguments
	case len(args) > 0 && (name == "let" || name == "switch"): // a receiver would shift their pairs
		p.fail("this form of function %s is not supported", name)
	case name == "let":
		args = p.pairs(")")
		p.expect("->")
		return p.apply(name, append(args, p.expression(0))...)
	case name == "switch":
		return p.apply(name, p.pairs(")")...)
	case name == "dict" && len(args) == 0 && len(p.tokens) > 1 && (p.tokens[0] == ")" || p.tokens[1] == "=>"):
		return p.apply("{map}", p.pairs(")")...)
	}
	p.sequence(")", func() {
		if len(p.tokens) > 1 && p.tokens[1] == "=>" {
			args = p.keyword(name, args)
		} else {
			args = append(args, p.expression(0))
		}
	})
	return p.apply(name, args...)
}

// keyword puts an argument that is given by name in its place, and null in the places that it skips.
func (p *parser) keyword(function string, args []*Expression) []*Expression {
	name := p.next()
	place := 1 + slices.Index(functions[function].keywords, name)
	if p.expect("=>"); place == 0 {
		p.fail("argument %s of function %s is not supported", name, function)
	}
	for len(args) <= place {
		args = append(args, &Expression{})
	}
	args[place] = p.expression(0)
	return args
}

var constants = map[string]value.Value{"true": value.Bool(true), "false": value.Bool(false), "null": value.Null}

func (p *parser) primary() *Expression {
	token := p.next()
	if constant, ok := constants[token]; ok {
		return &Expression{literal: constant}
	}
	switch {
	case token == "$":
		return &Expression{variable: "$1"}
	case strings.HasPrefix(token, "$"):
		return &Expression{variable: token}
	case token == "(":
		x := p.expression(0)
		p.expect(")")
		return x
	case token == "[":
		return p.apply("[list]", p.list("]")...)
	case token == "{":
		return p.apply("{map}", p.pairs("}")...)
	case word.MatchString(token) && p.accept("("):
		return p.call(token)
	case word.MatchString(token):
		return &Expression{literal: value.String(token)}
	}
	literal, ok := parseLiteral(token)
	if !ok {
		p.unexpected(token)
	}
	return &Expression{literal: literal}
}

// sequence reads items between commas, up to a closing bracket.
func (p *parser) sequence(closing string, item func()) {
	for first := true; p.err == nil && !p.accept(closing); first = false {
		if !first {
			p.expect(",")
		}
		item()
	}
}

func (p *parser) list(closing string) (items []*Expression) {
	p.sequence(closing, func() { items = append(items, p.expression(0)) })
	return items
}

// pairs returns keys and values in turn.
func (p *parser) pairs(closing string) (items []*Expression) {
	p.sequence(closing, func() {
		items = append(items, p.expression(0))
		p.expect("=>")
		items = append(items, p.expression(0))
	})
	return items
}

var unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\t`, "\t", `\r`, "\r")

var numericEscape = regexp.MustCompile(`\\[0-7xuUNabfv]`)

func parseLiteral(token string) (value.Value, bool) {
	if len(token) > 1 && strings.ContainsAny(token[:1], `'"`) {
		return value.String(unescape.Replace(token[1 : len(token)-1])), !numericEscape.MatchString(token)
	}
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return value.Int(n), true
	}
	f, err := strconv.ParseFloat(token, 64)
	return value.Float(f), err == nil && strings.Contains(token, ".")
}
