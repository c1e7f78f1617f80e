// Package memo caches the results of function calls in memory, so that concurrent callers share one computation.
package memo

import "sync"

// Map caches one result for each key. The zero Map is ready to use and never evicts.
type Map[K comparable, V any] struct {
	// Budget, if positive, limits the total cost of the cached results to about twice its value. The least recently used results are
	// evicted first.
	Budget int

	mu            sync.Mutex
	recent, older map[K]*entry[V]
	recentCost    int
}

type entry[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Get returns the cached result for key, and calls compute only on a miss. Errors are cached too.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	return m.GetSized(key, 1, compute)
}

// GetSized is like Get, but the result counts as cost, not 1, against the Budget.
func (m *Map[K, V]) GetSized(key K, cost int, compute func() (V, error)) (V, error) {
	e := m.entry(key, cost)
	e.once.Do(func() {
		// This error remains if compute panics, so that later callers don't mistake the zero value for a result.
		e.err = errPanicked{}
		e.value, e.err = compute()
	})
	return e.value, e.err
}

// Forget evicts key, so that the next Get computes it again.
func (m *Map[K, V]) Forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.recent, key)
	delete(m.older, key)
}

func (m *Map[K, V]) entry(key K, cost int) *entry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, ok := m.recent[key]; ok {
		return e
	}
	e, ok := m.older[key]
	if !ok {
		e = new(entry[V])
	}
	if m.recent == nil || m.Budget > 0 && m.recentCost+cost > m.Budget {
		m.older, m.recent, m.recentCost = m.recent, map[K]*entry[V]{}, 0
	}
	m.recent[key] = e
	m.recentCost += cost
	return e
}

type errPanicked struct{}

func (errPanicked) Error() string { return "the same work crashed earlier in this run" }
