package source

import (
	"maps"
	"sync"
)

// Revision is a branch, tag or commit as it was written. URL has no credentials, and is empty for the checkout.
type Revision struct{ URL, Name string }

// Commits remembers what revisions resolved to in a run. The zero value is empty, and it is safe for concurrent use.
type Commits struct {
	// Forced, if set before the run, decides what those that it has resolve to.
	Forced map[Revision]string

	mu       sync.Mutex
	resolved map[Revision]string
}

// Note records one.
func (c *Commits) Note(revision Revision, commit string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resolved == nil {
		c.resolved = map[Revision]string{}
	}
	c.resolved[revision] = commit
}

// Resolved returns all that were noted.
func (c *Commits) Resolved() map[Revision]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.resolved)
}
