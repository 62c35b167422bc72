package report

import "github.com/fatih/color"

// Checkup is one thing that doctor has looked at.
type Checkup struct {
	Subject string   `json:"subject"`
	Result  string   `json:"result"`
	Details []string `json:"details"`
	Fix     string   `json:"fix,omitempty"`
}

// The results of a Checkup.
const (
	Sound    = "ok"
	Doubtful = "warn"
	Broken   = "fail"
)

// Checkup writes one as soon as it is known.
func (p *Printer) Checkup(c Checkup) {
	style := map[string]color.Attribute{Sound: green, Doubtful: yellow, Broken: red}[c.Result]
	if c.Result == Sound && len(c.Details) == 1 {
		p.line(p.paint(style, pad(c.Result, 6)), p.paint(bold, c.Subject), ": ", p.paint(plain, c.Details[0]))
		return
	}
	p.line(p.paint(style, pad(c.Result, 6)), p.paint(bold, c.Subject))
	for _, detail := range c.Details {
		p.line(pad("", 6), p.paint(plain, detail))
	}
	if c.Fix != "" {
		p.line(pad("", 6), p.paint(cyan, "fix: "+c.Fix))
	}
}

// Count returns a number with its noun, in the plural where it takes one.
func Count(n int, noun string) string { return count(n, noun) }
