package publish

import (
	"bytes"
	"context"

	"github.com/sluice-run/sluice/internal/branch"
)

// parentStore keeps the manifests of parents in memory. As rendered, they have their children's inline values, which may be secret.
// The plan usually replaces them, so storing them at once would leave those values in the repository as unreferenced blobs.
type parentStore struct {
	branch.Store
	blobID  func(content []byte) string
	waiting map[string][]byte
}

func newParentStore(store branch.Store, blobID func([]byte) string) parentStore {
	return parentStore{store, blobID, map[string][]byte{}}
}

// PutWithHint implements branch.Store. Sluice's own Applications have no hint.
func (s parentStore) PutWithHint(ctx context.Context, hint string, content []byte) (string, error) {
	// The first search is much the faster, because its first letter is rare.
	if hint == "" || !bytes.Contains(content, []byte("Application")) || !bytes.Contains(content, []byte("\nkind: Application")) {
		return s.Store.PutWithHint(ctx, hint, content)
	}
	id := s.blobID(content)
	s.waiting[id] = bytes.Clone(content)
	return id, nil
}

// Get implements branch.Reader.
func (s parentStore) Get(id string) ([]byte, error) {
	if content, isWaiting := s.waiting[id]; isWaiting {
		return content, nil
	}
	return s.Store.Get(id)
}

// storeUsed stores the waiting blobs that a commit will have.
func (s parentStore) storeUsed(ctx context.Context, used ...branch.Files) error {
	for _, files := range used {
		for _, id := range files {
			if content, isWaiting := s.waiting[id]; isWaiting {
				if _, err := s.Store.PutWithHint(ctx, "", content); err != nil {
					return err
				}
				delete(s.waiting, id)
			}
		}
	}
	return s.Flush()
}
