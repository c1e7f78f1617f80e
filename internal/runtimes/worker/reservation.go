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
	r := &reservation{from: p}
	r.reserved.Store(w)
	return r, r.release, context.Cause(ctx)
}

// reservation holds one of a Pool's workers for the next unit.
type reservation struct {
	from     *Pool
	reserved atomic.Pointer[client]
}

func (r *reservation) pool() *Pool { return r.from }

func (r *reservation) takeIdle() *client {
	if w := r.reserved.Swap(nil); w != nil {
		return w
	}
	return r.from.takeIdle()
}

func (r *reservation) release() {
	if w := r.reserved.Swap(nil); w != nil {
		r.from.release(w)
	}
}

// Exchange implements Executor.
func (r *reservation) Exchange(ctx context.Context, op string, input []byte, files Files) ([]byte, error) {
	return exchangeDedicated(ctx, r, op, input, files)
}
