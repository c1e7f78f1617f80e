package runtimes

import (
	"context"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Scarce is Workers that may take long to come by. That wait is no part of a task's timeout.
type Scarce interface {
	// Reserve waits for a worker, on which the next unit starts at once. Call release even after an error.
	Reserve(ctx context.Context) (reserved worker.Runtime, release func(), err error)
}
