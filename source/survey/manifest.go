package survey

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/yaml"
)

const preamble = `defaults:
  # The daemon changes nothing until "damper approve". Remove this once the plans are what you expect.
  mode: manual
  # The entry of clouds.yaml, if not that of --os-cloud.
  #cloud: prod

stacks:
`

// Manifest returns the damper.yaml. What is left for a person to decide stands in comments.
func (s *Survey) Manifest() []byte {
	out := bytes.NewBufferString(preamble)
	for _, stack := range s.Stacks {
		fmt.Fprintf(out, "  %s:\n    template: %s\n", scalar(stack.Name), scalar(stack.Template))
		if len(stack.Environments) > 0 {
			fmt.Fprintf(out, "    environments: %s\n", list(stack.Environments))
		}
		if len(stack.Optional) > 0 {
			fmt.Fprintln(out, "    # These environments fit too:")
		}
		for _, file := range stack.Optional {
			fmt.Fprintf(out, "    #   %s\n", scalar(file))
		}
		if len(stack.Unset) > 0 {
			fmt.Fprintln(out, "    # These need a value:\n    #parameters:")
		}
		for _, parameter := range stack.Unset {
			fmt.Fprintf(out, "    #  %s:\n", scalar(parameter))
		}
	}
	return out.Bytes()
}

var plain = regexp.MustCompile(`^\w[\w./-]*$`)

// scalar quotes text that YAML would take for something else, such as no or 1.10.
func scalar(text string) string {
	if parsed, err := yaml.Parse("", []byte(text)); plain.MatchString(text) && err == nil && parsed.Text() == text {
		return text
	}
	return strconv.Quote(text)
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
