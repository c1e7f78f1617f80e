// Package fleet reads a fleet: one file for each cluster, and the layers of values files that those files list. The cascade and declared
// tasks use it to generate each cluster's Applications.
package fleet

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// RuleMissing is the rule for a fleet with no clusters, or no elements.
const RuleMissing = "fleet-missing"

// InCluster is the name of the only cluster of a repository that has no fleet.
const InCluster = "in-cluster"

// Fleet holds the clusters of one run. It is not safe for concurrent use.
type Fleet struct {
	// Selected holds the sorted names of the clusters that match the run's filter.
	Selected []string
	// Warnings reports files in the fleet folders that were ignored.
	Warnings []finding.Finding

	settings *Settings
	runTree  *source.Tree
	// files holds every cluster's fleet file, as of the revision that the run was started on.
	files   map[string]*File
	hubs    []string
	labels  clusterLabels
	pins    map[string]source.Pin
	servers *pulled.Files
}

// Exists reports whether tree has any fleet file. It also returns true if a fleet folder can't be read.
func (l Layout) Exists(tree *source.Tree) bool {
	return slices.ContainsFunc([]string{l.fleet, l.hubs}, func(dir string) bool {
		entries, err := tree.Reader().ReadDir(dir)
		return err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(entries, func(name string) bool { return path.Ext(name) == ".yaml" })
	})
}

// Open reads the fleet files, and resolves the pins of the selected clusters. It waits for a --jobs slot, so never call it inside Run.Do.
// dir is the folder that an inventory outside the repository is read from.
func (s *Settings) Open(ctx context.Context, src *source.Source, dir string, filter application.Filter) (*Fleet, error) {
	f := &Fleet{settings: s, files: map[string]*File{}}
	if err := f.read(src.Tree.Reader()); err != nil {
		return nil, err
	}
	return f, f.prepare(ctx, src, dir, filter)
}

// OpenSingleCluster is like Open, for a repository with no fleet. Its one cluster is not pinned and has no layers.
func (s *Settings) OpenSingleCluster(ctx context.Context, src *source.Source, dir string, filter application.Filter) (*Fleet, error) {
	f := &Fleet{settings: s, files: map[string]*File{InCluster: {Name: InCluster, revision: "HEAD"}}}
	return f, f.prepare(ctx, src, dir, filter)
}

// Names lists all clusters, selected or not.
func (f *Fleet) Names() []string { return slices.Sorted(maps.Keys(f.files)) }

func (f *Fleet) prepare(ctx context.Context, src *source.Source, dir string, filter application.Filter) error {
	f.runTree, f.servers = src.Tree, pulled.In(src.Tree)
	registered, err := inventory.ReadFor(src, dir, f.settings.inventory)
	if err != nil {
		return err
	}
	f.labels = registered.Labels()
	var revisions []string
	for _, name := range f.Names() {
		file := f.files[name]
		if src.RecordPinned(file.revision); !filter.HasCluster(name) {
			continue
		}
		if f.Selected = append(f.Selected, name); len(file.mistakes) == 0 {
			revisions = append(revisions, file.revision)
		}
	}
	f.pins = src.Pins(ctx, revisions)
	return nil
}

func (f *Fleet) read(reader *source.Reader) error {
	l := f.settings.Layout
	if err := errors.Join(f.readFolder(reader, l.hubs, true), f.readFolder(reader, l.fleet, false)); err != nil {
		return err
	}
	if len(f.files) == 0 {
		// An empty fleet is far more likely to be a wrong folder than a request to remove everything.
		return finding.Errorf(RuleMissing, "there are no fleet files: nothing matches %s/*.yaml or %s/*.yaml", l.fleet, l.hubs).
			Fix("Add a file for each cluster, and commit it. For another layout, set fleet_dir in the cascade task. `sluice demo` makes an example.")
	}
	for _, file := range f.files {
		if file.Hub != "" && !file.IsHub && file.Hub != file.Name && !slices.Contains(f.hubs, file.Hub) {
			file.addMistake(finding.Errorf(ruleFleetFile, "there is no hub named %q.%s", file.Hub, suggest.Hint(file.Hub, f.hubs)).
				Fix("Add %s/%s.yaml, or name another hub.", l.hubs, file.Hub), "hub")
		}
	}
	return nil
}

func (f *Fleet) readFolder(reader *source.Reader, dir string, isHub bool) error {
	entries, err := reader.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		file := &File{Name: strings.TrimSuffix(entry, ".yaml"), Path: path.Join(dir, entry), IsHub: isHub}
		if file.Name == entry {
			if extension := strings.ToLower(path.Ext(entry)); extension == ".yml" || extension == ".yaml" {
				f.Warnings = append(f.Warnings, finding.Warningf("fleet-ignored", "the file is not read: a fleet file's name ends in .yaml").
					At(file.Path, 0).Fix("Rename it."))
			}
			continue
		}
		if hub := f.files[file.Name]; hub != nil {
			hub.addMistake(finding.Errorf(ruleFleetFile, "%s declares the same cluster", file.Path).Fix("Remove one of the two files."))
			continue
		}
		file.read(reader)
		f.files[file.Name] = file
		if isHub {
			f.hubs = append(f.hubs, file.Name)
		}
	}
	return err
}

func (f *File) read(reader *source.Reader) {
	if len(validation.IsDNS1123Subdomain(f.Name)) > 0 {
		f.addMistake(finding.Errorf(ruleFleetFile, "%q can't name a cluster, because it becomes part of each Application's name", f.Name).
			Fix("Rename the file with lower-case letters, digits, dashes and dots."))
	}
	content, err := reader.ReadFile(f.Path)
	if err != nil {
		f.addMistake(finding.From(err, source.RuleUnreadable))
		return
	}
	f.ID = content.ID
	f.parse(content.Data)
}
