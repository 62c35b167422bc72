package hot_test

import (
	"testing"
	"time"
)

func embedding(properties string) setup {
	return template(`
resources:
  net: {type: T}
  site:
    type: OS::Heat::Stack
    properties: {`+properties+`}
outputs:
  all: {value: {get_attr: [site, outputs]}}
  one: {value: {get_attr: [site, outputs, names, 0]}}
`).with("parts/site.yaml", `
parameters:
  names: {type: comma_delimited_list, default: [a]}
  size: {type: number, default: 2}
resources:
  server: {type: T, properties: {size: {get_param: size}, script: {get_file: boot.sh}}}
outputs:
  names: {value: {get_param: names}}
`).with("parts/boot.sh", "true")
}

func TestAStackResourceIsExpanded(t *testing.T) {
	w := embedding(`template: {get_file: parts/site.yaml}, timeout: 5, parameters: {names: "b,c", size: null}, context: {region_name: here}`).expand(t)
	w.wantResources("net site/server")
	wantValue(t, w.nodes["site/server"].Properties, "{size: 2, script: 'true'}")
	wantValue(t, w.outputs, "{all: {names: [b, c]}, one: b}")
	if inside, outside := w.nodes["site/server"].Timeout, w.nodes["net"].Timeout; inside != 5*time.Minute || outside != 0 {
		t.Errorf("the timeout is %s inside and %s outside", inside, outside)
	}
}

func TestAStackResourceStaysInItsRegion(t *testing.T) {
	elsewhere := embedding(`template: {get_file: parts/site.yaml}, context: {region_name: far, credential_secret_id: abc}`)
	elsewhere.missing = []string{"far"}
	elsewhere.try(t).wantFaults("context.credential_secret_id is not supported", `has no "far"; declare it as a stack`)
	embedding(`template: "resources: {}"`).try(t).wantFaults("must come straight from get_file")
}
