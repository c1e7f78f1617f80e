package branch

import (
	"bytes"
	"context"
	"fmt"
	"unique"
)

// Reader reads the content of files by blob id. Equal content has an equal id.
type Reader interface {
	// Get may not find a blob that was stored after the last Flush.
	Get(id string) ([]byte, error)
}

// Store keeps the content of files.
type Store interface {
	Reader
	// PutWithHint stores content. hint is optional, and helps compression: files with the same hint often share objects.
	PutWithHint(ctx context.Context, hint string, content []byte) (id string, err error)
	Flush() error
}

// Blobs is a read-only view of a Store.
type Blobs interface {
	Reader
	// ID returns the id that the Store would return for content.
	ID(content []byte) string
}

// PendingBlobs holds in memory the files that a plan makes, until Store writes them. It reads other blobs from its base.
// It is also the Store of a run that must write nothing.
type PendingBlobs struct {
	base  Blobs
	byID  map[string]pendingBlob
	order []string
}

type pendingBlob struct {
	hint string
	// documents are interned, because the same large object is often in the files of every cluster.
	documents []unique.Handle[string]
}

// NewPendingBlobs returns an empty PendingBlobs.
func NewPendingBlobs(base Blobs) *PendingBlobs {
	return &PendingBlobs{base: base, byID: map[string]pendingBlob{}}
}

// Add copies content and returns its id. hint is for Store.PutWithHint, and may be empty.
func (p *PendingBlobs) Add(hint string, content []byte) string {
	id := p.base.ID(content)
	if _, exists := p.byID[id]; !exists {
		added := pendingBlob{hint: hint}
		for document := range bytes.SplitAfterSeq(content, []byte("\n"+documentMarker)) {
			added.documents = append(added.documents, unique.Make(string(document)))
		}
		p.byID[id], p.order = added, append(p.order, id)
	}
	return id
}

// PutWithHint implements Store.
func (p *PendingBlobs) PutWithHint(_ context.Context, hint string, content []byte) (string, error) {
	return p.Add(hint, content), nil
}

// Flush implements Store.
func (*PendingBlobs) Flush() error { return nil }

// Get implements Reader.
func (p *PendingBlobs) Get(id string) (content []byte, err error) {
	found, exists := p.byID[id]
	if !exists {
		return p.base.Get(id)
	}
	for _, document := range found.documents {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Store writes every blob to store, and flushes it.
func (p *PendingBlobs) Store(ctx context.Context, store Store) error {
	for _, id := range p.order {
		content, _ := p.Get(id) // The blob is in memory, so this can't fail.
		if stored, err := store.PutWithHint(ctx, p.byID[id].hint, content); err != nil {
			return err
		} else if stored != id {
			return fmt.Errorf("a file that was planned as blob %s was stored as blob %s", id, stored)
		}
	}
	return store.Flush()
}
