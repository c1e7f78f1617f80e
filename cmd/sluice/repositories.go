package main

import (
	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/kustomize"
)

// openRepositories applies the flags. It comes before the configuration, whose defaults may ask origin.
func (s *session) openRepositories() error {
	w := s.workspace
	if w.Offline = s.offline; w.Offline && w.Checkout != nil {
		w.Checkout.GoOffline()
	}
	clones, err := repository.ParseClones(s.clones, w.Dir)
	w.Repositories = repository.New(repository.Options{
		Dir: w.Dir, Checkout: w.Checkout, Clones: clones, Cache: w.Cache, Offline: w.Offline, Publishing: w.Publishing,
	})
	return err
}

// configureRepositories adds what the configuration says, which the flags outrank.
func (s *session) configureRepositories(config *hcl.Config) {
	w, root := s.workspace, s.workspace.Dir
	if w.Checkout != nil && w.Checkout.Root != "" {
		root = w.Checkout.Root
	}
	w.Kustomize = kustomize.ParseOptions(config.Var("kustomize_build_options"))
	w.Repositories.OwnURL = config.Var("repo_url")
	w.Repositories.Clones = append(w.Repositories.Clones, repository.DecodeClones(config.Blocks("repository"), root)...)
}
