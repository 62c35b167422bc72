package house

import data.lib

# The cloud shows IDs where templates have names, so live state is not held to lists of names.
uses(kind) := {use |
	not input.live
	some use in input.uses
	use.kind == kind
}

not_allowed(kind, allowed) := {lib.finding(use, sprintf("%s is not among the allowed: %s", [label(use), concat(", ", allowed)])) |
	some use in uses(kind)
	not use.unknown
	not matches(allowed, use.name)
}

not_known(kind) := {lib.finding(use, sprintf("the %s is judged once it is known", [kind])) |
	some use in uses(kind)
	use.unknown
}

label(use) := sprintf("the hidden %s", [use.kind]) if use.secret

else := sprintf("%s %s", [use.kind, use.name])

# As in waivers, * is the only wildcard.
matches(patterns, name) if {
	some pattern in patterns
	regex.match(concat("", [`^\Q`, replace(pattern, "*", `\E.*\Q`), `\E$`]), name)
}

# over_cap points at the largest server.
over_cap(field, unit, cap) := {{"msg": msg, "file": largest.file, "line": largest.line} |
	not input.live
	total := sum([server[field] | some server in input.servers])
	total > cap
	largest := max([[server[field], server] | some server in input.servers])[1]
	msg := sprintf("the stack's servers have %d %s, and the cap is %d", [total, unit, cap])
}

unsized contains {"msg": msg, "file": servers[0].file, "line": servers[0].line} if {
	servers := [server | some server in input.servers; "size" in server.unknown]
	msg := sprintf(
		"the size of %s is judged once it is known; offline, it comes from flavor_sizes in house.yaml",
		[lib.listing([server.resource | some server in servers], count(servers))],
	)
}
