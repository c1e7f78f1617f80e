package runtimes

import (
	"context"
	"slices"
)

// Beside is a Runtime whose containers are on this machine, and so can be a Place.
type Beside interface {
	Runtime
	IsBeside()
}

// Place is where a task that has named an image reaches the outside world from.
// It travels in a context, since the repositories and downloads that it applies to are shared among tasks.
type Place struct {
	Runtime   Runtime
	Container Container
}

type placeKey struct{}

// WithPlace returns a context for work that reaches out from p, or from the host if p is nil.
func WithPlace(ctx context.Context, p *Place) context.Context {
	return context.WithValue(ctx, placeKey{}, p)
}

// PlaceOf is nil for the host.
func PlaceOf(ctx context.Context) *Place {
	p, _ := ctx.Value(placeKey{}).(*Place)
	return p
}

// Workers returns workers of the task's container that have the network too, and more mounts.
func (p *Place) Workers(ctx context.Context, mounts ...Mount) (Workers, error) {
	c := p.Container
	c.Network, c.Mounts = true, slices.Concat(c.Mounts, mounts)
	return p.Runtime.Workers(ctx, c)
}
