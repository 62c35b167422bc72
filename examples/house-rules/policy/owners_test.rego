package owners_test

import data.owners

owned_by(owner) := {"resources": [{
	"address": "vm", "type": "OS::Nova::Server", "external": false, "unknown": [],
	"properties": {"metadata": {"owner": owner}},
}]}

test_a_team_passes if {
	count(owners.deny_known_owner) == 0 with input as owned_by("ci-team")
}

test_a_stranger_is_denied if {
	count(owners.deny_known_owner) == 1 with input as owned_by("bob")
}
