//go:build lab

package bench

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

const labCloud = "lab-heat"

var (
	fleetSize = flag.Int("size", 40, "the nodes of the fleet in BenchmarkPeers")
	rounds    = flag.Int("rounds", 3, "how often BenchmarkPeers runs each tool")
	toolNames = flag.String("tools", "Damper,OpenTofu,Heat", "which of these the lab's benchmarks run")
	chartFile = flag.String("chart", "", "where BenchmarkPeers draws its times, as SVG")

	works = []string{"create", "no change", "one rule", "destroy"}
)

// lab is a project of the running lab, which nothing else may use meanwhile.
type lab struct {
	*site
	*sandboxtest.Client
	tools   []tool
	counted map[string]int64 // how much of each log
}

func onLab(b *testing.B) *lab {
	if os.Getenv("LAB") == "" {
		b.Fatal(`this needs the lab: test/lab/lab up && eval "$(test/lab/lab env)"`)
	}
	login := sandboxtest.Login{AuthURL: "http://127.0.0.1:5000/v3", User: "demo", Password: "lab", Project: "heat-demo"}
	l := &lab{site: newSite(b, "OS_CLOUD="+labCloud), Client: sandboxtest.NewClient(b, login), counted: map[string]int64{}}
	l.tools = slices.DeleteFunc([]tool{&damper{site: l.site}, newTofu(l.site), heat{l}}, func(t tool) bool { return !strings.Contains(*toolNames, t.String()) })
	return l
}

// requests counts what the project has asked of the services since the last call, also by way of one another.
func (l *lab) requests() (count float64) {
	request := regexp.MustCompile(`\[[^]]*` + l.ProjectID() + `[^]]*\].* "(GET|POST|PUT|PATCH|DELETE) /`)
	for _, service := range []string{"nova-api", "neutron", "cinder-api", "glance"} {
		log, err := os.Open(filepath.Join(os.Getenv("LAB_ROOT"), "var/log/lab", service+".log"))
		l.must(err)
		news, err := io.ReadAll(io.NewSectionReader(log, l.counted[service], 1<<40))
		l.must(err)
		l.must(log.Close())
		l.counted[service] += int64(len(news))
		count += float64(len(request.FindAllIndex(news, -1)))
	}
	return count
}

// BenchmarkPeers needs tofu and terraform-provider-openstack on PATH. Another tool goes first in each round.
// A peer whose round fails has one more try.
func BenchmarkPeers(b *testing.B) {
	l := onLab(b)
	costs := map[[2]string][]cost{}
	for round := range *rounds {
		first := round % len(l.tools)
		for _, t := range slices.Concat(l.tools[first:], l.tools[:first]) {
			spent, err := l.lifeOfFleet(t, round)
			if err != nil && t.String() != "Damper" {
				fmt.Printf("%s has another try: %v\n", t, err)
				spent, err = l.lifeOfFleet(t, round)
			}
			l.must(err)
			for i, work := range works {
				key := [2]string{work, t.String()}
				costs[key] = append(costs[key], spent[i])
			}
		}
	}
	var bars []bar
	for _, work := range works {
		for _, t := range l.tools {
			key := [2]string{work, t.String()}
			printCost("median", key, medianCost(costs[key]))
			bars = append(bars, bar{work, t.String(), medianCost(costs[key]).seconds})
		}
	}
	if *chartFile != "" {
		l.must(os.WriteFile(*chartFile, []byte(chart(bars)), 0o600))
	}
}

// lifeOfFleet returns the cost of each of the works. After a failure it clears the project.
func (l *lab) lifeOfFleet(t tool, round int) (costs []cost, err error) {
	create := func() (cost, error) { return t.create(*fleetSize) }
	for i, do := range []func() (cost, error){create, t.look, t.changeRule, t.destroy} {
		l.requests()
		spent, err := do()
		if err != nil {
			_, _ = t.destroy()
			return nil, fmt.Errorf("%s, %s: %w", t, works[i], err)
		}
		spent.requests = l.requests()
		costs = append(costs, spent)
		printCost(fmt.Sprint("round ", round+1), [2]string{works[i], t.String()}, spent)
	}
	return costs, nil
}

// printCost does not use the benchmark's log, which keeps only ten lines.
func printCost(label string, key [2]string, c cost) {
	fmt.Printf("%-8s %-10s %-9s %7.2f s %7.2f s of CPU %5.0f requests %5.0f MiB\n", label, key[0], key[1], c.seconds, c.cpu, c.requests, c.mebibytes)
}
