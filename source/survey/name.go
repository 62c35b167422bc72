package survey

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/source"
)

// longestName leaves room for a number within the 255 characters of a stack's name.
const longestName = 240

var (
	word = regexp.MustCompile(`[a-z0-9]+`)
	// fillers say what a file is, and not what it is about.
	fillers = []string{"blueprint", "blueprints", "env", "environment", "environments", "envs", "heat", "hot", "inputs", "json", "main", "parameters", "params", "stack", "template", "templates", "yaml", "yml"}
)

// pathWords returns the telling words of a path.
func pathWords(file string) []string {
	return slices.DeleteFunc(word.FindAllString(strings.ToLower(file), -1), func(w string) bool { return slices.Contains(fillers, w) })
}

// words returns those of a file's own name.
func words(file string) []string { return pathWords(path.Base(file)) }

// name calls each stack after its template, with as many of the folders above as tell it from the others.
func (s *Survey) name(declared *source.Repository) {
	templates := map[string][]string{} // by each name that they could take
	for _, stack := range s.Stacks {
		for _, name := range stack.candidates() {
			templates[name] = append(templates[name], stack.Template)
		}
	}
	taken := map[string]bool{}
	for _, stack := range declared.Stacks {
		taken[stack.Name] = true
	}
	for _, stack := range s.Stacks {
		var base string
		for _, base = range stack.candidates() {
			if len(slices.Compact(slices.Clone(templates[base]))) == 1 && !taken[base] {
				break
			}
		}
		if source.CheckName(base) != nil {
			base = strings.TrimSuffix("stack-"+base, "-")
		}
		stack.Name = base
		for n := 2; taken[stack.Name]; n++ {
			stack.Name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[stack.Name] = true
	}
	slices.SortFunc(s.Stacks, func(a, b *Stack) int { return cmp.Compare(a.Name, b.Name) })
}

// candidates returns names for the stack, the shortest first.
func (s *Stack) candidates() (names []string) {
	parts := strings.Split(s.Template, "/")
	for i := range slices.Backward(parts) {
		if own := pathWords(path.Join(parts[i:]...)); len(own) > 0 || i == 0 {
			name := strings.Trim(strings.Join(append(slices.Compact(own), s.variant), "-"), "-")
			names = append(names, name[:min(len(name), longestName)])
		}
	}
	return names
}
