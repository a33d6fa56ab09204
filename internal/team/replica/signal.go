package replica

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/store"
)

const (
	topicSignals = "signals"
	retryDelay   = 100 * time.Millisecond
)

// Send hands a short message to every process that listens, this one too.
func (s *State) Send(ctx context.Context, body []byte) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		// The lock makes numbers become visible in order.
		if err := tx.Lock(ctx, topicSignals); err != nil {
			return err
		}
		tx.Announce(topicSignals, "")
		_, err := tx.Exec(ctx, queries.Get("send"), body)
		return err
	})
}

// Listen calls hear with each message of the last minute and each later one, once and in order, until the state is closed.
func (s *State) Listen(hear func(body []byte)) {
	news := make(chan struct{}, 1)
	wake := func(string) {
		select {
		case news <- struct{}{}:
		default:
		}
	}
	type signal struct {
		seq  int64
		body []byte
	}
	fields := func(m *signal) []any { return []any{&m.seq, &m.body} }
	s.background.Go(func() {
		var seen int64
		var unsubscribe func()
		for s.open.Err() == nil {
			var signals []signal
			var err error
			if unsubscribe == nil {
				unsubscribe, err = s.db.Subscribe(s.open, topicSignals, wake)
			}
			if err == nil {
				signals, err = store.All(s.open, s.db, queries.Get("signals_since"), fields, seen)
			}
			if err != nil {
				time.AfterFunc(retryDelay, func() { wake("") })
			}
			for _, m := range signals {
				seen = m.seq
				hear(m.body)
			}
			select {
			case <-s.open.Done():
			case <-news:
			}
		}
		if unsubscribe != nil {
			unsubscribe()
		}
	})
}
