package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
)

// rendererVariable makes a process the renderer of one template.
const rendererVariable = "DAMPER_RENDER_JINJA"

// init takes the process over before main does, so that any program that calls Render can be its renderer.
func init() {
	if os.Getenv(rendererVariable) == "" {
		return
	}
	debug.SetMaxStack(maxMemory / 4)
	go watch()
	var question request
	err := json.NewDecoder(os.Stdin).Decode(&question)
	var answer response
	if err == nil {
		answer.Text, err = render(question)
	}
	if err != nil {
		answer = response{Fault: plainFault(err, question.Text)}
	}
	_ = json.NewEncoder(os.Stdout).Encode(answer) // nobody else is left to tell
	os.Exit(0)
}

// watch ends a renderer that takes too much memory, or that has outlived whoever asked.
func watch() {
	var memory runtime.MemStats
	for start := time.Now(); memory.HeapAlloc < maxMemory && time.Since(start) < 2*timeout; runtime.ReadMemStats(&memory) {
		time.Sleep(10 * time.Millisecond)
	}
	os.Exit(1)
}

func render(question request) (text string, err error) {
	defer func() {
		if failure := recover(); failure != nil { // as for a division by zero
			err = fmt.Errorf("%v", failure)
		}
	}()
	template, err := exec.NewTemplate(templateName, config.New(), onlyTemplate(question.Text), environment())
	if err != nil || question.Variables.IsNull() {
		return "", err
	}
	variables, _ := question.Variables.Native().(map[string]any)
	var out boundedText
	err = template.Execute(&out, exec.NewContext(variables))
	return out.text.String(), err
}

// environment leaves out what is random: a template has to give the same text on every pass.
func environment() *exec.Environment {
	globals := exec.EmptyContext().Update(builtins.GlobalFunctions)
	globals.Set("lipsum", nil)
	_ = builtins.Filters.Replace("random", func(*exec.Evaluator, *exec.Value, *exec.VarArgs) *exec.Value { // it exists
		return exec.AsValue(errors.New("the filter random is not supported"))
	})
	return &exec.Environment{
		Context: globals, Filters: builtins.Filters, Tests: builtins.Tests, ControlStructures: builtins.ControlStructures, Methods: builtins.Methods,
	}
}

// plainFault drops the library's copy of the whole template.
func plainFault(err error, text string) string {
	fault := strings.TrimPrefix(err.Error(), "failed to parse template '"+text+"': ")
	return fmt.Sprintf("%.500s", strings.TrimPrefix(fault, "unable to execute template: "))
}

const templateName = "template"

// onlyTemplate is a loader with no files.
type onlyTemplate string

var errNoFiles = errors.New("a template cannot include other files")

func (t onlyTemplate) Read(string) (io.Reader, error)       { return strings.NewReader(string(t)), nil }
func (onlyTemplate) Resolve(string) (string, error)         { return "", errNoFiles }
func (onlyTemplate) Inherit(string) (loaders.Loader, error) { return nil, errNoFiles }

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxOutput {
		return 0, fmt.Errorf("the text is larger than the limit of %d MiB", maxOutput>>20)
	}
	return b.text.Write(data)
}
