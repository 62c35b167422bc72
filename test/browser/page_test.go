//go:build lab

package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const (
	serverTemplate = `heat_template_version: wallaby
parameters: {name: {type: string}}
resources:
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, image: debian-12, flavor: m1.small, networks: [{network: private}]}
  password: {type: OS::Heat::RandomString}
outputs:
  name: {value: {get_attr: [server, name]}}
  password: {value: {get_resource: password}}
`
	valueTemplate = "heat_template_version: wallaby\nresources: {value: {type: OS::Heat::Value, properties: {value: 1}}}\n"
)

func manualStack(server string) string {
	return "stacks: {web: {template: server.yaml, mode: manual, parameters: {name: " + server + "}}}"
}

func (d *daemon) servers() string {
	var names []string
	for _, server := range d.cloud.List("compute/servers") {
		names = append(names, fmt.Sprint(server["name"]))
	}
	return strings.Join(names, " ")
}

func TestAnOperatorApprovesAPlanAndSeesItApplied(t *testing.T) {
	d := startDaemon(t, map[string]string{"damper.yaml": manualStack("first"), "server.yaml": serverTemplate})
	p := open(t, d.url())
	p.excuse("status of 401")
	p.seeFocus("#token")
	p.press("wrong\r")
	p.see(".toasts", "the token is unknown")
	p.press(strings.Repeat(kb.Backspace, len("wrong")) + d.token("ada", "operator") + "\r")

	p.click(card("web", "awaiting-approval"))
	p.showTab("plan")
	p.see(".change ins", "first")
	p.click("#approve")
	p.see("dialog[open] ins", "first")

	// Another plan takes the place of the one in the dialog.
	d.write("damper.yaml", manualStack("second"))
	p.see(".tab ins", "second")
	p.excuse("status of 409")
	p.click("dialog [type=submit]")
	p.see("dialog .error")
	p.see("dialog ins", "first")
	if servers := d.servers(); servers != "" {
		t.Fatalf("with no approval, the cloud has the servers %q", servers)
	}
	p.press(kb.Escape)
	p.seeCount("dialog", 0)

	p.click("#approve")
	p.see("dialog[open] ins", "second")
	p.click("dialog [type=submit]")
	p.see(`.stack[data-standing="in-sync"]`, "No change is planned")
	if servers := d.servers(); servers != "second" {
		t.Errorf("the cloud has the servers %q", servers)
	}
	p.showTab("topology")
	p.see(`.node[data-role="server"][data-calm]`, "second", "m1.small", "10.0.")
	p.see(`.node[data-role="network"]`, "private")
	p.seeCount(".wire", 1)
	p.showTab("outputs")
	p.see("tr", "name", "second")
	p.see("tr", "password", "******")
	p.showTab("timeline")
	p.see(`[data-kind="approved"]`, "ada")
	p.see(`[data-kind="applied"]`)

	p.click("#sign-out")
	p.see(".sign-in")
}

func TestAnOperatorSuspendsSyncsAndResumes(t *testing.T) {
	d := startDaemon(t, map[string]string{"damper.yaml": "stacks: {web: {template: server.yaml, parameters: {name: web}}}", "server.yaml": serverTemplate})
	p := d.openAs("ada", "operator")
	p.click(card("web", "in-sync"))
	p.click("#suspend")
	p.seeFocus(`[name="reason"]`)
	p.press("Taking a look\t" + kb.ArrowDown + "\t\t\r")
	p.see(".banner", "Suspended by", "ada", "until", "Taking a look")

	d.cloud.Put("compute/servers/"+d.cloud.ID("compute/servers", "web"), map[string]any{"server": map[string]any{"name": "renamed"}})
	p.click("#sync")
	p.see(".node", "Drifted")
	p.showTab("plan")
	p.see(".change del", "renamed")
	if servers := d.servers(); servers != "renamed" {
		t.Errorf("while the stack is suspended, the server is %q", servers)
	}

	p.click("#resume")
	p.see(`.stack[data-standing="in-sync"]`)
	if servers := d.servers(); servers != "web" {
		t.Errorf("once the stack is resumed, the server is %q", servers)
	}
	p.showTab("timeline")
	p.click(`[data-kind="drift"] button`)
	p.see(`[data-kind="drift"] del`, "renamed")
}

func TestMarkupInNamesShowsAsText(t *testing.T) {
	const markup = `<img src=x onerror=window.ran=1><script>window.ran=1<\script>"&amp;`
	template := strings.ReplaceAll(`heat_template_version: wallaby
resources:
  'MARKUP':
    type: OS::Nova::Server
    properties: {name: 'MARKUP', image: debian-12, flavor: m1.small, networks: [{network: private}]}
outputs:
  'MARKUP': {value: '<script>window.ran=1</script>'}
`, "MARKUP", markup)
	d := startDaemon(t, map[string]string{
		"damper.yaml": "stacks: {web: {template: web.yaml, mode: manual}, faulty: {template: faulty.yaml}}",
		"web.yaml":    template,
		"faulty.yaml": strings.Replace(template, "OS::Nova::Server", "OS::Nova::Serf", 1),
	})
	p := d.openAs("ada", "operator")
	asText := func(selector, text string) {
		t.Helper()
		p.see(selector, text)
		if p.holds(`window.ran || document.querySelector('body script, img[src="x"]')`) {
			t.Fatalf("the text in %s was taken for markup", selector)
		}
	}
	asText(card("faulty", "invalid"), markup)
	asText(card("web", "awaiting-approval"), markup)
	p.click(card("web", "awaiting-approval"))
	p.click("#approve")
	asText("dialog .change header", markup)
	p.click("dialog [type=submit]")
	p.see(`.stack[data-standing="in-sync"]`)
	asText(".node b", markup)
	p.click(`.node[data-role="server"]`)
	asText(".inspector dd", markup)
	p.showTab("resources")
	asText("td code", markup)
	p.showTab("outputs")
	asText("td code", markup)
	asText("td pre", "<script>window.ran=1</script>")
	d.damper("suspend", "--stack", "web", "--reason", markup)
	asText(".banner p", markup)
	p.showTab("timeline")
	p.click(`[data-kind="applied"] button`)
	asText(".timeline .change", markup)

	// Nor would the browser let a slip in the page's own code through.
	p.excuse("TrustedHTML")
	if !p.holds(`(() => { try { document.body.innerHTML = '<b>'; } catch { return true; } })()`) {
		t.Error("the page may turn text into markup")
	}
}

func TestAViewerSeesNoButtons(t *testing.T) {
	d := startDaemon(t, map[string]string{"damper.yaml": manualStack("web"), "server.yaml": serverTemplate})
	p := d.openAs("wall", "viewer")
	p.see(card("web", "awaiting-approval"))
	if !p.holds(`location.hash === '#/'`) {
		t.Error("the token stays in the address")
	}
	p.seeCount(".stacks > header button", 0)
	p.click(".card")
	p.see(".banner", "waits for approval")
	p.seeCount(".stack button:not(.node)", 0)

	p.excuse("status of 401")
	d.damper("token", "revoke", "wall")
	p.see(".sign-in")
	if p.holds(`document.body.textContent.includes('web')`) {
		t.Error("a stack is still shown")
	}
}

// manyStacks declares stack-0 and so on. Some have a template that does not exist.
func manyStacks(n int, invalid func(i int) bool) string {
	var manifest strings.Builder
	manifest.WriteString("stacks:\n")
	for i := range n {
		template := "value.yaml"
		if invalid(i) {
			template = "missing.yaml"
		}
		fmt.Fprintf(&manifest, "  stack-%d: {template: %s}\n", i, template)
	}
	return manifest.String()
}

func TestKeysWorkAndUpdatesKeepFocusAndScroll(t *testing.T) {
	d := startDaemon(t, map[string]string{"damper.yaml": manyStacks(45, func(i int) bool { return i == 44 }), "value.yaml": valueTemplate})
	p := d.openAs("ada", "operator")
	p.seeCount(`.card[data-standing="in-sync"]`, 44)
	p.see("h1", "1 of 45 stacks needs attention")

	p.press("jj")
	p.seeFocus(`[data-stack="stack-0"]`)
	p.press(kb.ArrowRight)
	p.seeFocus(`[data-stack="stack-1"]`)
	p.press(strings.Repeat("j", 42))
	p.seeFocus(`[data-stack="stack-43"]`)
	p.await("scrollY > 0")

	// The card with the focus moves to the top, and the one from there to the end.
	scroll := evaluate[float64](p, "scrollY")
	d.write("damper.yaml", manyStacks(45, func(i int) bool { return i == 43 }))
	p.see(card("stack-43", "invalid") + ":first-child:focus")
	p.see(card("stack-44", "in-sync"))
	if now := evaluate[float64](p, "scrollY"); now != scroll {
		t.Errorf("an update scrolled from %v to %v", scroll, now)
	}

	p.startSearch()
	p.press("stack-")
	d.write("damper.yaml", manyStacks(45, func(i int) bool { return i == 31 }))
	p.see(card("stack-31", "invalid"))
	p.press("3")
	p.seeCount(".card", 11)
	p.press(kb.ArrowDown + "\r")
	p.see(".banner", "missing.yaml")
	p.seeFocus("h1")
	p.press("7")
	p.see(`[data-kind="invalid"]`)
	p.press(kb.Escape)
	p.seeFocus(`[data-stack="stack-31"]`)
	p.seeCount(".card", 11)
	p.click(`.filter[data-standing="in-sync"]`)
	p.seeCount(".card", 10)

	p.press("?")
	p.see("dialog[open]", "Search the stacks")
	p.press(kb.Escape)
	p.seeFocus(".filter")

	const background = "getComputedStyle(document.documentElement).backgroundColor"
	before := evaluate[string](p, background)
	p.press("t")
	p.await(fmt.Sprintf("%s !== %q", background, before))
}

func TestThePageSaysWhenTheDaemonIsAwayAndComesBack(t *testing.T) {
	d := startDaemon(t, map[string]string{"damper.yaml": manyStacks(2, func(int) bool { return false }), "value.yaml": valueTemplate})
	p := d.openAs("wall", "viewer")
	p.excuse("net::ERR_")
	p.seeCount(`.card[data-standing="in-sync"]`, 2)
	d.stop()
	p.see(".warnings", "cannot be reached")

	d.write("damper.yaml", manyStacks(3, func(int) bool { return false }))
	d.start()
	p.see(card("stack-2", "in-sync"))
	p.seeCount(".warnings .banner", 0)
}
