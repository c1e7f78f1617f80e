package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Connection is the stdin and stdout of one `sluice worker` process, wherever it runs.
type Connection interface {
	io.ReadWriter
	// Stop ends the worker, unblocks Read and Write, and returns its exit error. It is called once.
	Stop() error
}

// Start starts a worker. ctx limits only the start, not the worker's lifetime.
type Start func(ctx context.Context) (Connection, error)

// Options apply to every worker of a Pool.
type Options struct {
	// Version is this Sluice's version. A worker with another version is rejected.
	Version string
	// Memory is each worker's limit in bytes. Zero means DefaultMemory.
	Memory int64
	// Share is true if one worker runs all the units of Pure Ops. Use it only for workers on this machine.
	Share bool
}

// Pool runs units on long-lived workers, and starts one for each concurrent unit. It kills a worker when
// its unit's context ends, because that is the only way to stop a template that never finishes.
type Pool struct {
	start   Start
	options Options
	shared  sharedWorker
	// cores limits the dedicated workers that take over if the shared worker fails.
	cores *semaphore.Weighted

	mu     sync.Mutex
	idle   []*client
	closed bool
	// failedStarts counts the failures since the last successful start, and startErr is the latest one.
	failedStarts int
	startErr     error
}

// NewPool returns a Pool that has no worker yet.
func NewPool(start Start, options Options) *Pool {
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	return &Pool{start: start, options: options, cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))}
}

// workerSource is a Pool or a reservation in a Pool.
type workerSource interface {
	pool() *Pool
	// takeIdle returns nil if no worker is free.
	takeIdle() *client
}

func (p *Pool) pool() *Pool { return p }

// Exchange implements Executor.
func (p *Pool) Exchange(ctx context.Context, op string, input []byte, files Files) ([]byte, error) {
	return exchangeDedicated(ctx, p, op, input, files)
}

func exchangeDedicated(ctx context.Context, from workerSource, op string, input []byte, files Files) ([]byte, error) {
	response, err := runDedicated(ctx, from, NewUnit(ctx, op, input, files, from.pool().options.Memory))
	if err != nil {
		return nil, err
	}
	return response.Result()
}

// runDedicated runs a unit on a worker of its own. If that worker dies, it retries once on a new one.
func runDedicated(ctx context.Context, from workerSource, unit Unit) (Response, error) {
	if ctx.Err() != nil {
		return Response{}, context.Cause(ctx)
	}
	p, w := from.pool(), from.takeIdle()
	for isSecondTry := false; ; isSecondTry, w = true, nil {
		isNew := w == nil
		if isNew {
			var err error
			if w, err = p.launch(ctx); err != nil && !isSecondTry && ctx.Err() == nil {
				// The worker may have been killed while it started.
				w, err = p.launch(ctx)
			}
			if err != nil {
				return Response{}, err
			}
		}
		response, err := p.runOn(ctx, w, unit)
		switch {
		case ctx.Err() != nil:
			return Response{}, context.Cause(ctx)
		case err != nil && isSecondTry:
			return Response{}, finding.Errorf("worker-died", "the worker died, and so did its replacement: %v", err).
				Fix("Look for endless recursion or a huge value in the template or rule, or raise memory in the task's container block.")
		case err != nil:
		case response.RanOutOfMemory() && !isNew:
			// Earlier units may have used up the memory, so retry on a new worker.
		default:
			return response, nil
		}
	}
}

// runOn runs a unit on w. It fails only if the worker has exited, and the error says why.
func (p *Pool) runOn(ctx context.Context, w *client, unit Unit) (Response, error) {
	stopWatching := context.AfterFunc(ctx, func() { _ = w.stop() })
	response, err := w.exchange(unit)
	if stopped := !stopWatching(); err != nil {
		return response, err
	} else if stopped || response.Exceeded != "" {
		_ = w.stop()
	} else {
		p.release(w)
	}
	return response, nil
}

// launch starts a worker. After a few failures in a row it stops trying, so that each Application doesn't wait for the same failure.
func (p *Pool) launch(ctx context.Context) (*client, error) {
	const maxFailures = 4
	p.mu.Lock()
	failures, last := p.failedStarts, p.startErr
	p.mu.Unlock()
	if failures >= maxFailures {
		return nil, last
	}
	w, err := p.startAndHandshake(ctx)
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

// startError unwraps to its cause's finding if there is one, and otherwise to a finding that blames the runtime.
type startError struct{ cause error }

func (e startError) Error() string { return "starting a worker: " + e.cause.Error() }

func (e startError) Unwrap() []error {
	return []error{e.cause, finding.Errorf("worker-start", "%s", e.Error()).Fix("Check the runtime, SLUICE_IMAGE and the task's container block.")}
}

func (p *Pool) startAndHandshake(ctx context.Context) (*client, error) {
	connection, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	w := connect(connection)
	stopWatching := context.AfterFunc(ctx, func() { _ = w.stop() })
	err = readHandshake(w.decoder, p.options.Version)
	if stopWatching() && err == nil {
		return w, nil
	}
	exitErr := w.stop()
	if _, isMismatch := errors.AsType[versionMismatch](err); isMismatch {
		return nil, err
	}
	return nil, cmp.Or(exitErr, err, ctx.Err())
}

// Close stops the idle workers now, and each busy worker when its unit ends.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	var stopping sync.WaitGroup
	stopping.Go(p.shared.close)
	for _, w := range idle {
		stopping.Go(func() { _ = w.stop() })
	}
	stopping.Wait()
}

func (p *Pool) release(w *client) {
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

func (p *Pool) takeIdle() *client {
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
