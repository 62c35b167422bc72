package openstack

import (
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/state"
)

var errKilled = errors.New("the process is dead")

// A process is one run of Damper. All its requests and all its commits pass through here,
// and once it is killed none gets any further.
type process struct {
	network http.RoundTripper
	seed    uint64
	store   *state.Store
	guests  *guests

	mu                  sync.Mutex
	dead                bool
	trouble             trouble
	interrupt           func()
	writes, cloudWrites int // in the latest pass
	asked               map[string]uint64
}

// trouble is what befalls one pass.
type trouble struct {
	// write hears of each write, in their one order. Writes to the cloud are also numbered apart, and others have 0 there.
	write func(number, cloudNumber int) fate
	// request stands in for the network. The dice depend only on the seed, on the call, and on how often it has been made.
	request func(r *http.Request, dice *rand.Rand, next http.RoundTripper) (*http.Response, error)
}

// fate is what becomes of a write.
type fate int

const (
	carriedOut fate = iota
	killedBefore
	killedAfter
	killedInFlight // the cloud gets it when the next process is at work already
	interrupted    // it is carried out, and the pass is told to stop, as by a new commit
	refusedByDisk
)

// delay is how late the cloud carries out a write that it is slow about.
const delay = 10 * time.Second

func (p *process) face(in trouble, interrupt func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trouble, p.interrupt, p.writes, p.cloudWrites = in, interrupt, 0, 0
}

func (p *process) calm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trouble = trouble{}
}

func (p *process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dead = true
}

func (p *process) isDead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dead
}

func (p *process) write(toCloud bool) fate {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return killedBefore
	}
	cloudNumber := 0
	if p.writes++; toCloud {
		p.cloudWrites++
		cloudNumber = p.cloudWrites
	}
	if p.trouble.write == nil {
		return carriedOut
	}
	f := p.trouble.write(p.writes, cloudNumber)
	if p.dead = f == killedBefore || f == killedAfter || f == killedInFlight; p.dead || f == interrupted {
		p.interrupt()
	}
	return f
}

func (p *process) commits() bool {
	f := p.write(false)
	return f != killedBefore && f != refusedByDisk
}

// isLogin picks the calls that must take no time: others wait for them on a mutex, which stops the fake clock.
func isLogin(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/auth/tokens") }

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !isLogin(r)
}

func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	dice, request := p.prepare(r)
	if !isLogin(r) {
		// On the fake clock, this settles the order of calls that are made side by side.
		if err := sleep(r.Context(), time.Duration(1+dice.IntN(5000))*time.Microsecond); err != nil {
			return nil, err
		}
	}
	if isWrite(r) && !p.isDead() {
		switch p.write(true) {
		case killedAfter:
			deliver(r, p.network)
		case killedInFlight:
			time.AfterFunc(delay, func() { deliver(r, p.network) })
		case killedBefore:
		default:
			return request(r, dice, p.network)
		}
	}
	if p.isDead() {
		return nil, errKilled
	}
	return request(r, dice, p.network)
}

var randomPart = regexp.MustCompile(`[0-9a-f-]{32,36}|test-[\w.-]+`)

func (p *process) prepare(r *http.Request) (*rand.Rand, func(*http.Request, *rand.Rand, http.RoundTripper) (*http.Response, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked == nil {
		p.asked = map[string]uint64{}
	}
	call, digest := r.Method+randomPart.ReplaceAllString(r.URL.Path, ""), fnv.New64a()
	digest.Write([]byte(call))
	p.asked[call]++
	dice := rand.New(rand.NewPCG(p.seed<<32+p.asked[call], digest.Sum64()))
	if p.trouble.request != nil {
		return dice, p.trouble.request
	}
	return dice, func(r *http.Request, _ *rand.Rand, next http.RoundTripper) (*http.Response, error) {
		return next.RoundTrip(r)
	}
}

// deliver has the cloud carry out a request whose answer nobody hears.
func deliver(r *http.Request, network http.RoundTripper) {
	if answer, err := network.RoundTrip(r); err == nil {
		answer.Body.Close()
	}
}
