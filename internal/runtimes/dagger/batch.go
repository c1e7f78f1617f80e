package dagger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	// maxBatches is how many batches run at once. Units queue up while all of them are running.
	maxBatches = 4
	// batchDelay is a short wait, so that units unblocked by the previous batch can join the next one.
	batchDelay = 10 * time.Millisecond
	// maxBatchSize limits a batch, so that work is spread over the parallel batches.
	maxBatchSize = 32

	batchFile  = "/.sluice/batch"
	resultFile = "/.sluice/result"
)

// batcher implements runtimes.Workers for one Container. Starting a command is slow, so concurrent units share one command.
type batcher struct {
	runtime   *Runtime
	spec      runtimes.Container
	container query
	digest    string
	// env is the environment that the image and the container block set.
	env []string
	// hasWritableMount is true if a unit could change the files that the next unit of its batch reads.
	hasWritableMount bool
	warned           sync.Once

	mu      sync.Mutex
	waiting []*queuedUnit
}

// queuedUnit is a unit that is waiting for a batch.
type queuedUnit struct {
	ctx  context.Context
	unit worker.Unit
	done chan outcome
}

// outcome is the result of one unit in a batch. It is zero if the worker exited before it reached the unit.
type outcome struct {
	response *worker.Response
	// crash says how the worker exited, if this unit may have caused it.
	crash error
	// engineErr is set if the engine itself failed.
	engineErr error
}

// Image implements runtimes.Workers.
func (b *batcher) Image() string { return b.digest }

// Exchange implements worker.Executor.
func (b *batcher) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	// A unit with a timeout has no CPU limit and could hold up a whole batch, so it runs alone.
	// Each command starts with the mounts as they were sent, so a unit that could change one runs alone too.
	if _, hasDeadline := ctx.Deadline(); !hasDeadline && !b.hasWritableMount {
		o := b.runInBatch(ctx, worker.NewUnit(ctx, op, input, files, b.spec.Memory))
		if o.engineErr != nil {
			return nil, o.engineErr
		} else if o.response != nil {
			return o.response.Result()
		}
	}
	alone, release, err := b.Reserve(ctx)
	defer release()
	if err != nil {
		return nil, err
	}
	return alone.Exchange(ctx, op, input, files)
}

// runInBatch queues a unit, and queues it again until a batch has reached it.
func (b *batcher) runInBatch(ctx context.Context, unit worker.Unit) (o outcome) {
	for o == (outcome{}) {
		q := &queuedUnit{ctx, unit, make(chan outcome, 1)}
		b.mu.Lock()
		if b.waiting = append(b.waiting, q); len(b.waiting) == 1 {
			go b.dispatch()
		}
		b.mu.Unlock()
		select {
		case o = <-q.done:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return outcome{engineErr: context.Cause(ctx)}
		}
	}
	return o
}

// dispatch runs the next batch. One call is pending whenever the queue isn't empty.
func (b *batcher) dispatch() {
	b.runtime.batchSlots <- struct{}{}
	defer func() { <-b.runtime.batchSlots }()
	time.Sleep(batchDelay)
	b.mu.Lock()
	size := min(len(b.waiting), maxBatchSize)
	queued := slices.Clone(b.waiting[:size])
	if b.waiting = slices.Delete(b.waiting, 0, size); len(b.waiting) > 0 {
		go b.dispatch()
	}
	b.mu.Unlock()
	if queued = slices.DeleteFunc(queued, func(q *queuedUnit) bool { return q.ctx.Err() != nil }); len(queued) == 0 {
		return
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var canceled atomic.Int64
	var units []worker.Unit
	for _, q := range queued {
		units = append(units, q.unit)
		defer context.AfterFunc(q.ctx, func() {
			if canceled.Add(1) == int64(len(queued)) {
				cancel()
			}
		})()
	}
	for i, o := range b.run(ctx, units) {
		queued[i].done <- o
	}
}

// Reserve implements runtimes.SlowToStart.
func (b *batcher) Reserve(ctx context.Context) (worker.Executor, func(), error) {
	select {
	case b.runtime.batchSlots <- struct{}{}:
		return singleUnitRunner{b}, func() { <-b.runtime.batchSlots }, nil
	case <-ctx.Done():
		return nil, func() {}, context.Cause(ctx)
	}
}

// singleUnitRunner runs each unit in a batch of its own.
type singleUnitRunner struct{ *batcher }

// Exchange implements worker.Executor. It retries once if the worker dies.
func (s singleUnitRunner) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	var o outcome
	for range 2 {
		o = s.run(ctx, []worker.Unit{worker.NewUnit(ctx, op, input, files, s.spec.Memory)})[0]
		if err := cmp.Or(context.Cause(ctx), o.engineErr); err != nil {
			return nil, err
		} else if o.response != nil {
			return o.response.Result()
		}
	}
	return nil, finding.Errorf("worker-died", "the worker died, and so did its replacement: %v", o.crash).
		Fix("Look for endless recursion or a huge value in the template or rule, or give the engine more memory.")
}

// run returns an outcome for each unit. A worker responds in order, so the first unit without a response is the one that crashed it.
func (b *batcher) run(ctx context.Context, units []worker.Unit) []outcome {
	b.warned.Do(b.warn)
	output, err := b.execute(ctx, units)
	if rejected, ok := errors.AsType[*engineError](err); ok && rejected.wasKilled() {
		// The whole container was killed, and any of the units may have caused it.
		return slices.Repeat([]outcome{{crash: err}}, len(units))
	}
	var responses []worker.Response
	if err == nil {
		if responses, err = worker.ReadBatch(bytes.NewReader(output.Stdout), b.runtime.Version); len(output.Stdout) == 0 {
			return slices.Repeat([]outcome{{crash: errors.New(output.ExitReason)}}, len(units))
		}
	}
	if err != nil {
		return slices.Repeat([]outcome{{engineErr: engineFailure(err)}}, len(units))
	}
	outcomes := make([]outcome, len(units))
	for i := range outcomes {
		switch {
		case i == len(responses):
			outcomes[i].crash = errors.New(cmp.Or(output.ExitReason, "it gave no answer"))
		case i > 0 && responses[i].RanOutOfMemory():
			// Earlier units in the batch may have used up the memory.
			outcomes[i].crash = responses[i].Exceeded
		default:
			if outcomes[i].response = &responses[i]; responses[i].Exceeded == "" {
				continue
			}
		}
		break
	}
	return outcomes
}

func engineFailure(err error) error {
	return finding.Errorf("dagger-engine", "the engine could not run a worker: %v", err).
		Fix("Check the engine and its logs. Set retry on the task to get past brief failures.").AsRuntimeFailure()
}

// execute runs one worker on the engine.
func (b *batcher) execute(ctx context.Context, units []worker.Unit) (output workerOutput, err error) {
	r := b.runtime
	name := filepath.Join(r.tempDir, rand.Text())
	in, out := name+".batch", name+".result"
	defer func() { _, _ = os.Remove(in), os.Remove(out) }()
	var encoded bytes.Buffer
	if err := worker.WriteBatch(&encoded, units); err != nil {
		return output, err
	}
	if err := writeEncrypted(in, r.aead, workerInput{Env: b.env, Stdin: encoded.Bytes()}); err != nil {
		return output, err
	}
	id, err := r.upload(ctx, "file", in)
	if err != nil {
		return output, err
	}
	if _, err := r.session.get(ctx, b.container.
		then("withMountedFile", arg("path", batchFile), arg("source", id), arg("owner", nobody)).
		then("withExec", arg("args", []string{program, "batch", batchFile, resultFile})).
		then("file", arg("path", resultFile)).then("export", arg("path", out))); err != nil {
		return output, err
	}
	return readEncrypted[workerOutput](out, r.aead)
}
