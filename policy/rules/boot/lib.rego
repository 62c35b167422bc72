package boot

# matches returns the pieces of scripts that the patterns find. Each pattern starts with plain text, which keeps the search quick.
matches(patterns) := {{"resource": script.resource, "file": script.file, "line": script.line, "excerpt": excerpt} |
	some script in input.scripts
	some pattern in patterns
	some excerpt in regex.find_n(pattern, script.code, 20)
}

# A message never quotes a script, which may hold a secret.
findings(patterns, msg) := {object.union(match, {"msg": msg}) | some match in matches(patterns)}
