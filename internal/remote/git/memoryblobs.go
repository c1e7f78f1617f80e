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
func (m *MemoryBlobs) Put(_ context.Context, content []byte) (string, error) {
	id := BlobID(content, m.writer.isSHA256)
	if m.files[id] == nil {
		for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
			m.files[id] = append(m.files[id], unique.Make(string(document)))
		}
	}
	return id, nil
}

// PutLike is the same as Put.
func (m *MemoryBlobs) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return m.Put(ctx, content)
}

// Get reads a file from memory, or from the repository if it is not in memory.
func (m *MemoryBlobs) Get(id string) (content []byte, err error) {
	if m.files[id] == nil {
		return m.writer.Get(id)
	}
	for _, document := range m.files[id] {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Flush does nothing.
func (*MemoryBlobs) Flush() error { return nil }
