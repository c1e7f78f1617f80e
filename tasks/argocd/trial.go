package argocd

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/task"
)

// describe returns the task.Definition of a manifest. The parent is added when its Applications are queued.
func (d *discovery) describe(m argoapp.Manifest, instance string) *task.Definition {
	described := &task.Definition{Name: m.Name, Namespace: m.Namespace, File: m.File}
	if argoapp.IsSet(m.Document) {
		described.Generate = func(ctx context.Context, set []byte, trial task.Trial) (map[string][]byte, error) {
			return d.generateOnTrial(ctx, set, instance, trial)
		}
	}
	return described
}

// generateOnTrial expands a set again, with the trial's edits to the inventory and to the files that generators read.
func (d *discovery) generateOnTrial(ctx context.Context, set []byte, instance string, trial task.Trial) (map[string][]byte, error) {
	options, err := d.setOptions(ctx, instance)
	if err != nil {
		return nil, err
	}
	options.Edits = trial
	options.Tree = func(ctx context.Context, url, revision string) (*source.Tree, error) {
		url, revision = trial.Restore(url), trial.Restore(revision)
		if err := trial.Allow(url, revision); err != nil {
			return nil, err
		}
		return d.deps.Repositories.Tree(ctx, d.source, url, revision)
	}
	if len(options.Inventory) > 0 {
		if options.Inventory, err = d.inventoryOnTrial(instance, trial); err != nil {
			return nil, err
		}
	}
	if d.generatorParameters != "" {
		file := d.readOnTrial(trial, source.Content{Path: d.generatorParameters, Data: d.parametersText})
		if options.Supplied, err = appset.ParseSupplied(file.Path, file.Data); err != nil {
			return nil, err
		}
	}
	result, err := appset.Generate(ctx, set, options)
	generated := map[string][]byte{}
	for _, invalid := range result.Invalid {
		generated[invalid.Name] = invalid.JSON
	}
	for _, valid := range result.Applications {
		generated[valid.Name] = valid.JSON
	}
	return generated, err
}

func (d *discovery) inventoryOnTrial(instance string, trial task.Trial) (inventory.Inventory, error) {
	location, err := d.inventory.Get(task.InstanceValue(instance), d.defaultInventory)
	if err != nil {
		return nil, err
	}
	_, files, _, err := inventory.ReadFiles(d.source.Tree.Reader(), d.deps.Dir, location)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		files[i] = d.readOnTrial(trial, file)
	}
	found, err := inventory.Parse(location, files, nil)
	if _, isIncomplete := errors.AsType[*inventory.IncompleteError](err); isIncomplete {
		// The other clusters' Applications can still be generated.
		err = nil
	}
	return found, err
}

// readOnTrial applies the trial's edits to a file that is in the repository, or else on disk.
func (d *discovery) readOnTrial(trial task.Trial, file source.Content) source.Content {
	tree := d.source.Tree
	if _, err := tree.Reader().Stat(file.Path); err != nil {
		tree = nil
	}
	if relative, err := filepath.Rel(d.deps.Dir, file.Path); err == nil && filepath.IsLocal(relative) {
		file.Path = filepath.ToSlash(relative)
	}
	file.Data = trial.Read(tree, file)
	return file
}
