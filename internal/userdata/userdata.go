// Package userdata renders what a server is given to boot with, in Heat's three formats.
// The same input always gives the same bytes, and secret and unknown parts stay marked.
package userdata

import (
	_ "embed" // the scripts that run in the guest
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// The values of a server's user_data_format.
const (
	Raw            = "RAW"
	CfnTools       = "HEAT_CFNTOOLS"
	SoftwareConfig = "SOFTWARE_CONFIG"
)

// largest is what Nova accepts, after base64.
const largest = 65535

// savedType is the MIME subtype of parts that the part handler saves as files.
const savedType = "x-cfninitdata"

var (
	//go:embed boot/cloud-config.yaml
	cloudConfig string
	//go:embed boot/boothook.sh
	bootHook string
	//go:embed boot/part-handler.py
	partHandler string
	//go:embed boot/run-userdata.sh
	runner string
)

// Text returns the user's own text from a user_data property that may embed a config.
// As in Heat, HEAT_CFNTOOLS does not look a config up, and so gets its bare ID.
func Text(format string, property value.Value) value.Value {
	switch {
	case property.Kind() != value.KindMap:
		return property
	case format == CfnTools:
		return property.Get("id")
	}
	return ConfigText(property)
}

// ConfigText returns the text of an embedded config, or v itself if it is text already.
// A structured config comes out as JSON.
func ConfigText(v value.Value) value.Value {
	if v.Kind() == value.KindMap {
		v = v.Get("config")
	}
	if v.Kind() == value.KindMap {
		return v.PythonJSON()
	}
	return v
}

// Render wraps text as format asks. metadata is what the guest's agents find in cfn-init-data.
// It fails if the result is too large for Nova, even where parts of it are still unknown.
func Render(format string, text, metadata value.Value) (value.Value, error) {
	rendered, err := render(format, text, metadata)
	if err != nil {
		return value.Null, err
	}
	return rendered, checkSize(rendered)
}

func render(format string, text, metadata value.Value) (value.Value, error) {
	if format == Raw {
		return text, nil
	}
	if config, ok := parseIgnition(text); ok && format == SoftwareConfig {
		return addToIgnition(text, config, metadata)
	}
	parts := []Part{
		ownPart(cloudConfig, "cloud-config", "cloud-config"),
		ownPart(bootHook, "cloud-boothook", "boothook.sh"),
		ownPart(partHandler, "part-handler", "part-handler.py"),
	}
	if format == CfnTools {
		parts = append(parts, NewPart(text, savedType, "cfn-userdata"), ownPart(runner, "x-shellscript", "run-userdata.sh"))
	} else if own, ok := Split(text); ok {
		parts = append(parts, own...)
	} else {
		parts = append(parts, NewPart(text, "", ""))
	}
	if !metadata.IsEmpty() {
		parts = append(parts, NewPart(metadata.PythonJSON(), savedType, "cfn-init-data"))
	}
	return Join(parts), nil
}

func ownPart(content, subtype, filename string) Part {
	return NewPart(value.String(content), subtype, filename)
}

func checkSize(rendered value.Value) error {
	size, about := rendered.Len(), ""
	if rendered.IsUnknown() {
		size, about = len(strings.NewReplacer(value.Placeholder, "", value.Mask, "").Replace(rendered.Text())), "at least "
	}
	if encoded := base64.StdEncoding.EncodedLen(size); encoded > largest {
		return fmt.Errorf("user data is %s%d bytes after base64, and Nova takes %d at most", about, encoded, largest)
	}
	return nil
}
