// Package jinja renders the Jinja2 templates of blueprints. A template can read only its variables.
//
// One expression can ask for all the memory there is, and Go cannot recover from that.
// So each template is rendered by a short-lived copy of this program, which has a deadline and a limit.
package jinja

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/value"
)

// The limits on rendering one template.
const (
	maxOutput = 4 << 20
	maxMemory = 256 << 20
	timeout   = 10 * time.Second
)

type request struct {
	Text      string      `json:"text"`
	Variables value.Value `json:"variables"` // null asks only for a check of the syntax
}

type response struct {
	Text  string `json:"text"`
	Fault string `json:"fault"`
}

// Render returns the text of a template, whose name is for errors. variables is a map.
// The result is secret, or unknown, if any variable that the template mentions is.
func Render(name, text string, variables value.Value) (value.Value, error) {
	variables = mentioned(text, variables)
	wanted := request{Text: text}
	if variables.IsKnown() {
		wanted.Variables = variables.Reveal()
	}
	question, err := json.Marshal(wanted)
	if err != nil {
		return value.Unknown(""), err
	}
	answer, err := answers.get(question, ask)
	if answer.Fault != "" {
		err = errors.New(value.Scrub(answer.Fault, variables))
	}
	if err != nil {
		return value.Unknown(""), fmt.Errorf("cannot render %s: %w", name, err)
	}
	return value.String(answer.Text).DerivedFrom(variables), nil
}

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// mentioned leaves out the variables that a template cannot use.
func mentioned(text string, variables value.Value) value.Value {
	names := map[string]bool{}
	for _, name := range identifier.FindAllString(text, -1) {
		names[name] = true
	}
	if variables.IsUnknown() {
		return variables
	}
	return value.Map(slices.DeleteFunc(slices.Clone(variables.Entries()), func(e value.Entry) bool { return !names[e.Key] })...)
}

// ask has a request answered by a new process.
func ask(question []byte) (response, error) {
	self, err := os.Executable()
	if err != nil {
		return response{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	renderer := exec.CommandContext(ctx, self)
	renderer.Env, renderer.Stdin = []string{rendererVariable + "=1"}, bytes.NewReader(question)
	output, err := renderer.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return response{}, fmt.Errorf("it takes longer than the limit of %s", timeout)
	case exited && exit.Exited():
		return response{Fault: fmt.Sprintf("it needs more than the limit of %d MiB of memory", maxMemory>>20)}, nil
	case err != nil:
		return response{}, err
	}
	var answer response
	err = json.Unmarshal(output, &answer)
	return answer, err
}
