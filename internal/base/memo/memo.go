// Package memo does a piece of work once, however many goroutines ask for it.
package memo

import "sync"

// Map remembers one result for each key. The zero Map forgets nothing.
type Map[K comparable, V any] struct {
	// Budget, when positive, bounds the summed cost of what is remembered to
	// about twice its value. What was not asked for lately goes first.
	Budget int

	mu            sync.Mutex
	recent, older map[K]*entry[V]
	spent         int
}

type entry[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Get returns what compute gave for key, and calls it only the first time.
// Errors are remembered too.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	return m.GetSized(key, 1, compute)
}

// GetSized is Get for a result that counts as cost against the Budget.
func (m *Map[K, V]) GetSized(key K, cost int, compute func() (V, error)) (V, error) {
	e := m.entry(key, cost)
	e.once.Do(func() {
		// Stands if compute panics, so that no later caller takes the zero value for a result.
		e.err = errAbandoned{}
		e.value, e.err = compute()
	})
	return e.value, e.err
}

// Forget drops key, so that the next Get computes it again.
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
	if m.recent == nil || m.Budget > 0 && m.spent+cost > m.Budget {
		m.older, m.recent, m.spent = m.recent, map[K]*entry[V]{}, 0
	}
	m.recent[key] = e
	m.spent += cost
	return e
}

type errAbandoned struct{}

func (errAbandoned) Error() string { return "the same work crashed earlier in this run" }
