// Package provenance works out, for `sluice explain`, which files an Application reads and where each Helm value was set.
package provenance

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// layerList collects the layers of one chart's values, in the order that Helm merges them.
type layerList struct {
	result task.Result
	chart  render.Inspection
	// definitionTree is the revision that has the file in which the Application is defined.
	definitionTree *source.Tree

	cascade *explain.Cascade
	steps   []explain.Step
}

// Layers returns a chart's merged values with the layers that set them. tree is the revision that the command reads.
// The steps also include the optional files that don't exist, and are returned even if the values can't be merged.
func Layers(renderer *helm.Renderer, tree *source.Tree, result task.Result, chart render.Inspection) (*explain.Cascade, []explain.Step, error) {
	merged, err := renderer.MergedValues(chart.Request, chart.Files)
	if err != nil {
		merged = &helm.Merged{Layers: make([]helm.ValuesSource, len(chart.Request.Layers))}
	}
	l := &layerList{result: result, chart: chart, definitionTree: result.Tree, cascade: &explain.Cascade{Values: merged.Values}}
	if result.Tree.Pin != "" {
		// Fleet files and HCL blocks are read from the command's revision, even for a pinned cluster.
		l.definitionTree = tree
	}
	for _, defaults := range merged.Defaults {
		l.add(locate(chart.Tree, explain.ChartDefaults, defaults.Path), defaults)
	}
	l.addFiles(merged.Layers)
	l.addInline(merged.Inline)
	l.addParameters(merged.Parameters)
	return l.cascade, l.steps, err
}

func (l *layerList) add(at explain.Location, values helm.ValuesSource) {
	l.cascade.Layers, l.steps = append(l.cascade.Layers, explain.Layer{Location: at, ValuesSource: values}), append(l.steps, explain.Step{Location: at})
}

// addFromManifest adds a setting of the Application's manifest, or the replacement for it in an .argocd-source.yaml file.
func (l *layerList) addFromManifest(at explain.Location, values helm.ValuesSource, replacement yamlfile.Node) {
	l.add(at, values)
	l.cascade.Layers[len(l.cascade.Layers)-1].IsInManifest = !replacement.Exists()
}

func (l *layerList) options() *application.Helm {
	return cmp.Or(l.chart.Source.Helm, &application.Helm{})
}

func (l *layerList) addFiles(present []helm.ValuesSource) {
	for _, layer := range l.chart.Layers {
		at := locate(layer.Tree, explain.ValuesFile, cmp.Or(layer.Path, layer.Label))
		if layer.Absent {
			l.steps = append(l.steps, explain.Step{Location: at, Skipped: true})
			continue
		}
		values := present[0]
		switch present = present[1:]; {
		case layer.Label == "":
			l.addDefaults(values.Values)
		// A fleet lists the chart's own values.yaml again as its first layer. Show it only once.
		case len(l.steps) == 0 || l.steps[len(l.steps)-1].Location != locate(layer.Tree, explain.ChartDefaults, layer.Path):
			l.add(at, values)
		}
	}
}

func (l *layerList) addDefaults(merged map[string]any) {
	provenance := l.options().Provenance
	if provenance == nil {
		l.add(locate(l.definitionTree, explain.ApplicationDefaults, l.result.App.File), helm.ValuesSource{Values: merged})
		return
	}
	for _, defaults := range provenance.Defaults {
		if file, _ := defaults.Position(); len(defaults.Values) > 0 {
			l.add(locate(l.definitionTree, explain.ApplicationDefaults, file), helm.ValuesSource{Values: defaults.Values, Line: func(key ...string) int {
				_, line := defaults.Position(key...)
				return line
			}})
		}
	}
}

func (l *layerList) addInline(merged helm.ValuesSource) {
	options := l.options()
	switch p := options.Provenance; {
	case p != nil:
		for _, layer := range p.Layers {
			l.addSection(layer.Path, p.Section)
		}
		if len(p.Injected) > 0 {
			l.add(locate(l.definitionTree, explain.InjectedValues, l.result.App.Cluster.File), helm.ValuesSource{Values: p.Injected})
		}
	case len(merged.Values) == 0:
	case len(options.Layers) > 0:
		l.add(locate(l.definitionTree, explain.InjectedValues, l.result.App.File), merged)
	case len(options.ValuesObject) == 0:
		at, replaced := l.findSetting("values", explain.InlineValues)
		l.addFromManifest(at, merged, replaced)
	default:
		l.addFromManifest(locate(l.definitionTree, explain.InlineValues, l.result.App.File), merged, yamlfile.Node{})
	}
	// The valuesObject of an .argocd-source.yaml file is merged over the Application's, so the value that it replaced is unknown.
	for _, file := range l.chart.Overrides {
		if values := helm.ValuesSourceAt(file, "helm", "valuesObject"); len(values.Values) > 0 {
			l.cascade.RemoveKeys(values.Values, explain.InlineValues)
			l.add(locate(l.chart.Tree, explain.ValuesFile, file.Path), values)
		}
	}
}

// addSection adds the section of a fleet's values file that belongs to one declared Application.
func (l *layerList) addSection(name string, section []string) {
	at := locate(l.result.Tree, explain.ValuesFile, name)
	at.Section = keypath.Format(section)
	file, err := l.result.Tree.Reader().ReadFile(name)
	file.Data = sops.Visible(name, file.Data)
	if values := helm.ValuesSourceAt(file, section...); len(values.Values) > 0 {
		l.add(at, values)
	} else if errors.Is(err, fs.ErrNotExist) && len(l.options().Provenance.Injected) == 0 {
		// A chart with injected values reads whole layers, so addFiles has already listed its missing ones.
		l.steps = append(l.steps, explain.Step{Location: at, Skipped: true})
	}
}

func (l *layerList) addParameters(merged helm.ValuesSource) {
	if len(merged.Values) == 0 {
		return
	}
	at, list := l.findSetting("parameters", explain.Parameters)
	merged.Line = func(key ...string) (line int) {
		for i := 0; list.At(strconv.Itoa(i)).Exists(); i++ {
			if name := list.At(strconv.Itoa(i), "name"); name.Text() == keypath.Format(key) {
				line = name.Line()
			}
		}
		return line
	}
	at.Line = 0
	l.addFromManifest(at, merged, list)
}

// findSetting returns the last .argocd-source.yaml file that replaces one of the source's Helm settings, or else the Application's file.
func (l *layerList) findSetting(setting string, role explain.Role) (at explain.Location, value yamlfile.Node) {
	at = locate(l.definitionTree, role, l.result.App.File)
	for _, file := range l.chart.Overrides {
		if node := yamlfile.RootNode(file.Data).At("helm", setting); node.Exists() {
			at, value = locate(l.chart.Tree, role, file.Path), node
			at.Line = node.Line()
		}
	}
	return at, value
}

func locate(tree *source.Tree, role explain.Role, file string) explain.Location {
	at := explain.Location{Role: role, File: file}
	if tree != nil {
		at.Revision, at.Commit = tree.Pin, tree.Commit
	}
	return at
}

// Readers returns one row for each revision in which the Application reads the path name, or a file below it.
func Readers(name string, result task.Result, origin *render.Origin) (readers []explain.Reader) {
	matches := func(path string) bool { return name == "." || path == name || strings.HasPrefix(path, name+"/") }
	// existsIn has a key for each revision that was read. Its value is false if the files were only looked for.
	existsIn := map[string]bool{}
	for tree, reads := range origin.Reads {
		reader := tree.Reader()
		for path, found := range reads {
			if entry, _ := reader.Stat(path); tree.URL == "" && (matches(path) || entry.Path != "" && found != source.Absent && matches(entry.Path)) {
				existsIn[tree.Pin] = existsIn[tree.Pin] || found != source.Absent
			}
		}
	}
	definitionFiles := []string{result.App.File, result.App.Cluster.File}
	for _, overlay := range result.App.Overlays {
		definitionFiles = append(definitionFiles, overlay.File)
	}
	for _, s := range result.App.Sources {
		if s.Helm == nil || s.Helm.Provenance == nil {
			continue
		}
		for _, defaults := range s.Helm.Provenance.Defaults {
			file, _ := defaults.Position()
			definitionFiles = append(definitionFiles, file)
		}
		// These layers are missing from origin.Reads, because the declared task reads them and the render doesn't.
		for _, layer := range s.Helm.Provenance.Layers {
			if _, err := result.Tree.Reader().Stat(layer.Path); matches(layer.Path) {
				existsIn[result.Tree.Pin] = existsIn[result.Tree.Pin] || err == nil
			}
		}
	}
	if slices.ContainsFunc(definitionFiles, func(file string) bool { return file != "" && matches(file) }) {
		existsIn[""] = true
	}
	for revision, exists := range existsIn {
		readers = append(readers, explain.Reader{Ref: explain.Ref{Name: result.App.Name, Cluster: result.App.Cluster.Name}, Revision: revision, Absent: !exists})
	}
	return readers
}
