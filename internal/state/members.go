package state

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// duties are what a daemon tells the others of itself.
type duties struct {
	// Terms are the settings that daemons must not differ in, by what people call them.
	Terms map[string]string `json:"terms"`
	// Offers holds, by origin, how fit it is to tend that repository's stacks.
	Offers map[string]Fitness `json:"offers"`
}

// Fitness says how well a daemon can tend the stacks of a repository. The fittest share them.
type Fitness int

// The degrees of fitness.
const (
	Absent  Fitness = iota // it does not follow the repository, or is starting or stopping
	Behind                 // it cannot get the newest revision, and could only repair drift
	Current                // it has the newest revision, or is fetching it
)

type member struct {
	tenure string
	duties
}

// membership is a process's place among those that share a state.
type membership struct {
	joining sync.Mutex
	tenure  atomic.Pointer[tenure]
	stirred chan struct{} // calls for a renewal now

	mu      sync.Mutex
	own     *duties // nil unless the process is a daemon
	members []member
	trouble error
}

// Join makes this process one of the daemons of a shared state. It fails if one that runs has another value for any of the terms.
func (s *Store) Join(ctx context.Context, origins []string, terms map[string]string) error {
	p := s.pg
	if p == nil {
		return nil
	}
	p.mu.Lock()
	p.own = &duties{Terms: terms, Offers: map[string]Fitness{}}
	for _, origin := range origins {
		p.own.Offers[origin] = Absent
	}
	p.mu.Unlock()
	p.listen()
	_, err := p.office(ctx)
	return err
}

// Offer tells the other daemons how fit this one is to tend a repository's stacks.
func (s *Store) Offer(origin string, fitness Fitness) {
	p := s.pg
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own != nil && p.own.Offers[origin] != fitness {
		p.own.Offers[origin] = fitness
		p.stir()
	}
}

// Tends reports whether a repository's stack, or other job, falls to this daemon. It asks no server.
// While daemons come and go, two may think so for a moment: only a lease keeps them apart.
func (s *Store) Tends(origin, job string) bool {
	p := s.pg
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.tenure.Load()
	if current == nil || current.fence.Err() != nil || len(p.members) == 0 {
		return false
	}
	// With rendezvous hashing, a daemon that comes or goes moves only its own share.
	weight := func(m member) uint64 {
		sum := sha256.Sum256([]byte(m.tenure + job))
		return binary.BigEndian.Uint64(sum[:])
	}
	fitness := func(m member) Fitness {
		if m.tenure == current.id { // the others may not have heard yet
			return p.own.Offers[origin]
		}
		return m.Offers[origin]
	}
	chosen := slices.MaxFunc(p.members, func(a, b member) int {
		return cmp.Or(cmp.Compare(fitness(a), fitness(b)), cmp.Compare(weight(a), weight(b)))
	})
	return chosen.tenure == current.id && fitness(chosen) != Absent
}

// Daemons names the daemons that run on a shared state, by host and process.
func (s *Store) Daemons(ctx context.Context) (names []string, err error) {
	if s.pg == nil {
		return nil, nil
	}
	var found []pair[string, string]
	err = s.pg.persist(ctx, func(ctx context.Context) (err error) {
		found, err = pairs[string, string](ctx, s.db, `SELECT id, process FROM tenures WHERE duties IS NOT NULL AND expires > clock_timestamp() ORDER BY process`)
		return err
	})
	for _, each := range found {
		names = append(names, each.second)
	}
	return names, err
}

// Trouble says why the latest renewal of this process's leases failed. It is nil if it did not.
func (s *Store) Trouble() error {
	if s.pg == nil {
		return nil
	}
	s.pg.mu.Lock()
	defer s.pg.mu.Unlock()
	return s.pg.trouble
}

// followed returns the origins that the running daemons of a shared state follow.
func (s *Store) followed(ctx context.Context, tx *sql.Tx) (origins []string, err error) {
	if s.pg == nil {
		return nil, nil
	}
	members, err := listMembers(ctx, tx)
	for _, m := range members {
		origins = slices.AppendSeq(origins, maps.Keys(m.Offers))
	}
	return origins, err
}

func (m *membership) stir() {
	select {
	case m.stirred <- struct{}{}:
	default:
	}
}

func (m *membership) ownDuties() sql.NullString {
	m.mu.Lock()
	defer m.mu.Unlock()
	encoded, _ := json.Marshal(m.own) // it holds only text and numbers
	return sql.NullString{String: string(encoded), Valid: m.own != nil}
}

// agreedDuties is ownDuties, unless they are at odds with those of a daemon that runs.
func (p *postgres) agreedDuties(ctx context.Context, tx *sql.Tx) (sql.NullString, error) {
	others, err := listMembers(ctx, tx)
	encoded := p.ownDuties()
	if err != nil || !encoded.Valid {
		return encoded, err
	}
	for _, other := range others {
		for _, term := range slices.Sorted(maps.Keys(other.Terms)) {
			if own, ok := p.own.Terms[term]; ok && own != other.Terms[term] {
				return encoded, fmt.Errorf("%s is %q here, and %q for a daemon that runs; they would undo each other's work, so stop all daemons to change it",
					term, own, other.Terms[term])
			}
		}
	}
	return encoded, nil
}

func listMembers(ctx context.Context, in querier) ([]member, error) {
	rows, err := pairs[string, []byte](ctx, in, `SELECT id, duties FROM tenures WHERE duties IS NOT NULL AND expires > clock_timestamp() ORDER BY id`)
	members := make([]member, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		members[i].tenure, err = rows[i].first, json.Unmarshal(rows[i].second, &members[i].duties)
	}
	return members, err
}

func (p *postgres) readMembers(ctx context.Context) error {
	members, err := listMembers(ctx, p.pulse)
	if err == nil {
		p.noteMembers(members)
	}
	return err
}

func (p *postgres) noteMembers(members []member) {
	p.mu.Lock()
	same := slices.EqualFunc(members, p.members, func(a, b member) bool { return a.tenure == b.tenure && maps.Equal(a.Offers, b.Offers) })
	p.members = members
	p.mu.Unlock()
	if !same {
		p.news.deliver(DaemonsChanged, "")
	}
}

func (p *postgres) noteTrouble(err error) {
	if err != nil {
		err = oneLine{err}
	}
	p.mu.Lock()
	same := fmt.Sprint(err) == fmt.Sprint(p.trouble)
	p.trouble = err
	p.mu.Unlock()
	if !same {
		p.news.deliver(TroubleChanged, "")
	}
}
