package report

import (
	"strings"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/fatih/color"
)

// Journal is how one operation of a blueprint went.
type Journal struct {
	Resource graph.Address   `json:"resource"`
	Status   state.Stage     `json:"status"`
	Attempts int             `json:"attempts"`
	Started  time.Time       `json:"started,omitzero"`
	Ended    time.Time       `json:"ended,omitzero"`
	Log      []state.LogLine `json:"log"`
}

// NewJournal returns what is shown of an operation.
func NewJournal(operation *state.Operation, lines []state.LogLine, cutOff bool) Journal {
	journal := Journal{operation.Address, operation.Stage, operation.Attempts, operation.Started, operation.Ended, append([]state.LogLine{}, lines...)}
	if cutOff {
		journal.Status = "cut-off"
	}
	return journal
}

// Journals writes each operation with its log.
func (p *Printer) Journals(journals []Journal) {
	stages := map[state.Stage]color.Attribute{state.Succeeded: green, state.GivenUp: red}
	levels := map[string]color.Attribute{"error": red, "warning": yellow, "debug": faint, "damper": cyan}
	for i, journal := range journals {
		if i > 0 {
			p.line()
		}
		p.line(p.paint(bold, string(journal.Resource)), "  ", p.paint(stages[journal.Status], string(journal.Status)), "  ", count(journal.Attempts, "attempt"))
		for _, line := range journal.Log {
			p.line("  ", p.paint(faint, line.At.Local().Format(time.DateTime)+" "+pad(line.Level, len("warning"))), " ", p.paint(levels[line.Level], strings.ReplaceAll(line.Text, "\t", "    ")))
		}
	}
	if len(journals) == 0 {
		p.Say("No script has run.")
	}
}
