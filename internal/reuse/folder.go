package reuse

import (
	"bytes"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// objectsHeader is the first line of a render's entry in the cache folder. The small documents follow it.
type objectsHeader struct {
	Render
	// Large has the digests of the large documents. Each has an entry of its own, since many Applications share them.
	Large []string `json:"large,omitempty"`
}

const largeDocument = 8 << 10

// PutObjects keeps a render's objects in the cache folder, if Options.KeepObjects is set and they can be reused as they are.
func (c *Cache) PutObjects(r *Render, objects []manifest.Object) {
	if !c.KeepObjects || !c.Folder.IsOn() || r.Digest == "" || !r.IsComplete() {
		return
	}
	header, small := objectsHeader{Render: *r}, []byte("\n")
	header.Findings = Redacted(r.Findings)
	for _, object := range objects {
		if len(object.YAML) < largeDocument {
			small = append(append(small, "---\n"...), object.YAML...)
			continue
		}
		header.Large = append(header.Large, object.Digest)
		_, _ = c.written.Get(object.Digest, func() (bool, error) {
			c.Folder.Put("document "+object.Digest, object.YAML)
			return true, nil
		})
	}
	if encoded, err := json.Marshal(header); err == nil {
		c.Folder.Put("render "+r.Digest, append(encoded, small...))
	}
}

// getObjects returns what PutObjects kept, or nil.
func (c *Cache) getObjects(digest string) (record *Render, read func() ([][]byte, error)) {
	entry, ok := c.Folder.Get("render " + digest)
	end := bytes.IndexByte(entry, '\n')
	var header objectsHeader
	if !ok || end < 0 || json.Unmarshal(entry[:end], &header) != nil {
		return nil, nil
	}
	return &header.Render, func() ([][]byte, error) {
		files := [][]byte{entry[end:]}
		for _, digest := range header.Large {
			// If the document was evicted, Hit.Load finds an object missing.
			document, _ := c.Folder.Get("document " + digest)
			files = append(files, document)
		}
		return files, nil
	}
}

// FolderBackend keeps pages in the cache folder, for a run that doesn't publish.
type FolderBackend struct {
	Folder cache.Folder
	// Checkout tells apart the checkouts that share the folder.
	Checkout string
}

// Page implements Backend.
func (b FolderBackend) Page(name string) []byte {
	content, _ := b.Folder.Get(Digest("page", b.Checkout, name))
	return content
}

// Manifests implements Backend. The cache folder has no published files.
func (FolderBackend) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

// Save writes the pages that changed.
func (b FolderBackend) Save(c *Cache) {
	pages, _ := c.Changed() // A page that isn't saved is only a miss next time.
	for name, content := range pages {
		b.Folder.Put(Digest("page", b.Checkout, name), content)
	}
}
