package helm

import (
	"path"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Merged holds a Request's merged values and where they came from. They may contain secrets, and must not be modified.
type Merged struct {
	// Values is .Values as the chart's templates see it. A subchart's templates see the part under its key.
	Values map[string]any
	// Defaults are the values files of the chart and its enabled subcharts, lowest precedence first: subcharts before their parent.
	Defaults []ValuesSource
	// Layers has one entry for each of the Request's Layers.
	Layers             []ValuesSource
	Inline, Parameters ValuesSource
}

// ValuesSource is one source of values: a values file, the inline values or the parameters.
type ValuesSource struct {
	// Path is the file's path in the repository. For a chart in an archive, it is the path that the file would unpack to.
	Path string
	// Key is the key path that the values are under. For a subchart, that is its name or alias.
	Key    []string
	Values map[string]any
	// Line returns the line that sets a key path relative to Values, or 0. It is nil for Inline and Parameters.
	Line func(key ...string) int
}

// ValuesSourceAt returns the values under a key of a file. An unreadable file sets nothing here; the render reports it.
func ValuesSourceAt(file source.Content, under ...string) ValuesSource {
	whole, _ := yamlfile.Map(file.Path, file.Data)
	values := yamlfile.MapAt(whole, under...)
	if len(values) == 0 {
		return ValuesSource{}
	}
	section := yamlfile.RootNode(file.Data).At(under...)
	return ValuesSource{Values: values, Line: func(key ...string) int { return section.At(key...).Line() }}
}

// MergedValues merges values exactly as a render does, with the engine that the chart was packed for. It runs no template and checks no
// schema, so it needs no worker. The error is a finding.
func (r *Renderer) MergedValues(request Request, files worker.Files) (*Merged, error) {
	j, findings := r.prepare(request, files)
	if len(findings) > 0 {
		return nil, findings[0]
	}
	c, data, err := j.resolve()
	if err != nil {
		return nil, err
	}
	m := &Merged{Values: data.values}
	for _, l := range j.layers[:len(request.Layers)] {
		m.Layers = append(m.Layers, ValuesSource{Path: l.path, Values: l.values, Line: l.line})
	}
	m.Inline.Values, m.Parameters.Values = j.layers[len(request.Layers)].values, parameterLayer(j.assignments).values
	return m, r.addDefaults(m, j.chart, c, nil)
}

func (r *Renderer) addDefaults(m *Merged, l *loadedChart, c *chart.Chart, key []string) error {
	for _, subchart := range c.Dependencies() {
		if err := r.addDefaults(m, l, subchart, append(slices.Clip(key), subchart.Name())); err != nil {
			return err
		}
	}
	text := rawFile(c, "values.yaml")
	if text == nil {
		return nil
	}
	file := Layer{Path: path.Join(l.chartInfo(c).dir, "values.yaml"), ID: worker.Files{}.Add(text)}
	parsed, err := r.layers.GetSized(layerKey{file, l.engine}, len(text)+entryOverhead, func() (*layer, error) { return parseLayer(l.engine, file.Path, text) })
	if err == nil {
		m.Defaults = append(m.Defaults, ValuesSource{file.Path, key, parsed.values, parsed.line})
	}
	return err
}
