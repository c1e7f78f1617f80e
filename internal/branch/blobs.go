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
	// PutLike stores content. element is an optional hint for compression: files of one element often share objects.
	PutLike(ctx context.Context, element string, content []byte) (id string, err error)
	Flush() error
}

// Blobs is a read-only view of a Store.
type Blobs interface {
	Reader
	// ID returns the id that the Store would return for content.
	ID(content []byte) string
}

// Drafts holds in memory the files that a plan makes, until Store writes them. It reads other blobs from its base.
// It is also the Store of a run that must write nothing.
type Drafts struct {
	base  Blobs
	byID  map[string]draft
	order []string
}

type draft struct {
	element string
	// documents are interned, because the same large object is often in the files of every cluster.
	documents []unique.Handle[string]
}

// NewDrafts returns an empty Drafts.
func NewDrafts(base Blobs) *Drafts { return &Drafts{base: base, byID: map[string]draft{}} }

// Add copies content and returns its id. element is the hint for Store.PutLike, and may be empty.
func (d *Drafts) Add(element string, content []byte) string {
	id := d.base.ID(content)
	if _, exists := d.byID[id]; !exists {
		added := draft{element: element}
		for document := range bytes.SplitAfterSeq(content, []byte("\n"+documentMarker)) {
			added.documents = append(added.documents, unique.Make(string(document)))
		}
		d.byID[id], d.order = added, append(d.order, id)
	}
	return id
}

// PutLike implements Store.
func (d *Drafts) PutLike(_ context.Context, element string, content []byte) (string, error) {
	return d.Add(element, content), nil
}

// Flush implements Store.
func (*Drafts) Flush() error { return nil }

// Get implements Reader.
func (d *Drafts) Get(id string) (content []byte, err error) {
	found, exists := d.byID[id]
	if !exists {
		return d.base.Get(id)
	}
	for _, document := range found.documents {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Store writes every draft to store, and flushes it.
func (d *Drafts) Store(ctx context.Context, store Store) error {
	for _, id := range d.order {
		content, _ := d.Get(id) // A draft is in memory, so this can't fail.
		if stored, err := store.PutLike(ctx, d.byID[id].element, content); err != nil {
			return err
		} else if stored != id {
			return fmt.Errorf("a file that was planned as blob %s was stored as blob %s", id, stored)
		}
	}
	return store.Flush()
}
