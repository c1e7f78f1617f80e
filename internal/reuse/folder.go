package reuse

import (
	"bytes"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// stocked heads a render's entry in the cache folder. The small documents follow it.
type stocked struct {
	Render
	// Large has the digests of the documents that have entries of their own, since many Applications share them.
	Large []string `json:"large,omitempty"`
}

const largeDocument = 8 << 10

// Keep puts a render in the cache folder, if this run stocks it.
func (m *Cache) Keep(r *Render, objects []manifest.Object) {
	if !m.Stock || !m.Folder.IsOn() || len(r.Omitted) > 0 {
		return
	}
	head, small := stocked{Render: *r}, []byte("\n")
	head.Findings = redacted(r.Findings)
	for _, object := range objects {
		if len(object.YAML) < largeDocument {
			small = append(append(small, "---\n"...), object.YAML...)
			continue
		}
		head.Large = append(head.Large, object.Digest)
		_, _ = m.stocked.Get(object.Digest, func() (bool, error) {
			m.Folder.Put("document "+object.Digest, object.YAML)
			return true, nil
		})
	}
	if encoded, err := json.Marshal(head); err == nil {
		m.Folder.Put("render "+r.Digest, append(encoded, small...))
	}
}

func (m *Cache) inFolder(digest string) (*Render, func() ([][]byte, error)) {
	entry, ok := m.Folder.Get("render " + digest)
	end := bytes.IndexByte(entry, '\n')
	var head stocked
	if !ok || end < 0 || json.Unmarshal(entry[:end], &head) != nil {
		return nil, nil
	}
	return &head.Render, func() ([][]byte, error) {
		files := [][]byte{entry[end:]}
		for _, digest := range head.Large {
			// One that has been evicted shows as a missing object.
			document, _ := m.Folder.Get("document " + digest)
			files = append(files, document)
		}
		return files, nil
	}
}

// FolderBackend keeps the pages of one checkout in the cache folder.
type FolderBackend struct {
	Folder cache.Folder
	// Owner tells apart those who share the folder.
	Owner string
}

// Page implements Backend.
func (s FolderBackend) Page(name string) []byte {
	if content, ok := s.Folder.Get(Digest("page", s.Owner, name)); ok {
		return content
	}
	return nil
}

// Manifests implements Backend. Nothing is published from here.
func (FolderBackend) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

// Save writes the pages that changed.
func (s FolderBackend) Save(m *Cache) {
	pages, _ := m.Changed() // A cache's failures are misses.
	for name, content := range pages {
		s.Folder.Put(Digest("page", s.Owner, name), content)
	}
}
