package runtimes

import (
	"context"
	"slices"
)

// HostRuntime is a Runtime whose containers run on this machine. Only such a runtime can provide a Place.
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

// WithNetworkContainer returns a context whose git commands and downloads run in p, or on the host if p is nil.
func WithNetworkContainer(ctx context.Context, p *NetworkContainer) context.Context {
	return context.WithValue(ctx, networkContainerKey{}, p)
}

// NetworkContainerOf returns the container that ctx carries, or nil for the host.
func NetworkContainerOf(ctx context.Context) *NetworkContainer {
	p, _ := ctx.Value(networkContainerKey{}).(*NetworkContainer)
	return p
}

// Workers returns workers for the task's container, with the network turned on and mounts added.
func (p *NetworkContainer) Workers(ctx context.Context, mounts ...Mount) (Workers, error) {
	c := p.Container
	c.Network, c.Mounts = true, slices.Concat(c.Mounts, mounts)
	return p.Runtime.Workers(ctx, c)
}
