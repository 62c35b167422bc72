package source

import (
	"fmt"
	"maps"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const importKey, secretKey = "from_stack", "from_secret"

// defaultable returns the settings that defaults takes as well as a stack.
func (d *draft) defaultable() map[string]func(value.Entry) {
	return map[string]func(value.Entry){
		"cloud":       func(e value.Entry) { d.Cloud = d.text(e) },
		"region":      func(e value.Entry) { d.Region = d.text(e) },
		"mode":        func(e value.Entry) { d.Mode = Mode(d.choice(e, string(Sync), string(Observe), string(Manual))) },
		"destructive": func(e value.Entry) { d.AllowDestructive = d.choice(e, "approve", "allow") == "allow" },
	}
}

// read takes a stack's own settings, over the defaults that d holds.
func (d *draft) read(stack value.Entry) {
	d.Name, d.Pos = stack.Key, stack.Pos
	known := map[string]func(value.Entry){
		"template":     func(e value.Entry) { d.Template = d.file(e) },
		"environments": d.readEnvironments,
		"parameters":   d.readParameters,
		"inputs":       d.readInputs,
		"depends_on":   d.readDependsOn,
		"ignore_drift": d.readIgnoreDrift,
		"moved":        d.readMoved,
	}
	maps.Copy(known, d.defaultable())
	stack.Key = fmt.Sprintf("stack %q", d.Name)
	d.settings(stack, known, "template")
}

func (d *draft) readEnvironments(list value.Entry) {
	for _, item := range d.items(list) {
		if name := d.file(item); name != "" {
			d.Environments = append(d.Environments, name)
		}
	}
}

// readInputs takes Cloudify's word for both parameters and their files.
func (d *draft) readInputs(inputs value.Entry) {
	if inputs.Value.Kind() == value.KindMap {
		d.readParameters(inputs)
	} else {
		d.readEnvironments(inputs)
	}
}

func (d *draft) readDependsOn(list value.Entry) {
	for _, item := range d.items(list) {
		if name := d.text(item); name != "" {
			d.needs = append(d.needs, need{name, item.Pos})
		}
	}
}

func (d *draft) readParameters(parameters value.Entry) {
	var literal []value.Entry
	for _, parameter := range d.entries(parameters) {
		switch {
		case parameter.Value.Has(importKey):
			d.readImport(parameter)
		case parameter.Value.Has(secretKey):
			d.readSecret(parameter)
		default:
			d.checkLiteral(parameter.Value)
			literal = append(literal, parameter)
		}
	}
	d.Parameters = d.Parameters.Merge(value.Map(literal...)).At(parameters.Pos)
}

func (d *draft) readImport(parameter value.Entry) {
	pair := parameter.Value.Get(importKey)
	stack, output := pair.Index(0).Text(), pair.Index(1).Text()
	if parameter.Value.Len() != 1 || pair.Len() != 2 || stack == "" || output == "" {
		d.faults.Addf(parameter.Pos, "write another stack's output as {%s: [STACK, OUTPUT]}", importKey)
		return
	}
	d.Imports = append(d.Imports, Import{Parameter: parameter.Key, Stack: stack, Output: output, Pos: parameter.Pos})
	d.needs = append(d.needs, need{stack, parameter.Pos})
}

func (d *draft) readSecret(parameter value.Entry) {
	name := parameter.Value.Get(secretKey).Text()
	if parameter.Value.Len() != 1 || !secretName.MatchString(name) {
		d.faults.Addf(parameter.Pos, `write a secret as {%s: NAME}, with a name of letters, digits, "_", "-" and "."`, secretKey)
		return
	}
	d.Secrets = append(d.Secrets, SecretParameter{Parameter: parameter.Key, Secret: name, Pos: parameter.Pos})
}

// checkLiteral catches an import that is misspelt or misplaced, which would reach the template as data.
func (d *draft) checkLiteral(v value.Value) {
	for _, item := range v.Items() {
		d.checkLiteral(item)
	}
	for _, e := range v.Entries() {
		switch {
		case e.Key == importKey || e.Key == secretKey:
			d.faults.Addf(e.Pos, "%s gives the whole of a parameter, and cannot stand inside a list or map", e.Key)
		case v.Len() == 1 && (len(e.Value.Items()) == 2 || e.Value.Kind() == value.KindString && strings.HasPrefix(e.Key, "from")):
			if hint := diag.Suggest(e.Key, []string{importKey, secretKey}); hint != "" {
				d.faults.Addf(e.Pos, "there is no function %q%s", e.Key, hint)
			}
		}
		d.checkLiteral(e.Value)
	}
}

func (d *draft) readIgnoreDrift(list value.Entry) {
	for _, item := range d.items(list) {
		pattern := d.text(item)
		if resources, fields := splitDriftPattern(pattern); resources != "" && fields != "" {
			d.IgnoreDrift = append(d.IgnoreDrift, pattern)
		} else if pattern != "" {
			d.faults.Addf(item.Pos, `%q must be "RESOURCE" or "RESOURCE:FIELD"; "*" stands for any`, pattern)
		}
	}
}

func (d *draft) readMoved(moved value.Entry) {
	d.Moved = map[string]string{}
	origins := map[string]string{}
	for _, move := range d.entries(moved) {
		from := move.Key
		move.Key = "the new name of " + from
		switch to := d.text(move); {
		case to == "":
		case to == from:
			d.faults.Addf(move.Pos, "%s is moved to itself", from)
		case origins[to] != "":
			d.faults.Addf(move.Pos, "%s and %s are both moved to %s", origins[to], from, to)
		case moved.Value.Has(to):
			// Moves are applied on every pass, so one that feeds another would move a resource twice.
			d.faults.Addf(move.Pos, "%s is moved to %s, which is itself moved; make one move in each commit", from, to)
		default:
			d.Moved[from], origins[to] = to, from
		}
	}
}
