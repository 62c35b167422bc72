package source

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
)

const (
	manifestName  = "damper.yaml"
	policyDirName = "policy"
)

// Repository is what all the damper.yaml files of a revision declare.
type Repository struct {
	Stacks    []*Stack // by name
	Manifests []string // the paths of the damper.yaml files
	Waivers   []Waiver
	// Err holds the faults that may hide a stack or a waiver. With any, a stack's absence proves nothing.
	Err error
}

// Load reads every damper.yaml in fsys. It goes on past a fault, which ends up
// in the Err of the stacks that it touches, or of the repository.
func Load(fsys fs.FS) *Repository { return LoadWithin(fsys, ".") }

// LoadWithin is Load for the damper.yaml files in one folder. Their templates may lie anywhere in fsys.
func LoadWithin(fsys fs.FS, dir string) *Repository {
	var (
		repository Repository
		faults     diag.List
		drafts     []*draft
	)
	repository.Manifests = findManifests(fsys, dir, &faults)
	for _, file := range repository.Manifests {
		m := readManifest(fsys, file)
		faults = append(faults, m.faults...)
		repository.Waivers = append(repository.Waivers, m.waivers...)
		policyDir, stray := findPolicy(fsys, file, repository.Manifests)
		for _, d := range m.stacks {
			d.PolicyDir = policyDir
			d.faults.Add(stray)
		}
		drafts = append(drafts, m.stacks...)
	}
	for _, d := range link(drafts) {
		d.Err = d.faults.Err()
		repository.Stacks = append(repository.Stacks, &d.Stack)
	}
	repository.Err = faults.Err()
	return &repository
}

// findManifests returns the paths of the manifests, sorted.
func findManifests(fsys fs.FS, dir string, faults *diag.List) (manifests []string) {
	_ = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error { // its errors are gathered
		switch {
		case err != nil:
			faults.Addf(diag.Pos{File: name}, "cannot look for %s here: %v", manifestName, cause(err))
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
		case entry.Name() == manifestName:
			manifests = append(manifests, name)
		case slices.Contains([]string{manifestName, "damper.yml"}, strings.ToLower(entry.Name())):
			faults.Addf(diag.Pos{File: name}, "this file is not read; name it %s", manifestName)
		}
		return nil
	})
	slices.Sort(manifests)
	return manifests
}

// PolicyDir returns the policy folder beside the outermost of the sorted manifests at or above file.
func PolicyDir(file string, manifests []string) string {
	top := path.Dir(file)
	for dir := top; dir != "."; {
		dir = path.Dir(dir)
		if _, found := slices.BinarySearch(manifests, path.Join(dir, manifestName)); found {
			top = dir
		}
	}
	return path.Join(top, policyDirName)
}

// findPolicy takes rules beside an inner manifest for a fault, so that nobody relies on rules that never run.
func findPolicy(fsys fs.FS, file string, manifests []string) (string, error) {
	used, own := PolicyDir(file, manifests), path.Join(path.Dir(file), policyDirName)
	if own == used {
		return used, nil
	}
	for _, name := range namesIn(fsys, own) {
		if path.Ext(name) == ".rego" {
			return used, diag.Errorf(diag.Pos{File: path.Join(own, name)}, "rules here are not loaded; move them to %s, beside the top %s", used, manifestName)
		}
	}
	return used, nil
}

// namesIn lists a folder, if there is one.
func namesIn(fsys fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// cause strips the operation and path from a file system's error.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
