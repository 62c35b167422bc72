package main

import (
	"errors"
	"os"
	"slices"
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
	return setFlags(config, flags, "config", "help", "offline", "test-notify")
}

// setFlags gives each flag, other than those excepted, the value of its key in config.
func setFlags(config value.Value, flags *pflag.FlagSet, except ...string) error {
	settings := map[string]*pflag.Flag{}
	var keys []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(except, flag.Name) {
			settings[configKey(flag.Name)], keys = flag, append(keys, configKey(flag.Name))
		}
	})
	var faults diag.List
	for _, entry := range config.Entries() {
		flag := settings[configKey(entry.Key)]
		if flag == nil {
			faults.Addf(entry.Pos, "unknown setting %q%s", entry.Key, diag.Suggest(entry.Key, keys))
		} else if !flag.Changed && !entry.Value.IsNull() {
			faults.Add(set(flag, entry))
		}
	}
	return faults.Err()
}

func configKey(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// section is a setting with more structure than a flag can have, so only the config file gives it.
type section struct{ value.Entry }

func (s *section) register(flags *pflag.FlagSet, name string) {
	flags.AddFlag(&pflag.Flag{Name: name, Value: s, Hidden: true})
}

func (*section) String() string   { return "" }
func (*section) Type() string     { return "section" }
func (*section) Set(string) error { return errors.New("it can be given only in the --config file") }

func set(flag *pflag.Flag, entry value.Entry) error {
	if whole, ok := flag.Value.(*section); ok {
		whole.Entry = entry
		return nil
	}
	items := []value.Value{entry.Value}
	if list, repeatable := flag.Value.(pflag.SliceValue); repeatable && entry.Value.Kind() == value.KindList {
		if items = entry.Value.Items(); len(items) == 0 {
			return list.Replace([]string{}) // none, which is not the default
		}
	}
	for _, item := range items {
		// A branch called 1.10 would otherwise turn into 1.1.
		if item.Kind() != value.KindString && !slices.Contains([]string{"bool", "duration", "int"}, flag.Value.Type()) {
			return diag.Errorf(entry.Pos, "%s: expected text, found %s; put it in quotes", entry.Key, item.Kind())
		}
		text, err := resolveCredentials(item.PythonText().Text())
		if err == nil {
			err = flag.Value.Set(text)
		}
		if err != nil {
			return diag.Errorf(entry.Pos, "%s: %v", entry.Key, err)
		}
	}
	return nil
}
