package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// choice is a flag with a few valid values, of which the first is the default.
type choice struct {
	target  *string
	allowed []string
}

func addChoice(cmd *cobra.Command, target *string, name, usage string, allowed ...string) {
	*target = allowed[0]
	cmd.PersistentFlags().Var(choice{target, allowed}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.target }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("it is one of %s", strings.Join(c.allowed, ", "))
	}
	*c.target = text
	return nil
}

// span is a flag for a duration above zero.
type span time.Duration

func positive(target *time.Duration, initial time.Duration) *span {
	*target = initial
	return (*span)(target)
}

func (s *span) String() string { return time.Duration(*s).String() }
func (s *span) Type() string   { return "duration" }

func (s *span) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("it is a time above zero with its unit, such as 90s, 5m or 2h")
	}
	*s = span(parsed)
	return nil
}

// amount is a flag for a whole number above zero.
type amount int

func atLeastOne(target *int, initial int) *amount {
	*target = initial
	return (*amount)(target)
}

func (a *amount) String() string { return strconv.Itoa(int(*a)) }
func (a *amount) Type() string   { return "int" }

func (a *amount) Set(text string) error {
	parsed, err := strconv.Atoi(text)
	if err != nil || parsed <= 0 {
		return errors.New("it is a whole number above zero")
	}
	*a = amount(parsed)
	return nil
}
