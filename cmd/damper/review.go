package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/reconcile"
	"github.com/spf13/cobra"
)

var reviewFormats = []string{"text", "json", "markdown", "sarif", "junit", "github", "gitlab"}

// reviewFlags are those that check and plan share.
type reviewFlags struct {
	base, head    string
	reports       []string
	markdownLimit int
	comment       commentFlags
}

func (a *app) registerReview(cmd *cobra.Command) {
	addChoice(cmd, &a.format, "format", "form of the output", reviewFormats...)
	flags := cmd.Flags()
	flags.StringVar(&a.review.base, "base", "", "show what has changed since this branch or commit, and judge by its rules")
	flags.StringVar(&a.review.head, "head", "", "read this branch or commit, in place of the files on disk")
	flags.StringArrayVar(&a.review.reports, "report", nil, "FORMAT=FILE, to write besides the output; may be repeated")
	flags.IntVar(&a.review.markdownLimit, "markdown-limit", 65_000, "most bytes of Markdown; 0 for no limit")
	a.review.comment.register(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// In CI an empty variable would otherwise switch the comparison off.
		if flags.Changed("base") && a.review.base == "" {
			return errors.New("--base is empty; give a branch or a commit")
		}
		for _, each := range a.review.reports {
			if format, file, _ := strings.Cut(each, "="); file == "" || !slices.Contains(reviewFormats, format) {
				return fmt.Errorf("--report takes FORMAT=FILE, where FORMAT is one of %s", strings.Join(reviewFormats, ", "))
			}
		}
		return nil
	}
}

// examine reviews a workspace: against the cloud if live, and against the base if there is one.
func (a *app) examine(cmd *cobra.Command, reconciler *reconcile.Reconciler, w *workspace, live bool) (*reconcile.Review, error) {
	ctx := cmd.Context()
	if a.review.base != "" {
		return a.compare(ctx, reconciler, w, live)
	}
	look := reconciler.Check
	if live {
		look = reconciler.Plan
		if err := w.standInForSource(ctx, reconciler.Store); err != nil {
			return nil, err
		}
	}
	results, err := reconciler.Each(ctx, w.Checkout, w.only, func(d *reconcile.Desired) *reconcile.Result { return look(ctx, d) })
	if err != nil {
		return nil, err
	}
	findings := append(reconcile.Findings(results, w.Err, !live), w.IdleWaivers(results)...)
	return reconciler.Survey(w.Checkout, results, findings, live), nil
}

// outcome is the reviews of a command's workspaces as one.
type outcome struct {
	// Review names files as forges do, from the top of the repository.
	*reconcile.Review
	// local names them so that they open from here.
	local *reconcile.Review
}

func (o *outcome) add(w *workspace, review *reconcile.Review) {
	local := report.Relocate(review, w.display)
	if !exists(w.root+"/.git") && w.Revision == "" {
		review = local
	}
	o.Review, o.local = merge(o.Review, review), merge(o.local, local)
}

func merge(all, next *reconcile.Review) *reconcile.Review {
	if all == nil {
		return next
	}
	merged := *all
	merged.Loose = all.Loose || next.Loose
	merged.Stacks, merged.Findings, merged.Fixed = slices.Concat(all.Stacks, next.Stacks), slices.Concat(all.Findings, next.Findings), slices.Concat(all.Fixed, next.Fixed)
	merged.Terms = slices.Concat(all.Terms, slices.DeleteFunc(slices.Clone(next.Terms), func(term reconcile.Term) bool { return slices.Contains(all.Terms, term) }))
	return &merged
}

// conclude writes the output and the reports, and fails if the review has.
func (a *app) conclude(cmd *cobra.Command, o outcome) error {
	if err := a.write(o, a.format, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
		return err
	}
	for _, each := range a.review.reports {
		format, file, _ := strings.Cut(each, "=")
		var text bytes.Buffer
		if err := a.write(o, format, &text, &text); err != nil {
			return err
		}
		if err := os.WriteFile(file, text.Bytes(), 0o666); err != nil {
			return err
		}
	}
	if err := a.review.comment.post(cmd, o.Review); err != nil {
		return err
	}
	if o.Failed() {
		return exitFailure
	}
	return nil
}

func (a *app) write(o outcome, format string, stdout, stderr io.Writer) error {
	out := a.printer(stdout)
	out.NamesStacks = !o.Loose
	switch {
	case format == "json":
		return out.ReviewJSON(o.local)
	case format == "markdown":
		_, err := io.WriteString(stdout, report.Markdown(o.Review, a.review.markdownLimit))
		return err
	case format == "sarif":
		return out.SARIF(o.Review, version())
	case format == "junit":
		return out.JUnit(o.Review)
	case format == "gitlab":
		return out.GitLab(o.Review)
	case format == "github":
		out.GitHub(o.Review)
	case o.Compared:
		out.Comparison(o.local)
	case o.Live:
		if len(o.Stacks) > 0 || !o.Failed() {
			out.Plans(o.Results())
		}
		log := a.printer(stderr)
		log.NamesStacks = len(o.Stacks) > 1
		log.Excerpts(o.local.Findings)
	default:
		out.Excerpts(o.local.Findings)
		out.Verdict(o.Review)
	}
	return nil
}
