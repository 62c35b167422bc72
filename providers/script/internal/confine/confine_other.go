//go:build !linux

package confine

import (
	"errors"
	"os/exec"
)

// Available says why programs cannot be confined here.
func Available() error { return errors.New("only Linux has Landlock") }

// Start starts nothing.
func Start(*exec.Cmd, Limits) error { return Available() }
