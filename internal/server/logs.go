package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

const (
	// A run shows its last lines: so many, or fewer if all of a stack's runs would have more than mostLines.
	mostLinesOfRun, fewestLinesOfRun, mostLines = 500, 20, 20_000
	longestLine                                 = 2 << 10
)

func (s *Server) logs(_ http.ResponseWriter, c call) (any, error) {
	board, err := s.board(c.Context(), c.PathValue("name"))
	if err != nil {
		return nil, err
	}
	deployments, err := s.deployments(c.Context(), board.Stack)
	if err != nil {
		return nil, err
	}
	scripts, err := s.scripts(c.Context(), board.Stack)
	runs := list(slices.Concat(deployments, scripts))
	slices.SortFunc(runs, func(a, b api.Run) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Resource, b.Resource))
	})
	for i := range runs {
		runs[i] = tail(runs[i], min(max(mostLines/len(runs), fewestLinesOfRun), mostLinesOfRun))
	}
	return api.Logs{Runs: runs}, err
}

func tail(run api.Run, lines int) api.Run {
	omitted := max(len(run.Lines)-lines, 0)
	run.Lines, run.Omitted = list(slices.Clone(run.Lines[omitted:])), run.Omitted+omitted
	for i := range run.Lines {
		run.Lines[i].Text = api.Shorten(run.Lines[i].Text, longestLine)
	}
	return run
}

func (s *Server) deployments(ctx context.Context, stack string) ([]api.Run, error) {
	records, err := s.Store.Records(ctx, stack)
	if err != nil {
		return nil, err
	}
	// A job with no secret of its own may still print one that an earlier job, or the user data, left on the server.
	var known []value.Value
	for _, record := range records {
		known = append(known, record.Properties, record.Attributes, record.Private)
	}
	redactor := value.NewRedactor(known...)
	var runs []api.Run
	for _, record := range records {
		inbox, err := s.Store.Inbox(ctx, record.Mark)
		if err != nil {
			return nil, err
		}
		if inbox != nil && inbox.Job != nil {
			runs = append(runs, tail(deployment(record, inbox, redactor), mostLinesOfRun))
		}
	}
	return runs, nil
}

func deployment(record *state.Record, inbox *state.Inbox, redactor *value.Redactor) api.Run {
	job := inbox.Job
	run := api.Run{Resource: string(record.Address), Kind: "deployment", Status: "waiting", Note: redactor.Text(job.Failure), Started: job.Started}
	switch {
	case job.Succeeded():
		run.Status = string(state.Succeeded)
	case job.Done:
		run.Status = string(state.GivenUp)
	case job.Fetched:
		run.Status = string(state.Running)
	}
	if !job.Done { // the outputs are those of an earlier job
		return run
	}
	for _, stream := range []string{guest.Stdout, guest.Stderr} {
		if output := value.Value(inbox.Outputs).Get(stream); !output.IsEmpty() {
			for line := range strings.Lines(redactor.Text(output.PythonText().Text())) {
				run.Lines = append(run.Lines, api.Line{Level: strings.TrimPrefix(stream, "deploy_"), Text: strings.TrimRight(line, "\r\n")})
			}
		}
	}
	return run
}

func (s *Server) scripts(ctx context.Context, stack string) ([]api.Run, error) {
	operations, err := s.Store.Operations(ctx, stack)
	if err != nil {
		return nil, err
	}
	var runs []api.Run
	for _, operation := range operations {
		if operation.Stage == state.Armed {
			continue
		}
		run := api.Run{
			Resource: string(operation.Address), Kind: "script", Status: string(operation.Stage), Note: operation.Note,
			Started: operation.Started, Ended: operation.Ended,
		}
		if s.Store.CutOff(operation) {
			run.Status, run.Note = string(state.GivenUp), "the process that ran it has gone"
		}
		lines, err := s.Store.Log(ctx, operation.ID)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			run.Lines = append(run.Lines, api.Line(line))
		}
		runs = append(runs, tail(run, mostLinesOfRun))
	}
	return runs, nil
}
