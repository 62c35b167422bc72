package main

import (
	"os"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/spf13/pflag"
)

// readConfig sets the flags that the command line left alone from a YAML file, if one is named.
func readConfig(file string, flags *pflag.FlagSet) error {
	if file == "" {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	config, err := yaml.Parse(file, data)
	if err != nil {
		return err
	}
	if config.Kind() != value.KindMap && !config.IsNull() {
		return diag.Errorf(diag.Pos{File: file, Line: 1}, "expected a map of settings, found %s", config.Kind())
	}

	settings := map[string]*pflag.Flag{}
	var keys []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if key := strings.ReplaceAll(flag.Name, "-", "_"); key != "config" && key != "help" {
			settings[key], keys = flag, append(keys, key)
		}
	})
	var faults diag.List
	for _, entry := range config.Entries() {
		flag := settings[strings.ReplaceAll(entry.Key, "-", "_")]
		if flag == nil {
			faults.Addf(entry.Pos, "unknown setting %q%s", entry.Key, diag.Suggest(entry.Key, keys))
		} else if !flag.Changed && !entry.Value.IsNull() {
			faults.Add(set(flag, entry))
		}
	}
	return faults.Err()
}

func set(flag *pflag.Flag, entry value.Entry) error {
	items := []value.Value{entry.Value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable && entry.Value.Kind() == value.KindList {
		items = entry.Value.Items()
	}
	for _, item := range items {
		// A branch called 1.10 would otherwise turn into 1.1.
		if isSwitch := flag.Value.Type() == "bool"; item.Kind() != value.KindString && !isSwitch && flag.Value.Type() != "duration" {
			return diag.Errorf(entry.Pos, "%s: expected text, found %s; put it in quotes", entry.Key, item.Kind())
		}
		if err := flag.Value.Set(item.PythonText().Text()); err != nil {
			return diag.Errorf(entry.Pos, "%s: %v", entry.Key, err)
		}
	}
	return nil
}
