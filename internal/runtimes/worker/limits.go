package worker

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// The default limits, for a task that sets none.
const (
	DefaultMemory = 2 << 30
	DefaultCPU    = 20 * time.Second
)

// Limits are what one Unit may use.
type Limits struct {
	// Memory is in bytes, for the whole worker.
	Memory int64
	// CPU is CPU time, not elapsed time, so that a busy machine causes no failures. Zero means no limit.
	CPU time.Duration
}

// cacheSize is how many bytes of received files, and of sent documents, a worker keeps between Units.
func (l Limits) cacheSize() int64 { return l.Memory / 32 }

// limit names one of the Limits.
type limit string

const (
	memoryLimit limit = "memory"
	cpuLimit    limit = "CPU time"
)

func (l limit) Error() string { return "over the limit on " + string(l) }

func (l Limits) finding(exceeded limit) finding.Finding {
	if exceeded == memoryLimit {
		return finding.Errorf("task-memory", "the work was stopped at its limit of %d MiB of memory", l.Memory>>20).
			Fix("Look for a value that grows without end in the template or rule, or raise memory in the task's container block.")
	}
	return finding.Errorf("task-timeout", "the work was stopped at its limit of %s of CPU time", l.CPU).
		Fix("Look for a loop in the template or rule, or give the task a timeout, which replaces this limit.")
}

// enforce returns a context that is canceled when this process exceeds a limit. The cause is that limit.
func (l Limits) enforce(ctx context.Context, beforeCancel func()) (context.Context, func()) {
	// The garbage collector must work hard before the unit is stopped, and the unit must stop before its container is killed.
	collectAt, stopAt := l.Memory/10*7, l.Memory/10*9
	if debug.SetMemoryLimit(-1) != collectAt {
		debug.SetMemoryLimit(collectAt)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	// Most units finish before the first check.
	const interval = 10 * time.Millisecond
	watch := time.AfterFunc(interval, func() {
		began, beganAt := cpuTime(), time.Now()
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			if memoryInUse() > stopAt {
				beforeCancel()
				cancel(memoryLimit)
			} else if l.CPU > 0 && cpuTime()-began > l.CPU && time.Since(beganAt) > l.CPU/4 {
				// Elapsed time counts too, because a shared worker on many cores would reach the CPU limit almost at once.
				beforeCancel()
				cancel(cpuLimit)
			}
		}
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
