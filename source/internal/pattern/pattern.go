// Package pattern compiles Python's regular expressions, in which templates state constraints.
// They need a backtracking engine, because password rules look ahead.
package pattern

import (
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Timeout stops a pattern that backtracks without end.
const Timeout = time.Second

// Compile returns a pattern that matches at the start of a text, as re.match does.
// The errors of a match quote the text.
func Compile(python string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(`\A(?:` + respell(python) + `)`)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = Timeout
	return compiled, nil
}

var (
	escapeOrClass = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\{,`)
	outsideClass  = strings.NewReplacer(`\Z`, `\z`, `\_`, `_`, `(?P<`, `(?<`, `{,`, `{0,`)
	insideClass   = strings.NewReplacer(`\\`, `\\`, `\_`, `_`, `\[`, `\[`, `[`, `\[`)
)

// respell changes what Python writes differently from regexp2, where [a-[b]] subtracts one class from another.
func respell(python string) string {
	return escapeOrClass.ReplaceAllStringFunc(python, func(part string) string {
		if class, ok := strings.CutPrefix(part, "["); ok {
			return "[" + insideClass.Replace(class)
		}
		return outsideClass.Replace(part)
	})
}
