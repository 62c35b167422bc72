# METADATA
# title: A change takes away much of a stack at once
# description: >-
#   When five or more resources go, and they are more than half of the stack, the cause is often a wrong parameter
#   or a renamed group. `max_change_percent` in `house.yaml` sets another share. Repairs of drift do not count.
# custom:
#   severity: warn
#   fix: Check that it is meant. Make it in steps, or list renamed resources under `moved`.
package damper.mass_change

lost contains change.address if {
	some change in input.changes
	change.action in {"delete", "replace"}
	not change.drift
}

warn contains {"msg": msg, "file": first.file, "line": first.line} if {
	count(lost) >= 5
	count(lost) * 100 > input.recorded * object.get(input.house, "max_change_percent", 50)
	first := [change | some change in input.changes; change.address in lost][0]
	msg := sprintf("%d of the stack's %d resources are deleted or replaced at once", [count(lost), input.recorded])
}
