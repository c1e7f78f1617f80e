package worker

import (
	"context"
	"sync"
)

// sharedWorker runs many units at once in one worker, so that each chart is loaded and each document is parsed once per run.
// If it dies or exceeds a limit, there is no telling which unit caused it. Those units and all later ones then get dedicated workers.
type sharedWorker struct {
	once   sync.Once
	ready  chan struct{}
	cancel context.CancelFunc
	// worker is nil if it failed to start.
	worker *client
}

// Warm starts the shared worker before there is work for it.
func (p *Pool) Warm() {
	s := &p.shared
	s.once.Do(func() {
		var ctx context.Context
		ctx, s.cancel = context.WithCancel(context.Background())
		s.ready = make(chan struct{})
		go func() {
			defer close(s.ready)
			s.worker, _ = p.launch(ctx) // A dedicated worker will get the same error.
		}()
	})
}

// LimitsConcurrency reports whether the Pool itself limits units of Pure Ops to the machine's cores, however many are submitted.
func (p *Pool) LimitsConcurrency() bool { return p.options.Share }

func (p *Pool) runShared(ctx context.Context, unit Unit) (Response, error) {
	if response, done := p.tryShared(ctx, unit); done {
		return response, nil
	}
	if p.cores.Acquire(ctx, 1) != nil {
		return Response{}, context.Cause(ctx)
	}
	defer p.cores.Release(1)
	return runDedicated(ctx, p, unit)
}

// tryShared runs a unit on the shared worker. It returns false if that worker sent no Response.
func (p *Pool) tryShared(ctx context.Context, unit Unit) (Response, bool) {
	p.Warm()
	s := &p.shared
	if s.ready == nil {
		return Response{}, false
	}
	unit.Concurrent = true
	response, err := RunCancelable(ctx, func() (Response, error) {
		if <-s.ready; s.worker == nil {
			return Response{}, context.Canceled
		}
		select {
		case <-s.worker.exited:
			return Response{}, s.worker.exitErr
		default:
			return s.worker.exchange(unit)
		}
	})
	return response, err == nil
}

func (s *sharedWorker) close() {
	s.once.Do(func() {})
	if s.ready == nil {
		return
	}
	s.cancel()
	if <-s.ready; s.worker != nil {
		_ = s.worker.stop()
	}
}
