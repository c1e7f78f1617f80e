package git

import (
	"bytes"
	"context"
	"unique"
)

// MemoryBlobs keeps files in memory under their git blob ids, and can read the repository's blobs too.
// It writes nothing to disk, and stores a YAML document only once, however many files contain it.
type MemoryBlobs struct {
	writer *BlobWriter
	files  map[string][]unique.Handle[string]
}

// NewMemoryBlobs returns an empty store.
func (r *Repo) NewMemoryBlobs(ctx context.Context) (*MemoryBlobs, error) {
	writer, err := r.NewBlobWriter(ctx)
	return &MemoryBlobs{writer, map[string][]unique.Handle[string]{}}, err
}

// Put stores content and returns its id.
func (d *MemoryBlobs) Put(_ context.Context, content []byte) (string, error) {
	id := d.writer.id(content)
	if d.files[id] == nil {
		for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
			d.files[id] = append(d.files[id], unique.Make(string(document)))
		}
	}
	return id, nil
}

// PutLike is the same as Put.
func (d *MemoryBlobs) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return d.Put(ctx, content)
}

// Get reads a file from memory, or from the repository if it is not in memory.
func (d *MemoryBlobs) Get(id string) (content []byte, err error) {
	if d.files[id] == nil {
		return d.writer.Get(id)
	}
	for _, document := range d.files[id] {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Flush does nothing.
func (*MemoryBlobs) Flush() error { return nil }
