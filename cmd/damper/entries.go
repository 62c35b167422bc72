package main

import (
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/spf13/pflag"
)

// readEntries reads a section that is a list of maps. For each, define declares the keys
// as flags, and returns what makes the result once they are set.
func readEntries[T any](list section, define func(*pflag.FlagSet) func() (T, error)) ([]T, error) {
	if kind := list.Value.Kind(); kind != value.KindList && kind != value.KindNull {
		return nil, diag.Errorf(list.Pos, "%s: expected a list, found %s", list.Key, kind)
	}
	var results []T
	var faults diag.List
	for _, entry := range list.Value.Items() {
		if entry.Kind() != value.KindMap {
			faults.Addf(entry.OrAt(list.Pos).Pos(), "%s: expected a map of settings, found %s", list.Key, entry.Kind())
			continue
		}
		flags := pflag.NewFlagSet(list.Key, pflag.ContinueOnError)
		finish := define(flags)
		if err := setFlags(entry, flags); err != nil {
			faults.Add(err)
			continue
		}
		result, err := finish()
		faults.AddAt(entry.Pos(), list.Key, err)
		results = append(results, result)
	}
	return results, faults.Err()
}

// secretFiles returns the files with secrets that the entries of a section name.
func (s *section) secretFiles() (files []string) {
	for _, entry := range s.Value.Items() {
		for _, setting := range entry.Entries() {
			if key := configKey(setting.Key); key == "url_file" || key == "secret_file" {
				files = append(files, setting.Value.Text())
			}
		}
	}
	return files
}
