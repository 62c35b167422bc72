// Package survey works out which stacks a folder of templates, blueprints and environment files stands for.
package survey

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/damperhq/damper/source"
)

// Survey is a proposal for a folder's damper.yaml. Paths are relative to the folder.
type Survey struct {
	Stacks []*Stack `json:"stacks"`
	// Nested holds the templates and blueprints that others use, and Unpaired the environments that fit no stack.
	Nested   []string `json:"nested"`
	Unpaired []string `json:"unpaired"`
	// Problems are about the files that were left out.
	Problems []string `json:"problems"`
}

// Stack is a top template with its environments.
type Stack struct {
	Name         string   `json:"name"`
	Template     string   `json:"template"`
	Environments []string `json:"environments"`
	// Optional holds further environments that fit, which only a person can choose from.
	Optional []string `json:"optional"`
	// Unset holds the parameters that have neither a default nor a value.
	Unset []string `json:"unset"`

	variant string // tells the stacks of one template apart
}

// Take surveys dir. What a damper.yaml in it or around it has declared is left alone, names included.
func Take(fsys fs.FS, dir string) (*Survey, error) {
	declared := source.Load(fsys)
	found, err := scan(fsys, dir, declared)
	if err != nil {
		return nil, err
	}
	s := &Survey{Problems: found.problems}
	tops := found.tops()
	paired := pair(tops, found.environments)
	for _, top := range tops {
		s.Stacks = append(s.Stacks, top.stacks(paired[top])...)
	}
	for _, name := range slices.Sorted(maps.Keys(found.templates)) {
		if t := found.templates[name]; t.nested {
			s.Nested = append(s.Nested, name)
		}
	}
	for _, e := range found.environments {
		if e.heat && !e.paired {
			s.Unpaired = append(s.Unpaired, e.path)
		}
	}
	s.relativeTo(dir)
	s.name(declared)
	return s, nil
}

func (s *Survey) relativeTo(dir string) {
	trim := func(names []string) []string {
		trimmed := make([]string, len(names))
		for i, name := range names {
			trimmed[i] = within(dir, name)
		}
		return trimmed
	}
	s.Nested, s.Unpaired = trim(s.Nested), trim(s.Unpaired)
	for _, stack := range s.Stacks {
		stack.Template, stack.Environments, stack.Optional = within(dir, stack.Template), trim(stack.Environments), trim(stack.Optional)
	}
}

func within(dir, name string) string {
	if dir == "." {
		return name
	}
	return name[len(dir)+1:]
}
