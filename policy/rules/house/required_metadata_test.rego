package damper.required_metadata_test

import data.damper.required_metadata
import data.given

test_finding if {
	given.messages(required_metadata.deny) == {"its metadata lacks team"} with input as given.servers({"metadata": ["owner", "team"]}, [{}])
}

test_complete_or_off_passes if {
	count(required_metadata.deny) == 0 with input as given.servers({"metadata": ["owner"]}, [{}])
	count(required_metadata.deny) == 0 with input as given.servers({}, [{"metadata": []}])
}

test_unknown_metadata_defers if {
	count(required_metadata.deferred) == 1 with input as given.servers({"metadata": ["owner"]}, [{"metadata": [], "unknown": ["metadata"]}])
}
