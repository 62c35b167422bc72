package state

import (
	"context"
	"sync"
)

// Topic is a kind of news. News is a hint to look at the state, which alone holds the facts.
type Topic string

// The topics, each with what its subject names. An empty subject stands for all.
const (
	PassWanted    Topic = "pass"   // a stack
	FetchWanted   Topic = "fetch"  // a repository, by its origin
	StatusChanged Topic = "status" // a stack

	DaemonsChanged Topic = "daemons" // none; Tends may answer otherwise now
	TroubleChanged Topic = "trouble" // none; see Trouble
)

type subscriber struct {
	topic Topic
	hear  func(subject string)
}

type subscribers struct{ all sync.Map }

func (s *subscribers) deliver(topic Topic, subject string) {
	for key := range s.all.Range {
		if each := key.(*subscriber); each.topic == topic {
			each.hear(subject)
		}
	}
}

// Subscribe calls hear, which must not block, with the subject of all news on a topic.
// After a time in which news may have been missed, it does so with the empty subject.
func (s *Store) Subscribe(topic Topic, hear func(subject string)) (cancel func()) {
	each := &subscriber{topic, hear}
	if s.news.all.Store(each, nil); s.pg != nil {
		s.pg.listen()
	}
	return func() { s.news.all.Delete(each) }
}

// Notify tells the subscribers of this process and, if the state is shared, those of the daemons.
// Do not call it within a transaction.
func (s *Store) Notify(ctx context.Context, topic Topic, subject string) {
	s.news.deliver(topic, subject)
	if s.pg != nil {
		s.pg.broadcast(ctx, s.db, topic, subject)
	}
}
