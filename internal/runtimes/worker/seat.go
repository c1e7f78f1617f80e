package worker

import (
	"context"
	"sync/atomic"
	"time"
)

// Reserve has a worker ready for the next unit, so that a slow start uses up none of that unit's time.
func (p *Pool) Reserve(ctx context.Context) (reserved Runtime, release func(), err error) {
	const patience = time.Minute
	w := p.takeIdle()
	if w == nil {
		starting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		w, _ = p.launch(starting) // The unit will meet the same error.
	}
	s := &seat{from: p}
	s.held.Store(w)
	return s, s.release, context.Cause(ctx)
}

// seat is a Pool of which one worker is kept for the next unit.
type seat struct {
	from *Pool
	held atomic.Pointer[remote]
}

func (s *seat) pool() *Pool { return s.from }

func (s *seat) takeIdle() *remote {
	if w := s.held.Swap(nil); w != nil {
		return w
	}
	return s.from.takeIdle()
}

func (s *seat) release() {
	if w := s.held.Swap(nil); w != nil {
		s.from.release(w)
	}
}

// Exchange implements Runtime.
func (s *seat) Exchange(ctx context.Context, op string, input []byte, files Files) ([]byte, error) {
	return exchangeAlone(ctx, s, op, input, files)
}
