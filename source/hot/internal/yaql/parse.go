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

// Expression is a parsed expression: $, a literal, or a function applied to arguments.
// Operators, indexing and brackets are functions too, and a method's receiver is its first argument.
type Expression struct {
	literal  value.Value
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
		case !p.accept("."):
			return x
		case !word.MatchString(p.peek()):
			p.unexpected(p.peek())
		default:
			if name := p.next(); p.accept("(") {
				x = p.call(name, x)
			} else {
				x = p.apply(".", x, &Expression{literal: value.String(name)})
			}
		}
	}
}

func (p *parser) call(name string, receiver ...*Expression) *Expression {
	if functions[name] == nil {
		return p.apply(name) // named before any syntax in its arguments
	}
	return p.apply(name, append(receiver, p.list(")")...)...)
}

var constants = map[string]value.Value{"true": value.Bool(true), "false": value.Bool(false), "null": value.Null}

func (p *parser) primary() *Expression {
	token := p.next()
	if constant, ok := constants[token]; ok {
		return &Expression{literal: constant}
	}
	switch {
	case token == "$":
		return &Expression{name: token}
	case token == "(":
		x := p.expression(0)
		p.expect(")")
		return x
	case token == "[":
		return p.apply("[list]", p.list("]")...)
	case token == "{":
		return p.apply("{map}", p.list("}")...)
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

// list reads up to a closing bracket. In braces it reads pairs, and returns keys and values in turn.
func (p *parser) list(closing string) (items []*Expression) {
	for p.err == nil && !p.accept(closing) {
		if len(items) > 0 {
			p.expect(",")
		}
		if items = append(items, p.expression(0)); closing == "}" {
			p.expect("=>")
			items = append(items, p.expression(0))
		}
	}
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
