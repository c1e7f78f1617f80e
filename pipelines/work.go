package pipelines

import (
	"context"
	"runtime"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// slot is the semaphore weight of one of the --jobs slots. Some work weighs less: see run.weight.
const slot = 3

func (r *run) Container() runtimes.Container { return r.node.container }

func (r *run) Image() string {
	if r.workers == nil {
		return ""
	}
	return r.workers.Image()
}

// withNetworkContainer makes git use this task's container. It overrides any container in ctx: an Expander is
// called with the render task's ctx, but must use its own task's container.
func (r *run) withNetworkContainer(ctx context.Context) context.Context {
	return runtimes.WithNetworkContainer(ctx, r.node.networkContainer(r.options.Runtime))
}

func (r *run) Jobs() int { return r.options.Jobs }

func (r *run) Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error {
	const firstDelay, longestDelay = 250 * time.Millisecond, 10 * time.Second
	for number := 0; ; number++ {
		retry, err := task.Retryable(r.attempt(ctx, number, work))
		if !retry || number == r.node.retries {
			return err
		}
		select {
		case <-time.After(min(firstDelay<<number, longestDelay)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// weight is less than a slot if only the CPU limits the work, so that no core is idle while a call is on its way to the worker.
func (r *run) weight(ctx context.Context) int64 {
	pool, isPool := r.workers.(*runtimes.Pool)
	if isPool && pool.LimitsConcurrency() && task.IsPure(ctx) && r.node.timeout == 0 && r.options.Jobs >= runtime.GOMAXPROCS(0) {
		return 1
	}
	return slot
}

func (r *run) attempt(ctx context.Context, number int, work func(context.Context, worker.Attempt) error) error {
	weight := r.weight(ctx)
	if err := r.slots.Acquire(ctx, weight); err != nil {
		return context.Cause(ctx)
	}
	defer r.slots.Release(weight)
	attempt := worker.Attempt{Number: number, Runtime: r.workers}
	if slow, ok := r.workers.(runtimes.SlowToStart); ok && r.node.timeout > 0 && r.node.hasOps {
		reserved, release, err := slow.Reserve(ctx)
		defer release()
		if err != nil {
			return err
		}
		attempt.Runtime = reserved
	}
	if r.node.timeout > 0 {
		timedOut := finding.Errorf("task-timeout", "task.%s timed out after %s", r.node.name, r.node.timeout).
			Fix("Raise the task's timeout, or look for a loop in what it ran.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.node.timeout, timedOut)
		defer cancel()
	}
	err := work(r.withNetworkContainer(ctx), attempt)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
