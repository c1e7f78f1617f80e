package task

import (
	"context"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Definition is the manifest that an Argo CD Application was read or generated from. `sluice explain` follows values through it.
type Definition struct {
	// Name and Namespace are the manifest's.
	Name, Namespace string
	// Parent renders the manifest. Without one it is a Root, or else it is written in File.
	Parent *Parent
	Root   *argoapp.Root
	File   string
	// Generate is set if the manifest is an ApplicationSet. It returns the JSON of each Application that set generates, by name.
	Generate func(ctx context.Context, set []byte, trial Trial) (map[string][]byte, error)
}

// Parent is an Application that renders manifests of others.
type Parent struct {
	App        *application.Application
	Definition *Definition
}

// Trial stands between a repeated render and its inputs, to see what the render reads and to edit that.
type Trial interface {
	// Tree returns tree with the edits. Read must be told which of its files the render used.
	Tree(tree *source.Tree) *source.Tree
	// Read returns a file's content with the edits. tree is nil for a file outside any repository.
	Read(tree *source.Tree, file source.Content) []byte
	// Restore undoes the edits in a path or an address that was made from edited files.
	Restore(text string) string
	// Allow fails for a revision of a repository, a chart or a URL that only the edits name, so that it isn't fetched.
	Allow(address ...string) error
}
