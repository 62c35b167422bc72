// Package report writes plans, findings, progress and status for people and for programs.
package report

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"
)

// Printer writes to one stream.
type Printer struct {
	// Verbose shows every field and every line of a difference.
	Verbose bool
	// NamesStacks says which stack each finding is about.
	NamesStacks bool
	// Path turns a file's name within the repository into the name to show. It may be nil.
	Path func(file string) string

	out      io.Writer
	terminal *os.File // nil for a pipe or a file
	coloured bool
}

// New returns a printer that uses colour on a terminal, unless NO_COLOR is set.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal, p.coloured = file, os.Getenv("NO_COLOR") == ""
	}
	return p
}

// IsTerminal reports whether a person is watching.
func (p *Printer) IsTerminal() bool { return p.terminal != nil }

const (
	plain  = color.Reset
	bold   = color.Bold
	faint  = color.Faint
	red    = color.FgRed
	green  = color.FgGreen
	yellow = color.FgYellow
	purple = color.FgMagenta
	cyan   = color.FgCyan
)

// paint is the one way in which text gets out. It keeps users' text from steering the terminal or forging a line.
func (p *Printer) paint(style color.Attribute, text string) string {
	text = Printable(text)
	if !p.coloured || style == plain || text == "" {
		return text
	}
	brush := color.New(style)
	brush.EnableColor()
	return brush.Sprint(text)
}

// Printable spells out control characters, newlines among them.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// line writes parts that have been painted.
func (p *Printer) line(parts ...string) {
	fmt.Fprintln(p.out, strings.TrimRight(strings.Join(parts, ""), " "))
}

// Heading writes a line that stands out.
func (p *Printer) Heading(text string) { p.line(p.paint(bold, text)) }

// Say writes a line of plain text.
func (p *Printer) Say(format string, args ...any) {
	p.line(p.paint(plain, fmt.Sprintf(format, args...)))
}

func (p *Printer) path(file string) string {
	if p.Path == nil || file == "" {
		return file
	}
	return p.Path(file)
}

func pad(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
