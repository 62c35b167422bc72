# METADATA
# title: A change destroys something that holds data
# description: >-
#   A volume, a disk or a container cannot be rebuilt from git. Such a change also waits for approval, unless the
#   stack has `destructive: allow`. Repairs of drift are not reported.
# custom:
#   severity: warn
#   fix: >-
#     If the data matters, set `deletion_policy: Retain` first. If the resource was only renamed, say so under
#     `moved`.
package damper.data_loss

warn contains {"msg": msg, "resource": change.address, "file": change.file, "line": change.line} if {
	some change in input.changes
	change.destructive
	not change.drift
	msg := sprintf("%s this %s loses its data", [verbs[change.action], change.type])
}

verbs := {"delete": "deleting", "replace": "replacing", "update": "rebuilding"}
