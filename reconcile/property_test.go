package reconcile_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

// randomStack returns resources in the form that template takes, and the contents of a cloud that has them.
func randomStack(random *rand.Rand) (resources, contents []string) {
	names := []string{"anchor"}
	resources, contents = []string{"anchor Net"}, []string{"anchor"}
	for i, slot := range random.Perm(5) {
		if random.IntN(4) == 0 {
			continue
		}
		name, label := fmt.Sprint("r", i), fmt.Sprint("l", random.IntN(2))
		kind := []string{"Net", "Port", "Server", "Port", "Disk"}[i]
		resource := fmt.Sprintf("%s %s label: %s, shape: s%d, seconds: %d, %s: @%s", name, kind, label, random.IntN(5)/4, random.IntN(3),
			[]string{"uses", "on"}[random.IntN(2)], names[random.IntN(len(names))])
		if kind == "Port" {
			resource += fmt.Sprintf(", slot: %s-%d", name, slot%2)
		}
		names, resources, contents = append(names, name), append(resources, resource), append(contents, name+"="+label)
	}
	slices.Sort(contents)
	return resources, contents
}

// Whatever was pushed, lost, interrupted or tampered with before, calm passes
// end with exactly the objects of the last template, and then with none.
func TestAnyHistoryConverges(t *testing.T) {
	for seed := range uint64(40) {
		scenario(t, fmt.Sprint("seed ", seed), func(s *site) {
			random := rand.New(rand.NewPCG(seed, 0))
			var resources, contents []string
			for range 4 {
				resources, contents = randomStack(random)
				s.files["app.yaml"] = template(resources...)
				ctx, interrupt := context.WithCancel(s.t.Context())
				calls, troubled := 0, random.IntN(30)
				s.trouble = func(string) error {
					if calls++; calls == 2*troubled {
						interrupt()
					} else if calls%(troubled+3) == 0 {
						return errLost
					}
					return nil
				}
				s.passUntil(ctx)
				interrupt()
				s.tamper(fmt.Sprint("r", random.IntN(5)), setLabel("tampered"))
			}

			s.trouble = nil
			s.pass(state.InSync)
			s.expectContents(contents...)
			s.writes()
			s.pass(state.InSync)
			s.expectWrites()
			s.files["damper.yaml"] = []byte("stacks: {}")
			s.pass(state.InSync)
			s.expectContents()
		})
	}
}
