//go:build lab

package browser

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is the page in a browser of its own. Its test fails if anything is
// asked of another origin, or if the console has something that is not excused.
type tab struct {
	t      testing.TB
	ctx    context.Context
	origin string

	mu                  sync.Mutex
	complaints, excuses []string
	requests            int
}

func open(t testing.TB, url string) *tab {
	chromium, err := exec.LookPath("chromium")
	must(t, err)
	p := &tab{t: t}
	p.origin, _, _ = strings.Cut(url, "#")
	// chromedp's defaults turn off background networking, and the sandbox for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(p.hear))
	p.ctx = ctx
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%s", text)
		}
		closeTab()
		endBrowser()
		p.audit()
	})
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1440, 900), chromedp.Navigate(url)))
	return p
}

func (p *tab) hear(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if p.requests++; !strings.HasPrefix(e.Request.URL, p.origin) {
			p.complaints = append(p.complaints, "a request for "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, fmt.Sprintf("an exception in %s:%d: %+v", e.ExceptionDetails.URL, e.ExceptionDetails.LineNumber+1, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, fmt.Sprintf("a call of console.%s", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError || e.Entry.Level == log.EntryLevelWarning {
			p.complaints = append(p.complaints, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// excuse allows what the browser itself logs of a request that the test means to fail.
func (p *tab) excuse(text string) { p.excuses = append(p.excuses, text) }

func (p *tab) audit() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests == 0 {
		p.t.Error("no request was heard of, so none was checked")
	}
	for _, complaint := range p.complaints {
		if !slices.ContainsFunc(p.excuses, func(excuse string) bool { return strings.Contains(complaint, excuse) }) {
			p.t.Errorf("the browser had %s", complaint)
		}
	}
}

func (p *tab) do(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	must(p.t, chromedp.Do(ctx, action))
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(p.t, err)
	return result
}

func (p *tab) holds(expression string) bool {
	p.t.Helper()
	return evaluate[bool](p, "Boolean("+expression+")")
}

// await waits until an expression holds, also across loads of the page.
func (p *tab) await(expression string) {
	p.t.Helper()
	eventually(p.t, expression, func() bool {
		ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
		defer cancel()
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return err == nil && holds
	})
}

func all(selector string) string { return fmt.Sprintf("[...document.querySelectorAll(%q)]", selector) }

// see waits for an element that has some texts.
func (p *tab) see(selector string, texts ...string) {
	p.t.Helper()
	conditions := []string{"true"}
	for _, text := range texts {
		conditions = append(conditions, fmt.Sprintf("e.textContent.includes(%q)", text))
	}
	p.await(all(selector) + ".some(e => " + strings.Join(conditions, " && ") + ")")
}

func (p *tab) seeCount(selector string, n int) {
	p.t.Helper()
	p.await(fmt.Sprintf("%s.length === %d", all(selector), n))
}

func (p *tab) seeFocus(selector string) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.see(selector)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// startSearch takes the slash back, which chromedp types even where the page has prevented that.
func (p *tab) startSearch() {
	p.t.Helper()
	p.press("/\b")
	p.seeFocus("#search")
}

func (p *tab) showTab(id string) {
	p.t.Helper()
	p.click(`.tabs a[href$="/` + id + `"]`)
	p.see(`.tabs a[href$="/` + id + `"][aria-current]`)
}

// nextFrame resolves once a frame has been laid out and painted.
const nextFrame = "new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))"

func card(stack, standing string) string {
	return fmt.Sprintf(`.card[data-stack=%q][data-standing=%q]`, stack, standing)
}
