package repository

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// once caches the first success for each key, so that a whole run sees one value. A failure is cached only for its attempt number.
type once[K comparable, V any] struct {
	attempts memo.Map[attemptKey[K], V]

	mu        sync.Mutex
	succeeded map[K]V
}

type attemptKey[K comparable] struct {
	key     K
	attempt int
}

// errInterrupted means that the caller doing the fetch was canceled. Callers that were waiting for it fetch again themselves.
var errInterrupted = errors.New("interrupted")

func (o *once[K, V]) get(ctx context.Context, key K, attempt int, fetch func() (V, error)) (none V, _ error) {
	for ctx.Err() == nil {
		o.mu.Lock()
		value, done := o.succeeded[key]
		o.mu.Unlock()
		if done {
			return value, nil
		}
		value, err := o.attempts.Get(attemptKey[K]{key, attempt}, func() (V, error) {
			value, err := fetch()
			if err != nil && ctx.Err() != nil {
				o.attempts.Forget(attemptKey[K]{key, attempt})
				return none, errInterrupted
			}
			return value, err
		})
		if err == nil {
			o.setIfAbsent(key, value)
		} else if !errors.Is(err, errInterrupted) {
			return none, err
		}
	}
	return none, context.Cause(ctx)
}

func (o *once[K, V]) setIfAbsent(key K, value V) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.succeeded == nil {
		o.succeeded = map[K]V{}
	}
	if _, done := o.succeeded[key]; !done {
		o.succeeded[key] = value
	}
}

func (o *once[K, V]) all() map[K]V {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.succeeded)
}
