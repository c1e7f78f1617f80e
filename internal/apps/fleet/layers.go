package fleet

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// SectionsKey is the key in a layer under which each declared Application can have its own values.
const SectionsKey = "applications"

// layersOf returns a cluster's values files in order: root, valueFiles, extra, and the cluster's own. All are marked optional, because
// MissingLayers reports the listed files that don't exist.
func (l Layout) layersOf(file *File, extra []string) []application.Layer {
	layers := make([]application.Layer, 0, 3+len(file.valueFiles)+len(extra))
	add := func(name string) { layers = append(layers, application.Layer{Path: name, Optional: true}) }
	add(l.RootValues)
	for _, entry := range file.valueFiles {
		add(path.Join(l.values, entry))
	}
	for _, name := range extra {
		add(path.Clean(name))
	}
	add(path.Join(l.clusterValues, file.Name+".yaml"))
	return layers
}

// Layers returns the fleet's values files for a chart, lowest precedence first.
func (e *Evaluation) Layers() []application.Layer {
	if e.cluster.HasNoFleet() {
		return nil
	}
	extra := e.cluster.settings.extraLayers.Eval(e.Bindings, nil)
	for _, name := range extra {
		if !fs.ValidPath(path.Clean(name)) || name == "" {
			e.Invalid("extra_layers", "%q is not a path inside the repository.", name)
		}
	}
	return e.cluster.settings.layersOf(e.cluster.File, extra)
}

// MissingLayers reports the entries of valueFiles that don't exist at the cluster's revision.
func (f *Fleet) MissingLayers(c *Cluster) (findings []finding.Finding) {
	if f.settings.missingLayers == "ignore" {
		return nil
	}
	reader := c.Tree.Reader()
	for i, entry := range c.valueFiles {
		name := path.Join(c.settings.values, entry)
		if _, err := reader.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		missing := finding.Errorf("layer-missing", "%s does not exist at revision %s", name, c.revision)
		missing.Severity = finding.Severity(f.settings.missingLayers)
		if _, err := f.runTree.Reader().Stat(name); err == nil {
			missing = missing.Fix("Move the pin to a revision that has the file, or remove the entry until you do.")
		} else {
			var known []string
			for _, other := range c.settings.AllLayers(c.Tree) {
				known = append(known, strings.TrimPrefix(other, c.settings.values+"/"))
			}
			missing = missing.Fix("Correct the entry, or commit the file.%s", suggest.Hint(entry, known))
		}
		findings = append(findings, c.at(missing, "valueFiles", strconv.Itoa(i)))
	}
	return findings
}

// AllLayers lists every YAML file in the values folders, whether or not a cluster uses it.
func (l Layout) AllLayers(tree *source.Tree) (names []string) {
	reader := tree.Reader()
	var visit func(dir string)
	visit = func(dir string) {
		entries, _ := reader.ReadDir(dir)
		for _, entry := range entries {
			name := path.Join(dir, entry)
			// Skip links to folders: the target is either listed under its own name or outside the values folders.
			if found, err := reader.Stat(name); err == nil && found.Kind == source.Dir {
				if found.Path == name && name != l.clusterValues {
					visit(name)
				}
			} else if extension := path.Ext(name); extension == ".yaml" || extension == ".yml" {
				names = append(names, name)
			}
		}
	}
	visit(l.values)
	if l.clusterValues != l.values {
		visit(l.clusterValues)
	}
	return names
}

// OrphanedLayers finds the cluster values files that no cluster reads.
func (f *Fleet) OrphanedLayers() (findings []finding.Finding) {
	l := f.settings.Layout
	if l.clusterValues == l.values {
		return nil
	}
	read := map[string]bool{}
	var expected []string
	for name, file := range f.files {
		expected = append(expected, name+".yaml")
		for _, layer := range l.layersOf(file, nil) {
			read[layer.Path] = true
		}
	}
	for _, name := range l.AllLayers(f.runTree) {
		if path.Dir(name) != l.clusterValues || read[name] {
			continue
		}
		hint := suggest.Hint(path.Base(name), expected)
		if path.Base(name) == localCluster+".yaml" {
			hint = " For a hub, use the hub's own name and not local-cluster."
		}
		findings = append(findings, finding.Warningf("layer-orphaned", "no cluster reads this file: its name matches no fleet file").
			At(name, 0).Fix("Name it after its cluster, or delete it.%s", hint))
	}
	return findings
}

// DeclaredUse says how the Applications of application and module blocks use a fleet's layers.
// The check for unknown keys needs it, so that it doesn't take their keys for mistakes.
type DeclaredUse struct {
	// Any is true if there is such an Application.
	Any bool
	// Charts are the folders of the charts that read whole layers. Unlisted is true if other charts may too.
	Charts   []string
	Unlisted bool
}
