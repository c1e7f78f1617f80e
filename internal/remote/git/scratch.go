package git

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/credentials"
)

// ScratchSet has the temporary repositories of one run, one for each remote URL. It is safe for concurrent use.
type ScratchSet struct {
	// Dir is the folder that a relative URL starts from.
	Dir     string
	Offline bool
	// Trust says which repositories on this machine may be read.
	Trust trust.Check

	mu    sync.Mutex
	repos map[string]*Repo
}

// Get returns the temporary repository whose origin is url.
func (s *ScratchSet) Get(ctx context.Context, url string) (*Repo, error) {
	if err := s.Trust.AllowURL(AbsoluteURL(s.Dir, url)); err != nil {
		return nil, err
	}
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

// Scratch creates a temporary bare repository whose origin is url. Close deletes it.
func Scratch(ctx context.Context, url string) (*Repo, error) {
	dir, err := os.MkdirTemp("", "sluice-git-")
	if err != nil {
		return nil, err
	}
	// The URL is passed in the environment, so that its credentials are never on disk.
	r := newRepo(dir, append(withoutRepositoryVars(os.Environ()), configEnv(os.Environ(), "remote."+Origin+".url", url)...))
	r.env, r.scratch = append(r.env, "GIT_DIR="+dir), true
	r.onClose(func() { _ = os.RemoveAll(dir) })
	if _, err := r.Run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// useSHA256 changes the object format of a Scratch repository, which is still empty if its origin has that format.
func (r *Repo) useSHA256(ctx context.Context) error {
	if _, err := r.Run(ctx, "config", "core.repositoryFormatVersion", "1"); err != nil {
		return err
	}
	_, err := r.Run(ctx, "config", "extensions.objectFormat", "sha256")
	return err
}

// Authenticate makes a Scratch repository log in to its origin with c, unless c is nil. It is not safe for concurrent use.
func (r *Repo) Authenticate(c *credentials.Credential) error {
	if c == nil {
		return nil
	}
	if !r.scratch {
		return errors.New("keys are written only into a temporary repository")
	}
	settings, env, err := c.Git(r.dir)
	r.sshEnv = slices.Clone(env)
	r.Setenv(append(env, configEnv(r.env, settings...)...)...)
	return err
}
