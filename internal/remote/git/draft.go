package git

import (
	"bytes"
	"context"
	"unique"
)

// Drafts holds files in memory under the ids that the repository would give them, and reads the repository's own too.
// Nothing is written, and a YAML document that many files have is kept once.
type Drafts struct {
	writer *BlobWriter
	files  map[string][]unique.Handle[string]
}

// NewDrafts returns an empty Drafts.
func (r *Repo) NewDrafts(ctx context.Context) (*Drafts, error) {
	writer, err := r.NewBlobWriter(ctx)
	return &Drafts{writer, map[string][]unique.Handle[string]{}}, err
}

// Put keeps content, and returns its id.
func (d *Drafts) Put(_ context.Context, content []byte) (string, error) {
	id := d.writer.id(content)
	if d.files[id] == nil {
		for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
			d.files[id] = append(d.files[id], unique.Make(string(document)))
		}
	}
	return id, nil
}

// PutLike is Put.
func (d *Drafts) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return d.Put(ctx, content)
}

// Get reads a draft, or else a blob.
func (d *Drafts) Get(id string) (content []byte, err error) {
	if d.files[id] == nil {
		return d.writer.Get(id)
	}
	for _, document := range d.files[id] {
		content = append(content, document.Value()...)
	}
	return content, nil
}

// Flush has nothing to wait for.
func (*Drafts) Flush() error { return nil }
