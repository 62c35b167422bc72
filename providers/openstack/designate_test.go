package openstack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

const wwwRecords = "dns/zones/$zone/recordsets/$www"

func designateCases() []conformanceCase {
	return []conformanceCase{{
		name: "zone", kinds: []string{"OS::Designate::Zone", "OS::Designate::RecordSet"},
		template: `
resources:
  zone: {type: OS::Designate::Zone, properties: {name: $unique.example., email: a@example.org, description: ` + strings.Repeat("x", 160) + `}}
  www: {type: OS::Designate::RecordSet, properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1, 192.0.2.2, 192.0.2.1], ttl: 60}}
  note: {type: OS::Designate::RecordSet, properties: {zone: $unique.example., name: $unique.example., type: TXT, records: ['"v=spf1 -all"']}, depends_on: zone}`,
		check: shows(wwwRecords, `{name: www.$unique.example., records: [192.0.2.1, 192.0.2.2], ttl: 60}`),
		steps: []step{{
			name:  "update",
			edit:  []string{"a@example.org", "b@example.org, ttl: 300", "192.0.2.2", "192.0.2.3", ", ttl: 60", ""},
			plan:  []string{"update zone: email, ttl", "update www: records, ttl"},
			check: all(shows("dns/zones/$zone", `{email: b@example.org, ttl: 300}`), shows(wwwRecords, `{records: [192.0.2.1, 192.0.2.3], ttl: null}`)),
		}, {
			name: "drift",
			tamper: all(
				byHand("PATCH", "dns/zones/$zone", `{ttl: 5}`),
				byHand("PUT", wwwRecords, `{records: [192.0.2.9]}`),
				deletedByHand("dns/zones/$zone/recordsets/$note"),
				eventually("dns/zones/$zone", `{status: ACTIVE}`), eventually(wwwRecords, `{status: ACTIVE}`)),
			plan:  []string{"update zone: ttl (drift)", "update www: records (drift)", "create note (drift)"},
			check: shows(wwwRecords, `{records: [192.0.2.1, 192.0.2.3]}`),
		}, {
			name:  "an alias takes the name",
			edit:  []string{"type: A, records: [192.0.2.1, 192.0.2.3, 192.0.2.1]", "type: CNAME, records: [example.org.]"},
			plan:  []string{"replace www: type, records"},
			check: shows(wwwRecords, `{type: CNAME}`),
		}},
	}}
}

func TestADNSDescriptionKeepsWhatItsDocSays(t *testing.T) {
	kept, err := dnsDescription.Clean(value.String(strings.Repeat("x", longestDNSDescription)))
	if err != nil || !strings.Contains(dnsDescription.Doc, fmt.Sprintf(" %d characters", kept.Len())) {
		t.Errorf("it keeps %d characters (%v), and says: %s", kept.Len(), err, dnsDescription.Doc)
	}
}
