package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/damperhq/damper/source/survey"
	"github.com/spf13/cobra"
)

func (a *app) initCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a damper.yaml for a folder of templates",
		Long: `Init finds the top templates and blueprints in a folder, pairs them with their environment files,
and declares them in a new damper.yaml. It changes no file that exists.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			return a.initialise(cmd, cmp.Or(append(dirs, ".")...), dryRun)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the damper.yaml, and write nothing")
	return cmd
}

func (a *app) initialise(cmd *cobra.Command, dir string, dryRun bool) error {
	file := filepath.Join(dir, manifestName)
	if exists(file) {
		return fmt.Errorf("%s exists, and init overwrites nothing", file)
	}
	w, err := openFolder(dir, request{})
	if err != nil {
		return err
	}
	found, err := survey.Take(w.FS, w.request.dir)
	if err != nil {
		return err
	}
	notes, out := a.printer(cmd.ErrOrStderr()), a.printer(cmd.OutOrStdout())
	for _, problem := range found.Problems {
		notes.Say("left out: %s", problem)
	}
	if len(found.Stacks) == 0 {
		return fmt.Errorf("found no template or blueprint to declare in %s", dir)
	}
	if !dryRun {
		if err := createFile(file, found.Manifest()); err != nil {
			return err
		}
	}
	switch {
	case a.json():
		return out.JSON(found)
	case dryRun:
		_, err = cmd.OutOrStdout().Write(found.Manifest())
		return err
	}
	out.Survey(found)
	notes.Say("Wrote %s. Read it, and then run: damper check %s", file, dir)
	notes.Say("Damper builds these stacks anew. To take over one that Heat has built, see: damper import heat --help")
	return nil
}

// createFile fails if the file exists.
func createFile(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
