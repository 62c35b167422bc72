//go:build lab

package browser

import (
	"os"
	"testing"
)

func TestTheDemoShowsEveryCondition(t *testing.T) {
	scratch := t.TempDir()
	link, stop := launch(t, []string{"TMPDIR=" + scratch}, `(http://127\.0\.0\.1:\d+/#token=\S+)\n`, "demo", "--serve")
	p := open(t, link)
	for stack, standing := range map[string]string{
		"shop": "awaiting-approval", "reports": "denied", "ledger": "failed", "wiki": "drifted", "analytics": "suspended", "vault": "in-sync",
	} {
		p.see(card(stack, standing))
	}
	visit := func(fragment string) { evaluate[string](p, "location.hash = '"+fragment+"'") }

	visit("#/stacks/shop")
	p.see(`.node[data-role="network"]`, "storage", "10.10.2.0/24")
	p.see(`.node[data-role="balancer"]`, "3 members", "198.19.")
	p.see(`.node[data-attached]`, "orders", "200 GiB")
	p.see(`.node:not([data-calm])`, "database")
	p.seeCount(`.node[data-role="router"]`, 1)
	p.seeCount(`.wire:not([data-floating])`, 2+1+3*2+2) // the router, the balancer, the web servers and the two behind them

	p.showTab("plan")
	p.see(".change", "destructive", "rebuilds it")
	p.see(".change ins", "debian-12") // and not its ID

	visit("#/stacks/wiki/plan")
	p.see(".change del", "ingress tcp 8080")
	p.seeCount(".change dd > *", 1)

	visit("#/stacks/slurm")
	p.see(".node[data-folded]", "compute", "×24")
	p.seeCount(`.node[data-role="server"]`, 2)
	p.click(".groups button")
	p.seeCount(`.node[data-role="server"]`, 25)

	visit("#/stacks/reports/findings")
	p.see("tr", "deny", "open-all-ports", ".yaml:")
	visit("#/stacks/monitoring/logs")
	p.see(".run", "install", "Succeeded", "Setting up prometheus")
	visit("#/stacks/dns/timeline")
	p.see(`[data-kind="repaired"]`)

	p.excuse("net::ERR_")
	stop()
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}
