package report

import (
	"strings"

	"github.com/damperhq/damper/source/survey"
)

// Survey writes what init made of a folder.
func (p *Printer) Survey(s *survey.Survey) {
	width := 0
	for _, stack := range s.Stacks {
		width = max(width, len(stack.Name))
	}
	for _, stack := range s.Stacks {
		p.line(p.paint(bold, pad(stack.Name, width)), "  ", p.paint(plain, strings.Join(append([]string{stack.Template}, stack.Environments...), " + ")))
		if len(stack.Unset) > 0 {
			p.line(pad("", width), "  ", p.paint(yellow, "needs a value for "+strings.Join(stack.Unset, ", ")))
		}
		if len(stack.Optional) > 0 {
			p.line(pad("", width), "  ", p.paint(faint, "could also take "+strings.Join(stack.Optional, ", ")))
		}
	}
	for _, file := range s.Unpaired {
		p.line(p.paint(yellow, file+" fits no top template"))
	}
	p.Say("%s, with %s.", count(len(s.Stacks), "stack"), count(len(s.Nested), "nested template"))
}
