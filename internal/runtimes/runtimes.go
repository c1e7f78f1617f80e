// Package runtimes defines the interface to where workers run: child processes, containers, Pods or a Dagger engine.
// Each runtime is a subpackage.
package runtimes

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Runtime starts and stops a run's workers. It is safe for concurrent use.
type Runtime interface {
	// Workers returns the workers for c. Equal Containers share workers. Each one runs `sluice worker`, whatever its image.
	// Every task calls this method, so an implementation should start no worker until there is work for it.
	Workers(ctx context.Context, c Container) (Workers, error)
	// Close stops every worker and removes the resources that were created for them.
	Close()
}

// Workers run units of work. A worker that dies is replaced.
type Workers interface {
	worker.Executor
	// Image returns the digest of the workers' image. It is empty for child processes and for Sluice's own image.
	Image() string
}

// SlowToStart is implemented by Workers that can be slow to start. The wait doesn't count towards a task's timeout.
type SlowToStart interface {
	// Reserve waits until a worker is ready for the next unit. The caller must call release, even after an error.
	Reserve(ctx context.Context) (reserved worker.Executor, release func(), err error)
}

// Container is a task's container block.
type Container struct {
	// Image is empty for Sluice's own image.
	Image string
	// Memory is in bytes. Memory and CPUs are zero if the block doesn't set them.
	Memory  int64
	CPUs    float64
	Network bool
	Env     map[string]string
	// Secrets names environment variables of the host. Their values are sent with each unit, never in a command line or a Pod spec.
	Secrets []string
	Mounts  []Mount
}

// IsPrivileged reports whether the container gets anything of the host.
func (c Container) IsPrivileged() bool { return c.Network || len(c.Secrets)+len(c.Mounts) > 0 }

// Identity is the same for two Containers that differ at most in their limits.
func (c Container) Identity() string {
	return fmt.Sprintf("%q %t %q %q %#v", c.Image, c.Network, c.Env, c.Secrets, c.Mounts)
}

// Mount makes a host path visible in a container. A relative Source is relative to the repository root.
type Mount struct {
	Source, Target string
	Writable       bool
}

// HostRuntime is a Runtime whose containers run on this machine. Only such a runtime can provide a NetworkContainer.
type HostRuntime interface {
	Runtime
	RunsOnHost()
}

// NetworkContainer is the container in which git commands and downloads run, for a task that names an image.
// It is passed in a context, because tasks share the repositories and downloads that it applies to.
type NetworkContainer struct {
	Runtime   Runtime
	Container Container
}

type networkContainerKey struct{}

// WithNetworkContainer returns a context whose git commands and downloads run in n, or on the host if n is nil.
func WithNetworkContainer(ctx context.Context, n *NetworkContainer) context.Context {
	return context.WithValue(ctx, networkContainerKey{}, n)
}

// NetworkContainerOf returns the container that ctx carries, or nil for the host.
func NetworkContainerOf(ctx context.Context) *NetworkContainer {
	n, _ := ctx.Value(networkContainerKey{}).(*NetworkContainer)
	return n
}

// Workers returns workers for the task's container, with the network turned on and mounts added.
func (n *NetworkContainer) Workers(ctx context.Context, mounts ...Mount) (Workers, error) {
	c := n.Container
	c.Network, c.Mounts = true, slices.Concat(c.Mounts, mounts)
	return n.Runtime.Workers(ctx, c)
}
