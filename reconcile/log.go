package reconcile

import "github.com/damperhq/damper/internal/state"

// logOutcome tells how a pass ended, if that is news.
func (d *Daemon) logOutcome(w *worker, ended outcome) {
	result := ended.result
	problems := result.Problems()
	if result.Repair != nil {
		problems = append(problems, result.Repair.Problems()...)
	}
	log := d.Log.With("stack", w.name, "revision", short(ended.checkout.Revision))
	summary := hash([]any{result.Condition, problems, result.violations(), lines(result.Notices), summarize(result.Pending), ended.checkout.Revision})
	if summary == w.logged && len(result.Made) == 0 || ended.excused {
		w.logged = summary
		log.Debug("nothing new", "condition", result.Condition)
		return
	}
	w.logged = summary
	for _, finding := range result.violations() {
		log.Warn("violation", "rule", finding.Rule, "resource", finding.Resource, "message", finding.Message)
	}
	for _, finding := range result.Findings {
		if result.Condition != state.Denied && !finding.Live {
			log.Warn("policy", "severity", finding.Severity, "rule", finding.Rule, "resource", finding.Resource,
				"file", finding.File, "line", finding.Line, "message", finding.Message)
		}
	}
	for _, warning := range lines(result.Warnings) {
		log.Warn("template", "problem", warning)
	}
	for _, notice := range lines(result.Notices) {
		log.Warn("notice", "message", notice)
	}
	switch {
	case result.Condition == state.Blocked && len(problems) == 1: // the other stack has said what is wrong, if anything is
		log.Warn("stack is blocked", "problem", problems[0])
	case len(problems) > 0:
		for _, problem := range problems {
			log.Error("stack is "+string(result.Condition), "problem", problem)
		}
	case result.Condition == state.Applying:
		log.Info("stack is applying", "pending", summarize(result.Pending))
	case result.Condition != state.InSync:
		log.Warn("stack is "+string(result.Condition), "pending", summarize(result.Pending))
	case ended.removal:
		log.Info("stack is removed", "changes", len(result.Made))
	default:
		log.Info("stack is in-sync", "changes", len(result.Made))
	}
}
