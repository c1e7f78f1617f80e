package main

import (
	"path/filepath"

	"github.com/sluice-run/sluice/internal/remote/credentials"
)

// loadedCredentials outlast a session, since a pipe can be read only once and a command may have several.
type loadedCredentials struct {
	path string
	set  *credentials.Set
	err  error
}

// loadCredentials reads the file that the variable names. A relative path starts at the repository's root.
func (s *session) loadCredentials(path string) error {
	w := s.workspace
	if path == "" {
		return nil
	}
	if root := w.Dir; !filepath.IsAbs(path) {
		if w.Checkout != nil && w.Checkout.Root != "" {
			root = w.Checkout.Root
		}
		path = filepath.Join(root, path)
	}
	if s.credentials.path != path {
		s.credentials = loadedCredentials{path: path}
		s.credentials.set, s.credentials.err = credentials.Load(path)
	}
	w.Repositories.Credentials = s.credentials.set
	return s.credentials.err
}
