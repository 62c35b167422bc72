package git

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/damperhq/damper/internal/glob"
)

// peeled ends the name under which a remote lists the commit of an annotated tag.
const peeled = "^{}"

var (
	numbers = regexp.MustCompile(`[0-9]+`)
	words   = regexp.MustCompile(`\pL+`)
)

func checkPattern(options Options) error {
	switch example := strings.ReplaceAll(options.Tag, "*", "1"); {
	case options.Tag == "":
	case options.Branch != "":
		return fmt.Errorf("follow either the branch %s or the tags %s", options.Branch, options.Tag)
	case plumbing.NewTagReferenceName(example).Validate() != nil:
		return fmt.Errorf("%q is not a pattern for tags: write a name in which * stands for any text, such as v1.*", options.Tag)
	}
	return nil
}

// pickTag finds the tag with the highest version among those that match a pattern.
func pickTag(references []*plumbing.Reference, pattern string) (*plumbing.Reference, error) {
	targets := map[string]plumbing.Hash{}
	var names []string
	for _, reference := range references {
		if name, ok := strings.CutPrefix(reference.Name().String(), "refs/tags/"); ok {
			if targets[name] = reference.Hash(); !strings.HasSuffix(name, peeled) && isRelease(name, pattern) {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no tag of a release matches %q", pattern)
	}
	newest := slices.MaxFunc(names, compareVersions)
	return plumbing.NewHashReference(plumbing.NewTagReferenceName(newest), cmp.Or(targets[newest+peeled], targets[newest])), nil
}

// isRelease leaves out a tag such as v2.0.0-rc1, unless the pattern spells out the words that follow its first digit.
func isRelease(name, pattern string) bool {
	first := numbers.FindStringIndex(name)
	if first == nil || !glob.Match(pattern, name) {
		return name == pattern
	}
	asked := words.FindAllString(pattern, -1)
	return !slices.ContainsFunc(words.FindAllString(name[first[0]:], -1), func(word string) bool { return !slices.Contains(asked, word) })
}

func compareVersions(a, b string) int {
	byValue := func(x, y string) int { // of any length
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}
	return cmp.Or(slices.CompareFunc(numbers.FindAllString(a, -1), numbers.FindAllString(b, -1), byValue), cmp.Compare(a, b))
}

// peel returns what an annotated tag stands for, and any other object itself.
func peel(repository *gogit.Repository, hash plumbing.Hash) plumbing.Hash {
	for {
		tag, err := repository.TagObject(hash)
		if err != nil {
			return hash
		}
		hash = tag.Target
	}
}

// pick finds what the options say to follow.
func (o Options) pick(references []*plumbing.Reference) (*plumbing.Reference, error) {
	if o.Tag != "" {
		return pickTag(references, o.Tag)
	}
	return pickBranch(references, o.Branch)
}
