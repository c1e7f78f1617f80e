package worker

import (
	"context"
	"sync/atomic"
	"time"
)

// Reserve gets a worker ready for the next unit, so that a slow start doesn't count towards that unit's timeout.
func (p *Pool) Reserve(ctx context.Context) (reserved Executor, release func(), err error) {
	const startTimeout = time.Minute
	w := p.takeIdle()
	if w == nil {
		starting, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		w, _ = p.launch(starting) // The unit will get the same error.
	}
	s := &reservation{from: p}
	s.reserved.Store(w)
	return s, s.release, context.Cause(ctx)
}

// reservation holds one of a Pool's workers for the next unit.
type reservation struct {
	from     *Pool
	reserved atomic.Pointer[client]
}

func (s *reservation) pool() *Pool { return s.from }

func (s *reservation) takeIdle() *client {
	if w := s.reserved.Swap(nil); w != nil {
		return w
	}
	return s.from.takeIdle()
}

func (s *reservation) release() {
	if w := s.reserved.Swap(nil); w != nil {
		s.from.release(w)
	}
}

// Exchange implements Runtime.
func (s *reservation) Exchange(ctx context.Context, op string, input []byte, files Files) ([]byte, error) {
	return exchangeDedicated(ctx, s, op, input, files)
}
