package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Connection is the standard input and output of one `sluice worker`, wherever that runs.
type Connection interface {
	io.ReadWriter
	// Stop ends the worker, unblocks Read and Write, and says how it ended. It is called once.
	Stop() error
}

// Start starts a worker. ctx bounds the start, and not the worker's life.
type Start func(ctx context.Context) (Connection, error)

// Options are what the workers of a Pool have in common.
type Options struct {
	// Version is that of this Sluice. A worker of another is refused.
	Version string
	// Memory is each worker's limit in bytes. Zero is DefaultMemory.
	Memory int64
	// Share has one worker do all the units of Pure Ops. It is for workers that have this machine's cores.
	Share bool
}

// Pool is a Runtime of long-lived workers. It starts one for each unit in flight,
// and stops one whose context ends: the only way to stop a template that never finishes.
type Pool struct {
	start   Start
	options Options
	commons commons
	// cores bounds the workers that take over from the shared one.
	cores *semaphore.Weighted

	mu     sync.Mutex
	idle   []*remote
	closed bool
	// failedStarts counts those since the last that succeeded, and startErr is the latest.
	failedStarts int
	startErr     error
}

// NewPool returns a Pool that has no worker yet.
func NewPool(start Start, options Options) *Pool {
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	return &Pool{start: start, options: options, cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))}
}

// lender is a Pool, or a seat in one.
type lender interface {
	pool() *Pool
	// takeIdle returns nil if no worker is free.
	takeIdle() *remote
}

func (p *Pool) pool() *Pool { return p }

// Exchange implements Runtime.
func (p *Pool) Exchange(ctx context.Context, op string, input []byte, files Files) ([]byte, error) {
	return exchangeAlone(ctx, p, op, input, files)
}

func exchangeAlone(ctx context.Context, from lender, op string, input []byte, files Files) ([]byte, error) {
	answer, err := alone(ctx, from, NewUnit(ctx, op, input, files, from.pool().options.Memory))
	if err != nil {
		return nil, err
	}
	return answer.Result()
}

// alone gives a unit a worker to itself. If that dies, the unit is done once more, by a new one.
func alone(ctx context.Context, from lender, unit Unit) (Answer, error) {
	if ctx.Err() != nil {
		return Answer{}, context.Cause(ctx)
	}
	p, w := from.pool(), from.takeIdle()
	for isSecondTry := false; ; isSecondTry, w = true, nil {
		isNew := w == nil
		if isNew {
			var err error
			if w, err = p.launch(ctx); err != nil && !isSecondTry && ctx.Err() == nil {
				// It may have been killed as it started.
				w, err = p.launch(ctx)
			}
			if err != nil {
				return Answer{}, err
			}
		}
		answer, err := p.try(ctx, w, unit)
		switch {
		case ctx.Err() != nil:
			return Answer{}, context.Cause(ctx)
		case err != nil && isSecondTry:
			return Answer{}, finding.Errorf("worker-died", "the worker died, and so did its replacement: %v", err).
				Fix("Look for endless recursion or a huge value in what it ran, or raise memory in the task's container block.")
		case err != nil:
		case answer.RanOutOfMemory() && !isNew:
			// What earlier units left behind may have filled it.
		default:
			return answer, nil
		}
	}
}

// try fails only if the worker has gone, and then says how.
func (p *Pool) try(ctx context.Context, w *remote, unit Unit) (Answer, error) {
	spare := context.AfterFunc(ctx, func() { _ = w.stop() })
	answer, err := w.exchange(unit)
	if stopped := !spare(); err != nil {
		return answer, err
	} else if stopped || answer.Overran != "" {
		_ = w.stop()
	} else {
		p.release(w)
	}
	return answer, nil
}

// launch gives up for good after a few failures in a row, or each Application would wait for its own.
func (p *Pool) launch(ctx context.Context) (*remote, error) {
	const mostFailures = 4
	p.mu.Lock()
	failures, last := p.failedStarts, p.startErr
	p.mu.Unlock()
	if failures >= mostFailures {
		return nil, last
	}
	w, err := p.greet(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failedStarts, p.startErr = p.failedStarts+1, startError{err}
		return nil, p.startErr
	}
	p.failedStarts = 0
	go w.listen()
	return w, nil
}

// startError is a finding: its cause's, or else one that doesn't blame the work.
type startError struct{ cause error }

func (e startError) Error() string { return "starting a worker: " + e.cause.Error() }

func (e startError) Unwrap() []error {
	return []error{e.cause, finding.Errorf("worker-start", "%s", e.Error()).Fix("Check the runtime, SLUICE_IMAGE and the task's container block.")}
}

func (p *Pool) greet(ctx context.Context) (*remote, error) {
	connection, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	w := connect(connection)
	spare := context.AfterFunc(ctx, func() { _ = w.stop() })
	err = readGreeting(w.decoder, p.options.Version)
	if spare() && err == nil {
		return w, nil
	}
	ending := w.stop()
	if _, isOther := errors.AsType[otherVersion](err); isOther {
		return nil, err
	}
	return nil, cmp.Or(ending, err, ctx.Err())
}

// Close stops the idle workers, and each of the others when its unit ends.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	var stopping sync.WaitGroup
	stopping.Go(p.commons.close)
	for _, w := range idle {
		stopping.Go(func() { _ = w.stop() })
	}
	stopping.Wait()
}

func (p *Pool) release(w *remote) {
	p.mu.Lock()
	closed := p.closed
	if !closed {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	if closed {
		_ = w.stop()
	}
}

func (p *Pool) takeIdle() *remote {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	w := p.idle[last]
	p.idle = p.idle[:last]
	return w
}
