package helm

import (
	"path"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Merged is a Request's values, for explaining them. They may hold secrets, and must not be changed.
type Merged struct {
	// Values is .Values as the chart's templates see it. A subchart's see what stands under its key.
	Values map[string]any
	// Defaults are the values files of the chart and of its enabled subcharts, weakest first: a subchart's comes before its parent's.
	Defaults []Setter
	// Layers has one for each of the Request's.
	Layers             []Setter
	Inline, Parameters Setter
}

// Setter is one thing that sets values.
type Setter struct {
	// Path is a file's in the repository. For a chart in an archive, it is the one that it would unpack to.
	Path string
	// Key is where its values stand, which for a subchart is under its alias.
	Key    []string
	Values map[string]any
	// Line is where it sets a key, counted from its own top, or 0. It is nil for Inline and Parameters.
	Line func(key ...string) int
}

// SetterBelow has the values under a key of a file. A file that can't be read sets nothing, and is for the render to report.
func SetterBelow(file source.Content, under ...string) Setter {
	whole, _ := yamlfile.Map(file.Path, file.Data)
	values := yamlfile.MapAt(whole, under...)
	if len(values) == 0 {
		return Setter{}
	}
	outline := yamlfile.Outline(file.Data).At(under...)
	return Setter{Values: values, Line: func(key ...string) int { return outline.At(key...).Line() }}
}

// MergedValues takes a render's steps up to the templates, with the engine that the chart was packed for.
// It runs no template and checks no schema, so it needs no worker. The error is a finding.
func (r *Renderer) MergedValues(request Request, files worker.Files) (*Merged, error) {
	j, findings := r.prepare(request, files)
	if len(findings) > 0 {
		return nil, findings[0]
	}
	c, s, err := j.resolve()
	if err != nil {
		return nil, err
	}
	m := &Merged{Values: s.values}
	for _, l := range j.layers[:len(request.Layers)] {
		m.Layers = append(m.Layers, Setter{Path: l.path, Values: l.values, Line: l.line})
	}
	m.Inline.Values, m.Parameters.Values = j.layers[len(request.Layers)].values, assignedLayer(j.assignments).values
	return m, r.addDefaults(m, j.chart, c, nil)
}

func (r *Renderer) addDefaults(m *Merged, l *loaded, c *chart.Chart, key []string) error {
	for _, subchart := range c.Dependencies() {
		if err := r.addDefaults(m, l, subchart, append(slices.Clip(key), subchart.Name())); err != nil {
			return err
		}
	}
	text := rawFile(c, "values.yaml")
	if text == nil {
		return nil
	}
	file := Layer{Path: path.Join(l.member(c).dir, "values.yaml"), ID: worker.Files{}.Add(text)}
	parsed, err := r.layers.GetSized(layerKey{file, l.engine}, len(text)+entryCost, func() (*layer, error) { return parseLayer(l.engine, file.Path, text) })
	if err == nil {
		m.Defaults = append(m.Defaults, Setter{file.Path, key, parsed.values, parsed.line})
	}
	return err
}

// Merge lays strong over weak as a later values file does. It changes neither.
func Merge(weak, strong map[string]any) map[string]any { return merge(weak, strong) }
