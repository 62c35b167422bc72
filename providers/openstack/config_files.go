package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

var (
	// sharedSettings may come from a variable when a cloud's entry lacks them, as with the openstack client.
	sharedSettings = []string{"password", "application_credential_secret", "region_name", "interface", "cacert", "cert", "key"}

	settingNames = slices.Concat(sharedSettings, []string{
		"auth_url", "auth_type", "username", "user_id", "token", "application_credential_id", "application_credential_name",
		"project_id", "project_name", "tenant_id", "tenant_name", "default_domain", "domain_id", "domain_name",
		"user_domain_id", "user_domain_name", "project_domain_id", "project_domain_name", "endpoint_type", "verify", "insecure",
	})
)

func isSetting(key string) bool { return slices.Contains(settingNames, key) }

func variableFor(key string) string { return "OS_" + strings.ToUpper(key) }

func fromVariables(keys []string) value.Value {
	values := value.Map()
	for _, key := range keys {
		if set := os.Getenv(variableFor(key)); set != "" {
			values = values.With(key, value.String(set))
		}
	}
	return values
}

func findSettings(file, cloud string) (*settings, error) {
	if cloud == "" && os.Getenv("OS_AUTH_URL") != "" {
		return &settings{origin: "the OS_* variables", values: flatten(fromVariables(settingNames))}, nil
	}
	file = cmp.Or(file, os.Getenv("OS_CLIENT_CONFIG_FILE"), findConfigFile("clouds", configDirs()...))
	var clouds value.Value
	if file != "" {
		var err error
		if clouds, err = readClouds(file, "clouds"); err != nil {
			return nil, err
		}
	}
	entry, found := clouds.Entry(cloud)
	if !found {
		return nil, unknownCloud(cloud, file, clouds.Keys())
	}
	if entry.Value.Kind() != value.KindMap {
		return nil, diag.Errorf(entry.Pos, "cloud %q must be a map, not %s", cloud, entry.Value.Kind())
	}

	// Passwords come only from beside the file, so that a stray clouds.yaml cannot send them elsewhere.
	dir := filepath.Dir(file)
	secure, err := readClouds(cmp.Or(os.Getenv("OS_CLIENT_SECURE_FILE"), findConfigFile("secure", dir)), "clouds")
	if err != nil {
		return nil, err
	}
	values := flatten(entry.Value).Merge(flatten(secure.Get(cloud)))
	if name := cmp.Or(values.Get("profile").Text(), values.Get("cloud").Text()); name != "" {
		profiles, err := readClouds(findConfigFile("clouds-public", append([]string{dir}, configDirs()...)...), "public-clouds")
		if err != nil {
			return nil, err
		}
		if !profiles.Has(name) && !values.Has("auth_url") {
			return nil, diag.Errorf(entry.Pos, "cloud %q: no clouds-public.yaml has the profile %q%s", cloud, name, diag.Suggest(name, profiles.Keys()))
		}
		values = flatten(profiles.Get(name)).Merge(values)
	}
	return &settings{origin: fmt.Sprintf("cloud %q", cloud), pos: entry.Pos, values: fromVariables(sharedSettings).Merge(values)}, nil
}

func unknownCloud(cloud, file string, known []string) error {
	choices := ""
	if len(known) > 0 {
		choices = fmt.Sprintf("; %s has %s", file, strings.Join(known, ", "))
	}
	switch {
	case cloud == "":
		return errors.New("no cloud is chosen: set cloud in damper.yaml, --os-cloud, OS_CLOUD or OS_AUTH_URL" + choices)
	case file == "":
		return fmt.Errorf("cannot find cloud %q: there is no clouds.yaml in %s", cloud, strings.Join(configDirs(), ", "))
	}
	return fmt.Errorf("there is no cloud %q%s", cloud, cmp.Or(diag.Suggest(cloud, known), choices, " in "+file))
}

// flatten lifts the keys of auth to the top, and folds older spellings into the present ones.
func flatten(cloud value.Value) value.Value {
	var entries []value.Entry
	if region := cloud.Get("regions").Index(0); cloud.Get("regions").Len() == 1 {
		if region.Kind() == value.KindMap {
			entries, region = region.Get("values").Entries(), region.Get("name")
		}
		entries = append(entries, value.Entry{Key: "region_name", Value: region})
	}
	entries = slices.Concat([]value.Entry{{Key: "interface", Value: cloud.Get("endpoint_type")}}, cloud.Entries(), cloud.Get("auth").Entries(), entries)
	for i := range entries {
		entries[i].Key = strings.ReplaceAll(entries[i].Key, "-", "_")
	}
	return value.Map(slices.DeleteFunc(entries, func(e value.Entry) bool { return e.Value.IsEmpty() })...)
}

func configDirs() []string {
	home := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	return []string{".", filepath.Join(home, "openstack"), "/etc/openstack"}
}

func findConfigFile(stem string, dirs ...string) string {
	for _, dir := range dirs {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			path := filepath.Join(dir, stem+extension)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

// readClouds returns the map under a file's top key, or null if there is no file.
func readClouds(file, key string) (value.Value, error) {
	if file == "" {
		return value.Null, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return value.Null, err
	}
	document, err := yaml.Parse(file, data)
	if err != nil {
		// The parser's own words may quote a password.
		return value.Null, diag.Errorf(diag.Split(err)[0].Pos, "this is not valid YAML; check the indentation, and put passwords in quotes")
	}
	clouds, found := document.Entry(key)
	if !document.IsEmpty() && (!found || !clouds.Value.IsNull() && clouds.Value.Kind() != value.KindMap) {
		return value.Null, diag.Errorf(cmp.Or(document.Pos(), diag.Pos{File: file}), "expected the key %q at the top, with a map under it", key)
	}
	return clouds.Value, nil
}
