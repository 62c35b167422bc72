//go:build lab

package browser

import (
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
)

// busy returns the seconds of processor time that the page's main thread has used: script, style, layout and paint.
func (p *tab) busy() float64 {
	evaluate[bool](p, nextFrame)
	result, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
	must(p.t, err)
	for _, metric := range result.Metrics {
		if metric.Name == "ThreadTime" {
			return metric.Value
		}
	}
	p.t.Fatal("the browser does not tell its time")
	return 0
}

// BenchmarkThousandStacks reports processor time, so that other work on the machine matters little.
func BenchmarkThousandStacks(b *testing.B) {
	const stacks = 1000
	d := startDaemon(b, map[string]string{"damper.yaml": manyStacks(stacks, func(i int) bool { return i%10 == 9 }), "value.yaml": valueTemplate})
	p := d.openAs("ada", "operator")
	p.seeCount(`.card:is([data-standing="in-sync"], [data-standing="invalid"])`, stacks)
	_, err := chromedp.Call(p.ctx, performance.Enable, performance.EnableParams{})
	must(b, err)

	measure := func(name string, steps int, before func() float64, act func()) {
		b.Run(name, func(b *testing.B) {
			var spent float64
			for b.Loop() {
				spent -= before()
				act()
				spent += p.busy()
			}
			b.ReportMetric(1000*spent/float64(b.N*steps), "cpu-ms/op")
			b.ReportMetric(0, "ns/op")
		})
	}
	measure("load", 1, func() float64 { return 0 }, func() { // a new document counts from zero
		p.do(chromedp.Reload())
		p.seeCount(".card", stacks)
		evaluate[bool](p, nextFrame)
	})
	measure("update", 2, p.busy, func() {
		d.damper("suspend", "--stack", "stack-500", "--reason", "test")
		p.see(card("stack-500", "suspended"))
		d.damper("resume", "--stack", "stack-500")
		p.see(card("stack-500", "in-sync"))
	})
	p.startSearch()
	measure("keystroke", 4, p.busy, func() {
		for _, key := range "50\b\b" {
			p.press(string(key))
			evaluate[bool](p, nextFrame)
		}
	})
}
