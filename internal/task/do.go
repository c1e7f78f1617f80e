package task

import (
	"context"
	"errors"
)

// NoRetry marks an error that another attempt would only repeat. Run.Do returns err at once, without the mark.
func NoRetry(err error) error { return noRetry{err} }

type noRetry struct{ error }

// Retryable removes the mark of NoRetry from err, and reports whether another attempt may help.
func Retryable(err error) (retry bool, unmarked error) {
	if marked, ok := errors.AsType[noRetry](err); ok {
		return false, marked.error
	}
	return err != nil, err
}

type pureKey struct{}

// Pure marks the context of a Run.Do that only calls pure Ops, which use nothing but CPU.
// The scheduler may queue more than --jobs of those, so that a worker never waits for its next call.
func Pure(ctx context.Context) context.Context { return context.WithValue(ctx, pureKey{}, true) }

// IsPure reports whether ctx was marked by Pure.
func IsPure(ctx context.Context) bool { return ctx.Value(pureKey{}) != nil }
