package report

import (
	"cmp"
	"strings"

	"github.com/damperhq/damper/policy"
)

// Rules writes a table of rules.
func (p *Printer) Rules(rules []policy.Description) {
	width := 0
	for _, rule := range rules {
		width = max(width, len(rule.Name)+2)
	}
	p.Heading(pad("RULE", width) + pad("SEVERITY", 10) + pad("CATEGORY", 10) + "FINDS")
	for _, rule := range rules {
		p.line(p.paint(plain, pad(rule.Name, width)), p.paint(severityStyles[rule.Severity], pad(string(rule.Severity), 10)),
			pad(rule.Category, 10), p.paint(plain, cmp.Or(rule.Title, "-")))
	}
}

// Rule writes all that is known of one rule.
func (p *Printer) Rule(rule policy.Description) {
	p.line(p.paint(bold, rule.Name), " (", p.paint(severityStyles[rule.Severity], string(rule.Severity)), "): ",
		p.paint(plain, cmp.Or(rule.Title, "it has no METADATA comment to explain it")))
	for _, section := range [][2]string{{"Why", rule.Why}, {"Fix", rule.Fix}} {
		if section[1] != "" {
			p.line()
			p.Heading(section[0])
			p.paragraph(section[1])
		}
	}
}

func (p *Printer) paragraph(text string) {
	const width = 80
	line := " "
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width && line != " " {
			p.line(p.paint(plain, line))
			line = " "
		}
		line += " " + word
	}
	p.line(p.paint(plain, line))
}

// RuleTests writes the tests that failed, or with Verbose all of them, and a sum.
func (p *Printer) RuleTests(results []policy.TestResult) {
	failed, skipped := 0, 0
	for _, result := range results {
		verdict := p.paint(green, "pass: ") + p.paint(plain, result.Name)
		switch {
		case result.Failure != "":
			failed++
			verdict = p.paint(red, "fail: ") + p.paint(plain, result.Name+": "+result.Failure)
		case result.Skipped:
			skipped++
			verdict = p.paint(yellow, "skip: ") + p.paint(plain, result.Name)
		case !p.Verbose:
			continue
		}
		p.line(p.paint(bold, result.String()+": "), verdict)
		for line := range strings.Lines(result.Printed) {
			p.line("  ", p.paint(plain, strings.TrimSuffix(line, "\n")))
		}
	}
	p.Say("Ran %s: %d passed, %d failed.", count(len(results)-skipped, "test"), len(results)-skipped-failed, failed)
}
