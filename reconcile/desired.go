package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/source"
)

// Desired is one stack as one revision declares it, compiled and ready to plan.
type Desired struct {
	declaration
	program     graph.Program // nil wants the stack gone
	rules       *policy.Engine
	commit      api.Commit // has the author and the subject of Revision, where they are known
	mayBeMapped func(*graph.Node) bool
	inline      value.Value // the parameters as damper.yaml has them
	asked       []string    // the files that compiling looked for

	faults  error // in its source
	blocked error // by another stack
	// awaitsUpstream means that it is planned ahead of changes to the stacks that it depends on.
	awaitsUpstream bool
	// caution says why even harmless changes need approval.
	caution string
	removal bool
	// assumedID, if set, is the ID of the stack while it is not built.
	assumedID string
}

// history is what the state holds as a stack's source.
type history struct {
	declaration // the last good one
	// Fallback is the one before, in case building this one shows that it is not good after all.
	Fallback *declaration `json:"fallback,omitempty"`
	// Rejected is a later one that was not, and is not to be tried again and again.
	Rejected *rejection `json:"rejected,omitempty"`
}

type rejection struct {
	Fingerprint string          `json:"fingerprint"`
	Condition   state.Condition `json:"condition"`
	Problems    []string        `json:"problems"`
}

// declaration is stored as a stack's last good source, so it holds all that compiling takes.
type declaration struct {
	Name     string   `json:"name"`
	Origin   string   `json:"origin"`
	Revision string   `json:"revision"`
	Pos      diag.Pos `json:"pos"`
	Inputs   inputs   `json:"inputs"`

	DependsOn        []string          `json:"depends_on"`
	Mode             source.Mode       `json:"mode"`
	AllowDestructive bool              `json:"allow_destructive"`
	IgnoreDrift      []string          `json:"ignore_drift"`
	Moved            map[string]string `json:"moved"`

	PolicyDir string       `json:"policy_dir"`
	Rules     source.Files `json:"rules"`
	Waivers   []waiver     `json:"waivers"`
	// Mandate is the digest of the operator's rules, so that what they rejected is tried again once they change.
	Mandate string `json:"mandate,omitempty"`
}

// inputs decide what is built.
type inputs struct {
	Cloud        string                  `json:"cloud"`
	Region       string                  `json:"region,omitempty"`
	Template     string                  `json:"template"`
	Environments []string                `json:"environments"`
	Parameters   value.Stored            `json:"parameters"`
	Files        source.Files            `json:"files"`
	URLs         source.Files            `json:"urls"`
	Secrets      map[string]value.Stored `json:"secrets,omitempty"`
}

type waiver struct {
	Rule     string    `json:"rule"`
	Stack    string    `json:"stack"`
	Resource string    `json:"resource"`
	Reason   string    `json:"reason"`
	Expires  time.Time `json:"expires"`
	Pos      diag.Pos  `json:"pos"`
}

// digest changes with what is built.
func (d *declaration) digest() string { return hash(d.Inputs) }

// fingerprint also changes with the rules and the settings.
func (d declaration) fingerprint() string {
	d.Revision = ""
	return hash(d)
}

// hash is empty for data with an unknown part.
func hash(data any) string {
	encoded, err := json.Marshal(data)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// lastGood returns the latest source of a stack that passed its checks, or nil.
func (r *Reconciler) lastGood(ctx context.Context, refused *Desired) (*Desired, error) {
	good := &Desired{}
	err := r.Store.Source(ctx, refused.Name, &good.declaration)
	if err != nil || good.Name == "" {
		return nil, err
	}
	if refused.Mode == source.Observe || refused.Mode == source.Manual && good.Mode == source.Sync {
		good.Mode = refused.Mode // asking Damper to hold still works even from a commit with faults
	}
	stored := func(url string) ([]byte, error) {
		if content, ok := good.Inputs.URLs[url]; ok {
			return content, nil
		}
		return nil, fs.ErrNotExist
	}
	if err = good.compile(good.Inputs.Files.FS(), false, suppliers{stored, r.secret, r.Decrypt}); err == nil {
		good.rules, err = policy.Load(ctx, good.Rules.FS(), good.PolicyDir)
	}
	if err != nil {
		return nil, fmt.Errorf("the last good revision no longer compiles: %s", err) //nolint:errorlint // its positions are not in this revision
	}
	return good, nil
}

// whereabouts returns the inputs that removing a recorded stack takes.
func (r *Reconciler) whereabouts(stack *state.Stack) inputs {
	return inputs{Cloud: cmp.Or(stack.Cloud, r.Cloud), Region: stack.Region}
}

// Removal returns the wish to destroy a stack, from its record alone.
func (r *Reconciler) Removal(ctx context.Context, name string) (*Desired, error) {
	stack, err := r.Store.Stack(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Desired{
		declaration: declaration{Name: name, Origin: stack.Origin, Mode: source.Sync, Inputs: r.whereabouts(stack)},
		removal:     true,
	}, nil
}
