// Package source reads the files of a repository at one revision. It records which files each render reads, so that the render's cached
// result can be reused until one of those files changes.
package source

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/trust"
)

// Source is the output of a fetch task: a repository, and the revision to render.
type Source struct {
	// Tree is the revision that the run was started on.
	Tree *Tree
	// URL is the repository's address, including any credentials. It is empty for the local checkout.
	URL string
	// Branch is the source branch. A cluster that is pinned to this branch is rendered from Tree.
	Branch string
	// Pins resolves the revisions that clusters are pinned to, all in one call.
	// It waits for a --jobs slot, so calling it inside Run.Do can deadlock.
	Pins func(ctx context.Context, revisions []string) map[string]Pin
	// Inputs has the files outside Tree that tasks have read for this source. See RecordFile.
	Inputs input.Log
	// Trust says which files outside Tree may be read for this source.
	Trust trust.Check

	mu     sync.Mutex
	pinned []string
}

// RecordPinned records revisions that clusters are pinned to, including clusters that this run doesn't select.
func (s *Source) RecordPinned(revisions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned = append(s.pinned, revisions...)
}

// Pinned returns what RecordPinned has recorded so far.
func (s *Source) Pinned() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pinned)
}

// Pin is the result of resolving a pinned revision: either its Tree or an error.
type Pin struct {
	Tree *Tree
	Err  error
}

// Revision is a branch, tag or commit as the user wrote it. URL has no credentials, and is empty for the local checkout.
type Revision struct{ URL, Name string }

// Commits records the commit that each revision resolved to in a run. The zero value is ready for concurrent use.
type Commits struct {
	// Forced fixes the commits of some revisions, so that a recorded run can be reproduced. Set it before the run starts.
	Forced map[Revision]string

	mu       sync.Mutex
	resolved map[Revision]string
}

// Record records that revision resolved to commit.
func (c *Commits) Record(revision Revision, commit string) {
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
