// Package local is the default runtime. Its workers are child processes, so it needs no setup.
package local

import (
	"context"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Runtime runs workers as child processes. It ignores every field of a Container except Memory.
type Runtime struct {
	start   worker.Start
	version string
	pools   runtimes.Pools
}

// New returns a Runtime whose workers each run command.
func New(version string, command ...string) *Runtime {
	return &Runtime{start: worker.Command(command...), version: version}
}

// Workers implements runtimes.Runtime.
func (r *Runtime) Workers(_ context.Context, c runtimes.Container) (runtimes.Workers, error) {
	return r.pools.Get(runtimes.Container{Memory: c.Memory}, func() (*runtimes.Pool, error) {
		return &runtimes.Pool{Pool: worker.NewPool(r.start, worker.Options{Version: r.version, Memory: c.Memory, Share: true})}, nil
	})
}

// Warm starts the worker that most tasks will share.
func (r *Runtime) Warm(ctx context.Context) {
	if workers, err := r.Workers(ctx, runtimes.Container{}); err == nil {
		workers.(*runtimes.Pool).Warm()
	}
}

// Close implements runtimes.Runtime.
func (r *Runtime) Close() { r.pools.Close() }
