package git

import (
	"bytes"
	"context"
	"unique"
)

// Drafts keeps files in memory under their git blob ids, and can read the repository's blobs too.
// It writes nothing to disk, and stores a YAML document only once, however many files contain it.
type Drafts struct {
	writer *BlobWriter
	files  map[string][]unique.Handle[string]
}

// NewDrafts returns an empty store.
func (r *Repo) NewDrafts(ctx context.Context) (*Drafts, error) {
	writer, err := r.NewBlobWriter(ctx)
	return &Drafts{writer, map[string][]unique.Handle[string]{}}, err
}

// Put stores content and returns its id.
func (d *Drafts) Put(_ context.Context, content []byte) (string, error) {
	id := d.writer.id(content)
	if d.files[id] == nil {
		for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
			d.files[id] = append(d.files[id], unique.Make(string(document)))
		}
	}
	return id, nil
}

// PutLike is the same as Put.
func (d *Drafts) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return d.Put(ctx, content)
}

// Get reads a file from memory, or from the repository if it is not in memory.
func (d *Drafts) Get(id string) (content []byte, err error) {
	if d.files[id] == nil {
		return d.writer.Get(id)
	}
	for _, document := range d.files[id] {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Flush does nothing.
func (*Drafts) Flush() error { return nil }
