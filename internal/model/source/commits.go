package source

import (
	"maps"
	"sync"
)

// Revision is a branch, tag or commit as the user wrote it. URL has no credentials, and is empty for the local checkout.
type Revision struct{ URL, Name string }

// Commits records the commit that each revision resolved to in a run. The zero value is ready for concurrent use.
type Commits struct {
	// Forced fixes the commits of some revisions, so that a recorded run can be reproduced. Set it before the run starts.
	Forced map[Revision]string

	mu       sync.Mutex
	resolved map[Revision]string
}

// Note records that revision resolved to commit.
func (c *Commits) Note(revision Revision, commit string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resolved == nil {
		c.resolved = map[Revision]string{}
	}
	c.resolved[revision] = commit
}

// Resolved returns a copy of all recorded revisions and their commits.
func (c *Commits) Resolved() map[Revision]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.resolved)
}
