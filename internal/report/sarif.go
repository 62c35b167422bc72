package report

import (
	"cmp"
	"net/url"
	"path/filepath"

	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
)

type object = map[string]any

func message(text string) object { return object{"text": text} }

var sarifLevels = map[policy.Severity]string{policy.Deny: "error", policy.Warn: "warning", policy.Deferred: "note", policy.Waived: "note"}

// In SARIF's plain text, brackets make links and braces are placeholders.
var sarifText = newEscaper(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// SARIF writes the findings as a log in SARIF 2.1.0.
func (p *Printer) SARIF(review *reconcile.Review, version string) error {
	rules, results, indices := []object{}, []object{}, map[string]int{}
	prints := fingerprints(review.Findings)
	for i, f := range review.Findings {
		if _, known := indices[f.Rule]; !known {
			indices[f.Rule], rules = len(rules), append(rules, sarifRule(f.Rule))
		}
		result := object{
			"ruleId": f.Rule, "ruleIndex": indices[f.Rule], "level": sarifLevels[f.Severity], "message": message(sarifText(statement(f, review))),
			"partialFingerprints": object{"damper/v1": prints[i]},
			"properties":          object{"severity": f.Severity, "stack": f.Stack, "resource": f.Resource},
			// GitHub refuses a result with no place.
			"locations": []object{sarifLocation(cmp.Or(f.File, manifestName), f.Line, f.Excerpt)},
		}
		if f.Origin.File != "" {
			origin := sarifLocation(f.Origin.File, f.Origin.Line, "")
			origin["message"] = message(sarifText("parameter " + f.Parameter + " is set here"))
			result["relatedLocations"] = []object{origin}
		}
		if f.Severity == policy.Waived {
			result["suppressions"] = []object{{"kind": "external", "status": "accepted"}}
		}
		if review.Compared {
			result["baselineState"] = map[bool]string{true: "unchanged", false: "new"}[f.Old]
		}
		results = append(results, result)
	}
	return p.JSON(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "Damper", "version": version, "rules": rules}}, "results": results}},
	})
}

func sarifRule(name string) object {
	rule := object{"id": name}
	if about, ok := policy.Explain(name); ok {
		rule["shortDescription"], rule["fullDescription"], rule["help"] = message(sarifText(about.Title)), message(sarifText(about.Why)), message(sarifText(about.Fix))
		rule["defaultConfiguration"] = object{"level": sarifLevels[about.Severity]}
		rule["properties"] = object{"tags": []string{about.Category}}
	}
	return rule
}

func sarifLocation(file string, line int, excerpt string) object {
	uri := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	region := object{"startLine": max(line, 1)}
	if excerpt != "" {
		region["snippet"] = message(excerpt)
	}
	return object{"physicalLocation": object{"artifactLocation": object{"uri": uri.String()}, "region": region}}
}
