package runtimes

import (
	"context"
	"slices"
)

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
