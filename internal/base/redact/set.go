package redact

import "sync"

// Set is the secrets that one command has seen so far. It is safe for concurrent use, and a nil Set stays empty.
type Set struct {
	mu     sync.RWMutex
	values []Values
}

// Add makes Hide mask more secrets.
func (s *Set) Add(secrets ...string) {
	if s == nil || len(secrets) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, NewValues(secrets...))
}

// Hide returns text with each secret masked.
func (s *Set) Hide(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, values := range s.values {
		text = values.Hide(text)
	}
	return text
}
