package main

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// layering finds where each of one chart's layers was written.
type layering struct {
	item  task.Result
	chart render.Inspection
	// declaring is the revision that the Application's own file is in.
	declaring *source.Tree

	cascade *explain.Cascade
	steps   []explain.Step
}

// cascadeOf returns the steps even if the values can't be merged.
func (q *question) cascadeOf(s *session, item task.Result, chart render.Inspection) (*explain.Cascade, []explain.Step, error) {
	merged, err := q.charts.MergedValues(chart.Request, chart.Files)
	if err != nil {
		merged = &helm.Merged{Layers: make([]helm.Setter, len(chart.Request.Layers))}
	}
	l := &layering{item: item, chart: chart, declaring: item.Tree, cascade: &explain.Cascade{Values: merged.Values}}
	if item.Tree.Pin != "" {
		// Fleet files and blocks are not read at a cluster's pin.
		l.declaring = s.workspace.Tree
	}
	for _, defaults := range merged.Defaults {
		l.add(placeIn(chart.Tree, explain.ChartDefaults, defaults.Path), defaults)
	}
	l.addFiles(merged.Layers)
	l.addInline(merged.Inline)
	l.addParameters(merged.Parameters)
	return l.cascade, l.steps, err
}

func (l *layering) add(at explain.Place, setter helm.Setter) {
	l.cascade.Layers, l.steps = append(l.cascade.Layers, explain.Layer{Place: at, Setter: setter}), append(l.steps, explain.Step{Place: at})
}

func (l *layering) options() *application.Helm {
	return cmp.Or(l.chart.Source.Helm, &application.Helm{})
}

func (l *layering) addFiles(present []helm.Setter) {
	for _, layer := range l.chart.Layers {
		at := placeIn(layer.Tree, explain.ValuesFile, cmp.Or(layer.Path, layer.Label))
		if layer.Absent {
			l.steps = append(l.steps, explain.Step{Place: at, Skipped: true})
			continue
		}
		setter := present[0]
		switch present = present[1:]; {
		case layer.Label == "":
			l.addDefaults(setter.Values)
		// A fleet gives the chart's own file again as the first layer.
		case len(l.steps) == 0 || l.steps[len(l.steps)-1].Place != placeIn(layer.Tree, explain.ChartDefaults, layer.Path):
			l.add(at, setter)
		}
	}
}

func (l *layering) addDefaults(merged map[string]any) {
	provenance := l.options().Provenance
	if provenance == nil {
		l.add(placeIn(l.declaring, explain.ApplicationDefaults, l.item.App.File), helm.Setter{Values: merged})
		return
	}
	for _, written := range provenance.Defaults {
		if file, _ := written.Position(); len(written.Values) > 0 {
			l.add(placeIn(l.declaring, explain.ApplicationDefaults, file), helm.Setter{Values: written.Values, Line: func(key ...string) int {
				_, line := written.Position(key...)
				return line
			}})
		}
	}
}

func (l *layering) addInline(merged helm.Setter) {
	options := l.options()
	switch p := options.Provenance; {
	case p != nil:
		for _, layer := range p.Layers {
			l.addSection(layer.Path, p.Section)
		}
		if len(p.Injected) > 0 {
			l.add(placeIn(l.declaring, explain.InjectedValues, l.item.App.Cluster.File), helm.Setter{Values: p.Injected})
		}
	case len(merged.Values) == 0:
	case len(options.Layers) > 0:
		l.add(placeIn(l.declaring, explain.InjectedValues, l.item.App.File), merged)
	case len(options.ValuesObject) == 0:
		at, _ := l.setterOf("values", explain.InlineValues)
		l.add(at, merged)
	default:
		l.add(placeIn(l.declaring, explain.InlineValues, l.item.App.File), merged)
	}
	// An override file's object merges over the Application's, whose own value for such a key is then lost.
	for _, file := range l.chart.Overrides {
		if setter := helm.SetterBelow(file, "helm", "valuesObject"); len(setter.Values) > 0 {
			l.cascade.Disown(setter.Values, explain.InlineValues)
			l.add(placeIn(l.chart.Tree, explain.ValuesFile, file.Path), setter)
		}
	}
}

// addSection adds what a fleet's layer has for one declared Application.
func (l *layering) addSection(name string, section []string) {
	at := placeIn(l.item.Tree, explain.ValuesFile, name)
	at.Section = keypath.Format(section)
	file, err := l.item.Tree.Reader().ReadFile(name)
	if setter := helm.SetterBelow(file, section...); len(setter.Values) > 0 {
		l.add(at, setter)
	} else if errors.Is(err, fs.ErrNotExist) && len(l.options().Provenance.Injected) == 0 {
		// A chart that takes whole layers has listed it already.
		l.steps = append(l.steps, explain.Step{Place: at, Skipped: true})
	}
}

func (l *layering) addParameters(merged helm.Setter) {
	if len(merged.Values) == 0 {
		return
	}
	at, list := l.setterOf("parameters", explain.Parameters)
	merged.Line = func(key ...string) (line int) {
		for i := 0; list.At(strconv.Itoa(i)).Exists(); i++ {
			if name := list.At(strconv.Itoa(i), "name"); name.Text() == keypath.Format(key) {
				line = name.Line()
			}
		}
		return line
	}
	at.Line = 0
	l.add(at, merged)
}

// setterOf finds the last override file that replaces one of the source's Helm settings, or else the Application's file.
func (l *layering) setterOf(setting string, role explain.Role) (at explain.Place, written yamlfile.Node) {
	at = placeIn(l.declaring, role, l.item.App.File)
	for _, file := range l.chart.Overrides {
		if node := yamlfile.Outline(file.Data).At("helm", setting); node.Exists() {
			at, written = placeIn(l.chart.Tree, role, file.Path), node
			at.Line = node.Line()
		}
	}
	return at, written
}

func placeIn(tree *source.Tree, role explain.Role, file string) explain.Place {
	at := explain.Place{Role: role, File: file}
	if tree != nil {
		at.Revision, at.Commit = tree.Pin, tree.Commit
	}
	return at
}
