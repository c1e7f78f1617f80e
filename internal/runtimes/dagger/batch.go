package dagger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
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
	// lanes is how many batches run at once. Units gather while they wait for one.
	lanes = 4
	// gathering lets the units that a finished batch has released join the next.
	gathering = 10 * time.Millisecond
	// mostUnits leaves work for the other lanes.
	mostUnits = 32

	batchFile  = "/.sluice/batch"
	resultFile = "/.sluice/result"
)

// batcher is the workers of one shape. A command costs too much to start for each unit, so those in flight share one.
type batcher struct {
	runtime   *Runtime
	shape     runtimes.Container
	container chain
	digest    string
	warned    sync.Once

	mu      sync.Mutex
	waiting []*ticket
}

// ticket is a unit in the queue.
type ticket struct {
	ctx  context.Context
	unit worker.Unit
	done chan outcome
}

// outcome is what a batch made of one unit. With nothing set, the worker ended before its turn.
type outcome struct {
	answer *worker.Answer
	// death is how the worker ended, if this unit may be why.
	death error
	// failure is the engine's.
	failure error
}

// Image implements runtimes.Workers.
func (b *batcher) Image() string { return b.digest }

// Exchange implements worker.Runtime.
func (b *batcher) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	// A unit with a timeout has no limit on CPU time, so it could use up the time of a whole batch.
	if _, isTimed := ctx.Deadline(); !isTimed {
		o := b.share(ctx, worker.NewUnit(ctx, op, input, files, b.shape.Memory))
		if o.failure != nil {
			return nil, o.failure
		} else if o.answer != nil {
			return o.answer.Result()
		}
	}
	alone, release, err := b.Reserve(ctx)
	defer release()
	if err != nil {
		return nil, err
	}
	return alone.Exchange(ctx, op, input, files)
}

// share queues a unit until it has had its turn in a batch.
func (b *batcher) share(ctx context.Context, unit worker.Unit) (o outcome) {
	for o == (outcome{}) {
		t := &ticket{ctx, unit, make(chan outcome, 1)}
		b.mu.Lock()
		if b.waiting = append(b.waiting, t); len(b.waiting) == 1 {
			go b.dispatch()
		}
		b.mu.Unlock()
		select {
		case o = <-t.done:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return outcome{failure: context.Cause(ctx)}
		}
	}
	return o
}

// dispatch runs the next batch. One is pending whenever the queue isn't empty.
func (b *batcher) dispatch() {
	b.runtime.lanes <- struct{}{}
	defer func() { <-b.runtime.lanes }()
	time.Sleep(gathering)
	b.mu.Lock()
	size := min(len(b.waiting), mostUnits)
	tickets := slices.Clone(b.waiting[:size])
	if b.waiting = slices.Delete(b.waiting, 0, size); len(b.waiting) > 0 {
		go b.dispatch()
	}
	b.mu.Unlock()
	if tickets = slices.DeleteFunc(tickets, func(t *ticket) bool { return t.ctx.Err() != nil }); len(tickets) == 0 {
		return
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	var units []worker.Unit
	for _, t := range tickets {
		units = append(units, t.unit)
		defer context.AfterFunc(t.ctx, func() {
			if gone.Add(1) == int64(len(tickets)) {
				cancel()
			}
		})()
	}
	for i, o := range b.run(ctx, units) {
		tickets[i].done <- o
	}
}

// Reserve implements runtimes.Scarce.
func (b *batcher) Reserve(ctx context.Context) (worker.Runtime, func(), error) {
	select {
	case b.runtime.lanes <- struct{}{}:
		return lane{b}, func() { <-b.runtime.lanes }, nil
	case <-ctx.Done():
		return nil, func() {}, context.Cause(ctx)
	}
}

// lane gives each unit a batch of its own.
type lane struct{ *batcher }

// Exchange does a unit once more if its worker dies.
func (l lane) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	var o outcome
	for range 2 {
		o = l.run(ctx, []worker.Unit{worker.NewUnit(ctx, op, input, files, l.shape.Memory)})[0]
		if err := cmp.Or(context.Cause(ctx), o.failure); err != nil {
			return nil, err
		} else if o.answer != nil {
			return o.answer.Result()
		}
	}
	return nil, finding.Errorf("worker-died", "the worker died, and so did its replacement: %v", o.death).
		Fix("Look for endless recursion or a huge value in what it ran, or give the engine more memory.")
}

// run has an outcome for each unit. A worker answers in order, so the first that lacks an answer is the one that ended it.
func (b *batcher) run(ctx context.Context, units []worker.Unit) []outcome {
	b.warned.Do(b.warn)
	t, err := b.execute(ctx, units)
	if refusal, ok := errors.AsType[*engineError](err); ok && refusal.isExec() {
		// The whole container was killed, by any of them.
		return slices.Repeat([]outcome{{death: err}}, len(units))
	}
	var answers []worker.Answer
	if err == nil {
		if answers, err = worker.ReadBatch(bytes.NewReader(t.Stdout), b.runtime.Version); len(t.Stdout) == 0 {
			return slices.Repeat([]outcome{{death: errors.New(t.Ending)}}, len(units))
		}
	}
	if err != nil {
		failure := finding.Errorf("dagger-engine", "the engine could not run a worker: %v", err).
			Fix("Check the engine and its logs. Setting retry on the task rides out short faults.").OfRuntime()
		return slices.Repeat([]outcome{{failure: failure}}, len(units))
	}
	outcomes := make([]outcome, len(units))
	for i := range outcomes {
		switch {
		case i == len(answers):
			outcomes[i].death = errors.New(cmp.Or(t.Ending, "it gave no answer"))
		case i > 0 && answers[i].RanOutOfMemory():
			// What the others left behind may have filled it.
			outcomes[i].death = answers[i].Overran
		default:
			if outcomes[i].answer = &answers[i]; answers[i].Overran == "" {
				continue
			}
		}
		break
	}
	return outcomes
}

// execute has the engine run one worker.
func (b *batcher) execute(ctx context.Context, units []worker.Unit) (t transcript, err error) {
	r := b.runtime
	name := filepath.Join(r.scratch, rand.Text())
	in, out := name+".batch", name+".result"
	defer func() { _, _ = os.Remove(in), os.Remove(out) }()
	var batch bytes.Buffer
	if err := worker.WriteBatch(&batch, units); err != nil {
		return t, err
	}
	if err := writeSealed(in, r.seal, batch.Bytes()); err != nil {
		return t, err
	}
	id, err := r.upload(ctx, "file", in)
	if err != nil {
		return t, err
	}
	if _, err := r.session.get(ctx, b.container.
		then("withMountedFile", arg("path", batchFile), arg("source", id), arg("owner", nobody)).
		then("withExec", arg("args", []string{program, "batch", batchFile, resultFile})).
		then("file", arg("path", resultFile)).then("export", arg("path", out))); err != nil {
		return t, err
	}
	result, err := readSealed(out, r.seal)
	if err != nil {
		return t, err
	}
	err = gob.NewDecoder(bytes.NewReader(result)).Decode(&t)
	return t, err
}
