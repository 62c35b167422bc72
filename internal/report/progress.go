package report

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"golang.org/x/term"
)

const (
	frameTime = 100 * time.Millisecond
	mostLive  = 8 // changes shown at once while they run
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Progress shows an apply as it goes: on a terminal, finished changes scroll above
// those under way, and elsewhere every event is a plain line.
type Progress struct {
	printer *Printer
	stop    chan struct{}
	drawing sync.WaitGroup

	mu          sync.Mutex
	running     []*running
	done, total int
	drawn       int // lines of the live part that are on the screen
}

type running struct {
	name, note string
	change     *plan.Change
	since      time.Time
}

// Progress starts a display, which has to be closed.
func (p *Printer) Progress() *Progress {
	progress := &Progress{printer: p, stop: make(chan struct{})}
	if p.terminal != nil {
		progress.drawing.Go(progress.animate)
	}
	return progress
}

// Close takes the live part off the screen.
func (g *Progress) Close() {
	close(g.stop)
	g.drawing.Wait()
	g.erase()
}

// Event is for Reconciler.Events.
func (g *Progress) Event(event reconcile.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.printer
	switch event.Stage {
	case reconcile.Locked:
		g.erase()
		p.Say("Another Damper is working on stack %s; waiting for it.", event.Stack)
		return
	case reconcile.Planned:
		g.total += len(event.Plan.Visible())
		return
	}

	c, name := event.Change, string(event.Change.Address)
	if p.NamesStacks {
		name = event.Stack + ": " + name
	}
	shown, took := looks[c.Action], event.Took.Round(100*time.Millisecond)
	i := slices.IndexFunc(g.running, func(r *running) bool { return r.change == c })
	switch event.Stage {
	case reconcile.Started:
		g.running = append(g.running, &running{name: name, change: c, since: time.Now()})
		if p.terminal == nil && !c.RecordOnly {
			p.Say("%s %s: %s started", shown.sign, name, c.Action)
		}
		return
	case reconcile.Waiting:
		if i >= 0 {
			g.running[i].note = event.Note
		}
		if p.terminal == nil {
			p.Say("%s %s: %s", looks[plan.Wait].sign, name, event.Note)
		}
		return
	case reconcile.Finished:
		g.done++
		g.erase()
		p.line(p.paint(shown.style, shown.sign+" "), p.paint(plain, name+": "+shown.done), p.paint(faint, fmt.Sprintf(" in %s", took)))
	default:
		g.erase()
		p.line(p.paint(red, fmt.Sprintf("✗ %s: %s failed: %v", name, c.Action, event.Err)))
	}
	if i >= 0 {
		g.running = slices.Delete(g.running, i, i+1)
	}
}

func (g *Progress) animate() {
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-g.stop:
			return
		case <-frames.C:
			g.draw(spinner[frame%len(spinner)])
		}
	}
}

func (g *Progress) draw(spin rune) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.printer
	g.erase()
	if len(g.running) == 0 {
		return
	}
	var lines []string
	for _, r := range g.running[:min(len(g.running), mostLive)] {
		lines = append(lines, fmt.Sprintf("%c %s: %s %s %s", spin, r.name, r.change.Action, time.Since(r.since).Round(time.Second), r.note))
	}
	lines = append(lines, fmt.Sprintf("  %d of %d done, %d under way", g.done, max(g.total, g.done+len(g.running)), len(g.running)))
	width, _, _ := term.GetSize(int(p.terminal.Fd()))
	for _, line := range lines {
		letters := []rune(Printable(line))
		if width > 1 { // a line that wrapped could not be erased
			letters = letters[:min(len(letters), width-1)]
		}
		p.line(p.paint(cyan, string(letters)))
	}
	g.drawn = len(lines)
}

func (g *Progress) erase() {
	fmt.Fprint(g.printer.out, strings.Repeat("\x1b[A\x1b[2K", g.drawn))
	g.drawn = 0
}
