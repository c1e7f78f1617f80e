package git

import (
	"context"
	"sync"
)

// ScratchSet has the temporary repositories of one run, one for each remote URL. It is safe for concurrent use.
type ScratchSet struct {
	// Dir is the folder that a relative URL starts from.
	Dir     string
	Offline bool

	mu    sync.Mutex
	repos map[string]*Repo
}

// Get returns the temporary repository whose origin is url.
func (s *ScratchSet) Get(ctx context.Context, url string) (*Repo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if repo := s.repos[url]; repo != nil {
		return repo, nil
	}
	repo, err := Scratch(ctx, AbsoluteURL(s.Dir, url))
	if err != nil {
		return nil, err
	}
	if s.Offline {
		repo.GoOffline()
	}
	if s.repos == nil {
		s.repos = map[string]*Repo{}
	}
	s.repos[url] = repo
	return repo, nil
}

// Close deletes the repositories.
func (s *ScratchSet) Close() {
	for _, repo := range s.repos {
		repo.Close()
	}
}
