package worker

import (
	"context"
	"sync"
)

// commons is the one worker that does many units at once, so that each chart is loaded and each document parsed once a run.
// When it dies or overruns nobody can say which unit did it. Then they, and all after them, get a worker each.
type commons struct {
	once   sync.Once
	ready  chan struct{}
	cancel context.CancelFunc
	// worker is nil if it didn't start.
	worker *remote
}

// Warm starts the shared worker before there is work for it.
func (p *Pool) Warm() {
	c := &p.commons
	c.once.Do(func() {
		var ctx context.Context
		ctx, c.cancel = context.WithCancel(context.Background())
		c.ready = make(chan struct{})
		go func() {
			defer close(c.ready)
			c.worker, _ = p.launch(ctx) // A unit's own worker will meet the same error.
		}()
	})
}

// Queues reports whether units of Pure Ops wait their turn for the machine's cores, however many are asked for at once.
func (p *Pool) Queues() bool { return p.options.Share }

func (p *Pool) together(ctx context.Context, unit Unit) (Answer, error) {
	if answer, isSettled := p.share(ctx, unit); isSettled {
		return answer, nil
	}
	if p.cores.Acquire(ctx, 1) != nil {
		return Answer{}, context.Cause(ctx)
	}
	defer p.cores.Release(1)
	return alone(ctx, p, unit)
}

// share reports whether the shared worker settled the unit.
func (p *Pool) share(ctx context.Context, unit Unit) (Answer, bool) {
	p.Warm()
	c := &p.commons
	if c.ready == nil {
		return Answer{}, false
	}
	unit.Concurrent = true
	answer, err := Detached(ctx, func() (Answer, error) {
		if <-c.ready; c.worker == nil {
			return Answer{}, context.Canceled
		}
		select {
		case <-c.worker.gone:
			return Answer{}, c.worker.ending
		default:
			return c.worker.exchange(unit)
		}
	})
	return answer, err == nil
}

func (c *commons) close() {
	c.once.Do(func() {})
	if c.ready == nil {
		return
	}
	c.cancel()
	if <-c.ready; c.worker != nil {
		_ = c.worker.stop()
	}
}
