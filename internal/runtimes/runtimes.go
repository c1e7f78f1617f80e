// Package runtimes is the one interface to the places where work is done. Each runtime is a package below it.
package runtimes

import (
	"context"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Runtime is where a run's workers live. It is safe for concurrent use.
type Runtime interface {
	// Workers returns the workers of one shape. Equal Containers share them.
	// Each runs `sluice worker`, whatever its image holds. Every task asks, so start none before it has work.
	Workers(ctx context.Context, c Container) (Workers, error)
	// Close ends every worker, and removes what was made for them.
	Close()
}

// Workers do units of work. One that dies is replaced.
type Workers interface {
	worker.Runtime
	// Image identifies the content of their image. It is empty for a process, and for Sluice's own image.
	Image() string
}

// Container is a task's container block.
type Container struct {
	// Image is empty for Sluice's own.
	Image string
	// Memory is in bytes. It and CPUs are zero if the block doesn't set them.
	Memory  int64
	CPUs    float64
	Network bool
	Env     map[string]string
	// Secrets name variables of the host. Their values cross with a unit of work, and never in a command line or a Pod's spec.
	Secrets []string
	Mounts  []Mount
}

// Mount shows a path of the host in a container. A relative Source starts at the repository's root.
type Mount struct {
	Source, Target string
	Writable       bool
}
