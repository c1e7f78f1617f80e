package task

import "context"

type pureKey struct{}

// Pure marks the context of a Run.Do that spends its time in Pure Ops. More than Jobs of those may be on their way to a worker.
func Pure(ctx context.Context) context.Context { return context.WithValue(ctx, pureKey{}, true) }

// IsPure reports that mark.
func IsPure(ctx context.Context) bool { return ctx.Value(pureKey{}) != nil }
