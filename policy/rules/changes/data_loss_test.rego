package damper.data_loss_test

import data.damper.data_loss
import data.given

test_finding if {
	given.messages(data_loss.warn) == {"deleting this OS::Cinder::Volume loses its data"} with input as {"changes": [given.change({"destructive": true})]}
}

test_harmless_changes_and_repairs_pass if {
	count(data_loss.warn) == 0 with input as {"changes": [given.change({}), given.change({"destructive": true, "drift": true})]}
}
