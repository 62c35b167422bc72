//go:build lab

package browser

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/api"
	"github.com/google/go-cmp/cmp"
)

// drawn takes lines of "ADDRESS TYPE USED...", and returns a line for each thing in the drawing, and for each overlap.
func drawn(p *tab, stack string) []string {
	resources, edges := []api.Resource{}, []api.Edge{}
	for line := range strings.Lines(strings.TrimSpace(stack)) {
		words := strings.Fields(line)
		resource := api.Resource{Address: words[0], Type: words[1], State: api.Ready}
		if !strings.Contains(resource.Type, "::") {
			resource.State = api.External
		}
		resources = append(resources, resource)
		for _, used := range words[2:] {
			edges = append(edges, api.Edge{From: words[0], To: used, Via: "property"})
		}
	}
	arguments, err := json.Marshal([]any{resources, edges})
	must(p.t, err)
	return evaluate[[]string](p, `(async () => {
		const [{ modelOf, fold }, { layOut }] = await Promise.all([import('./assets/topology-model.js'), import('./assets/topology-layout.js')]);
		const { things } = fold(modelOf(...`+string(arguments)+`).things, new Set());
		const names = (sign, set) => [...set].map((thing) => ' ' + sign + thing.resource.address).join('');
		const { boxes, volumes } = layOut(things, 600, () => 2);
		const places = [...boxes, ...volumes];
		const overlaps = (a, b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
		return [
			...things.map((t) => t.role + names('', [t]) + (t.members ? ' ×' + t.members.length : '') + names('@', t.networks) + names('↗', t.floating) + names('+', t.volumes)),
			...places.filter((a) => places.some((b) => overlaps(a, b))).map((a) => 'overlap' + names('', [a.thing])),
		];
	})()`)
}

func repeat(n int, lines string) (text string) {
	for i := range n {
		text += strings.ReplaceAll(lines, "#", fmt.Sprint(i))
	}
	return text
}

func TestTopologiesAndDiffs(t *testing.T) {
	p := startDaemon(t, map[string]string{"damper.yaml": "stacks: {}"}).openAs("wall", "viewer")
	p.see("h1", "No stacks yet")

	for name, c := range map[string]struct {
		stack string
		want  []string
	}{
		"libvirt domains fold with their disks": {`
			pool Damper::Libvirt::Pool
			image Damper::Libvirt::Volume pool
			net Damper::Libvirt::Network
			default libvirt.network
			gateway Damper::Libvirt::Domain default net` + repeat(5, `
			m[#]/disk Damper::Libvirt::Volume pool image
			m[#]/seed Damper::Libvirt::CloudInit pool
			m[#]/vm Damper::Libvirt::Domain m[#]/disk m[#]/seed net`),
			[]string{"network default", "server gateway @default @net", "volume image", "volume m[*]/disk ×5", "server m[*]/vm ×5 @net +m[*]/disk", "network net"},
		},
		"what only joins is not drawn": {`
			public neutron.network
			net OS::Neutron::Net
			subnet OS::Neutron::Subnet net
			router OS::Neutron::Router
			gateway OS::Neutron::RouterGateway router public
			uplink OS::Neutron::RouterInterface router subnet
			port OS::Neutron::Port net subnet
			ip OS::Neutron::FloatingIP public
			tie OS::Neutron::FloatingIPAssociation ip port
			disk OS::Cinder::Volume
			mount OS::Cinder::VolumeAttachment vm disk
			vm OS::Nova::Server port`,
			[]string{"volume disk", "network net", "network public", "router router @public @net", "server vm @net ↗public +disk"},
		},
		"a subnet of someone else stands for its network": {`
			theirs neutron.subnet` + repeat(3, `
			vm# OS::Nova::Server theirs`),
			[]string{"network theirs", "server vm0 @theirs", "server vm1 @theirs", "server vm2 @theirs"},
		},
		"many networks fold, and so do the many volumes of one server": {
			"vm OS::Nova::Server" + repeat(9, " net# disk#") + repeat(9, "\nnet# OS::Neutron::Net\ndisk# OS::Cinder::Volume"),
			[]string{"volume disk* ×9", "network net* ×9", "server vm @net* +disk*"},
		},
	} {
		if diff := cmp.Diff(c.want, drawn(p, c.stack)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}

	for values, want := range map[string]string{
		`null, 'a'`:                              "+a",
		`1, '1'`:                                 `-1|+"1"`,
		`false, null`:                            "-false",
		`[{port: 22}, {port: 80}], [{port: 80}]`: "-• {port: 22}| • {port: 80}",
		`{a: 1, b: 'x\ny'}, {a: 1, b: 'x\nz'}`:   " a: 1| b:|   x|-  y|+  z",
		`'1\n2\n3\n4\n5\n6', '1\n2\n3\n4\n5\n7'`: "…| 3| 4| 5|-6|+7",
	} {
		got := evaluate[string](p, `import('./assets/diff.js').then(({ diff }) => diff(`+values+`).map(({ sign, text }) => sign + text).join('|'))`)
		if got != want {
			t.Errorf("the diff of %s is %q, and not %q", values, got, want)
		}
	}
}
