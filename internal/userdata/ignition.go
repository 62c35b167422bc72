package userdata

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// agentFiles are where the part handler would save the metadata, on a guest that runs cloud-init.
var agentFiles = []string{"/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data"}

func parseIgnition(text value.Value) (config value.Value, ok bool) {
	err := json.Unmarshal([]byte(text.Reveal().Text()), &config)
	return config, err == nil && text.IsKnown() && !config.Get("ignition").Get("version").IsEmpty()
}

// addToIgnition makes an Ignition config write the metadata as well.
func addToIgnition(text, config, metadata value.Value) (value.Value, error) {
	if metadata.IsEmpty() {
		return text, nil
	}
	storage := config.Get("storage")
	if !storage.IsNull() && storage.Kind() != value.KindMap {
		return value.Null, errors.New(`the "storage" of an Ignition config must be a map`)
	}
	files := storage.Get("files")
	if !files.IsNull() && files.Kind() != value.KindList {
		return value.Null, errors.New(`the "storage.files" of an Ignition config must be a list`)
	}

	escaped := strings.ReplaceAll(url.QueryEscape(metadata.Reveal().PythonJSON().Text()), "+", "%20")
	root := map[string]any{"name": "root"}
	file := value.Of(map[string]any{
		"user": root, "group": root, "mode": 0o640,
		"contents": map[string]any{"source": "data:," + escaped},
	})
	if strings.HasPrefix(config.Get("ignition").Get("version").Text(), "2.") {
		file = file.With("filesystem", value.String("root")) // version 3 dropped it
	}
	items := files.Items()
	for _, path := range agentFiles {
		items = append(items, file.With("path", value.String(path)))
	}
	config = config.With("storage", storage.With("files", value.List(items...)))
	return config.PythonJSON().DerivedFrom(text, metadata), nil
}
