package reconcile

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/providers"
)

// A pass is a function of the source, the state, the cloud and the date. If the last one
// had nothing to do, and none of those has changed, the next is excused.

// longestCalm has every stack compiled, planned and judged again now and then, whatever seems to be the case.
const longestCalm = time.Hour

// memory is what a Daemon keeps of a stack's latest pass. Only its sight ever changes.
type memory struct {
	basis
	revision string
	asked    []string // the files that compiling looked for
	files    string   // their sum
	sight    *sight
	calm     *calm // nil unless the next pass may be excused
}

// basis holds digests of a stack's outline.
type basis struct {
	inputs string // what is built
	terms  string // the settings, the rules, and the places that findings name
}

type calm struct {
	result *Result
	until  time.Time
	// fetched means that the template names URLs, which each revision gets anew.
	fetched bool
}

func (j *job) basisOf(ctx context.Context, outline *Desired) basis {
	terms := outline.declaration
	terms.Rules = nil
	var places []diag.Pos
	for _, parameter := range j.stack.Parameters.Entries() {
		places = append(places, parameter.Pos)
	}
	return basis{outline.digest(), hash([]any{terms.fingerprint(), j.checkout.rulebook(ctx, terms.PolicyDir).digest, places})}
}

func (m *memory) buildsTheSame(now basis, checkout *Checkout) bool {
	return m.inputs == now.inputs && (m.revision == checkout.Revision || m.files == checkout.sum(m.asked))
}

func (j *job) remember(desired *Desired, basis basis, result *Result) *memory {
	m := &memory{basis: basis, revision: j.checkout.Revision, asked: desired.asked, files: j.checkout.sum(desired.asked)}
	// A blueprint's secrets are read only as it is compiled.
	if result.epoch != 0 && result.trail.IsWhole() && basis.inputs != "" && len(desired.Inputs.Secrets) == 0 {
		m.calm = &calm{result: result.withoutPlans(), until: time.Now().Add(longestCalm - rand.N(longestCalm/2)), fetched: len(desired.Inputs.URLs) > 0}
		m.calm.result.Took = 0
		for _, waiver := range desired.Waivers {
			if lapse := waiver.Expires.AddDate(0, 0, 1); lapse.After(time.Now().Add(-result.Took)) && lapse.Before(m.calm.until) {
				m.calm.until = lapse
			}
		}
	}
	if acting := cmp.Or(result.Repair, result); acting.traced {
		m.sight = &sight{trail: acting.trail, outdated: len(acting.Made) > 0 || j.options.hurry && m.calm == nil}
	}
	return m
}

// excuse returns the memory to go on with if a pass would find nothing new, and otherwise nil.
// Whatever fails here is left for that pass to report.
func (j *job) excuse(ctx context.Context, outline *Desired, now basis) *memory {
	calm, moved := j.last.calm, j.last.revision != j.checkout.Revision
	if calm == nil || j.last.basis != now || !time.Now().Before(calm.until) || moved && calm.fetched {
		return nil
	}
	if holds, _ := calm.result.trail.Holds(ctx, providers.Freshness{ListedSince: j.options.since}); !holds {
		return nil
	}
	leave := j.lanes.excused.turn(ctx, nil)
	if leave == nil {
		return nil
	}
	defer leave()
	if j.Store.SweepSuspension(ctx, j.name) != nil {
		return nil
	}
	next := *j.last
	if next.sight = (&sight{trail: calm.result.trail}); moved {
		next.revision, next.calm = j.checkout.Revision, j.carryOver(ctx, outline, *calm)
	} else if !j.isAt(ctx, calm.result.epoch) {
		return nil
	}
	if next.calm == nil {
		return nil
	}
	return &next
}

func (j *job) isAt(ctx context.Context, epoch int64) bool {
	now, err := j.Store.Epoch(ctx, j.name)
	return err == nil && now == epoch
}

// carryOver stores that the stack is in sync with a new revision too, as a pass would have.
func (j *job) carryOver(ctx context.Context, outline *Desired, was calm) *calm {
	lease, err := j.Store.Acquire(ctx, j.name, nil)
	if err != nil {
		return nil
	}
	defer lease.Release()
	ctx, unbind := lease.Bind(ctx)
	defer unbind()
	board, err := j.Store.Board(ctx, j.name)
	if err != nil || j.admit(ctx) != nil || !j.isAt(ctx, was.result.epoch) {
		return nil
	}
	if board.Applied == board.Revision {
		board.Applied = outline.Revision
	}
	board.Revision, board.Detail.Commit = outline.Revision, outline.commit
	board.Detail.Commit.ID = outline.Revision
	if lease.Publish(ctx, board.Status, board.Detail) != nil {
		return nil
	}
	was.result = was.result.withoutPlans()
	if was.result.epoch, err = j.Store.Epoch(ctx, j.name); err != nil {
		return nil
	}
	return &was
}
