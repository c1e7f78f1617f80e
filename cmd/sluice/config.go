package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const (
	configFile = "sluice.hcl"
	configDir  = "sluice.d"
)

// configFiles reads what -f names, or else the configuration of the revision that is being run.
func (s *session) configFiles(ctx context.Context) ([]hcl.File, error) {
	w := s.workspace
	if len(s.files) > 0 {
		return readFiles(w.Dir, s.files)
	}
	if s.replay != nil {
		return s.replay.configFiles(w)
	}
	if s.served != nil {
		return configInTree(w.Tree.Reader())
	}
	if w.Checkout == nil {
		return readFiles(w.Dir, configNames(w.Dir))
	}
	files, err := configInTree(w.Tree.Reader())
	if err != nil || s.revision != "" || w.Checkout.Root == "" {
		return files, err
	}
	warn := func(f finding.Finding) { s.ledger.Add(application.ID{}, f) }
	if onDisk := configNames(w.Checkout.Root); len(files) == 0 && len(onDisk) > 0 {
		if w.Push {
			return nil, fmt.Errorf("%s is not committed, and what is pushed must follow from a commit; commit it, or name it with -f", onDisk[0])
		}
		// To run with the stock settings instead would be the greater surprise.
		warn(finding.Warningf("source-uncommitted", "the configuration is not committed, so other clones will run without it").At(onDisk[0], 0).Fix("Commit it."))
		return readFiles(w.Checkout.Root, onDisk)
	}
	if w.Publishing {
		changed, err := w.Checkout.Changes(ctx, configFile, configDir)
		if err != nil {
			return nil, err
		}
		if len(changed) > 0 {
			warn(finding.Warningf("source-uncommitted", "run reads HEAD, so it leaves out the changes to %s", words.Some(changed, 3)).
				Fix(`Commit them, or try them with "sluice check".`))
		}
	}
	return files, nil
}

func configInTree(reader *source.Reader) (files []hcl.File, err error) {
	names := []string{configFile}
	entries, err := reader.ReadDir(configDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if path.Ext(entry) == ".hcl" {
			names = append(names, path.Join(configDir, entry))
		}
	}
	for _, name := range names {
		content, err := reader.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) && name == configFile {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, hcl.File{Name: name, Text: content.Data})
	}
	return files, nil
}

// configNames lists the configuration files in a folder of the disk.
func configNames(root string) []string {
	// Glob fails only on a malformed pattern.
	main, _ := fs.Glob(os.DirFS(root), configFile)
	more, _ := fs.Glob(os.DirFS(root), configDir+"/*.hcl")
	return append(main, more...)
}

func readFiles(dir string, names []string) (files []hcl.File, err error) {
	for _, name := range names {
		text, err := os.ReadFile(from(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, hcl.File{Name: name, Text: text})
	}
	return files, nil
}

// from makes a relative path start at dir.
func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// discoveries find the stock variables that describe a repository, which may be nil.
func discoveries(ctx context.Context, repo *git.Repo) map[string]func() string {
	ask := func(question func(*git.Repo, context.Context) string) func() string {
		return func() string {
			if repo == nil {
				return ""
			}
			return question(repo, ctx)
		}
	}
	return map[string]func() string{"repo_url": ask((*git.Repo).OriginURL), "source_branch": ask((*git.Repo).DefaultBranch)}
}

// root is the folder that the configuration belongs in: the top of the working tree, if there is one.
func (o *options) root(ctx context.Context) (string, error) {
	dir, repo, err := o.openRepository(ctx)
	if err != nil || repo == nil {
		return dir, err
	}
	defer repo.Close()
	return cmp.Or(repo.Root, dir), nil
}
