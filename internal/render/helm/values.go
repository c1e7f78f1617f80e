package helm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// layer is a parsed values file. It is shared, and must not be modified.
type layer struct {
	// path is empty for injected values.
	path   string
	values map[string]any
	// isParameters is true if the layer represents the parameters, which are set one by one and not merged.
	isParameters bool
	// documents are the YAML documents that Helm reads. rootNodes returns their syntax trees, for line numbers.
	documents []yamlfile.Part
	rootNodes func() []yamlfile.Node
	// digest returns the digestOfValues. It is nil if isParameters.
	digest func() string
}

func parseLayer(e Engine, name string, text []byte) (*layer, error) {
	documents, err := e.dialect().documentsOf(name, text)
	if err != nil {
		return nil, err
	}
	l := &layer{path: name, documents: documents, rootNodes: sync.OnceValue(func() []yamlfile.Node {
		return mapSlice(documents, func(p yamlfile.Part) yamlfile.Node { return yamlfile.RootNode(p.Text) })
	})}
	l.digest = sync.OnceValue(func() string { return digestOfValues(l.values) })
	for _, document := range documents {
		values, err := document.Map(name)
		if err != nil {
			return nil, err
		}
		l.values = Merge(l.values, values)
	}
	return l, nil
}

// line returns the last line of the file that sets a key, or 0.
func (l *layer) line(key ...string) int {
	for i, root := range slices.Backward(l.rootNodes()) {
		if node := root.At(key...); node.Exists() {
			return l.documents[i].LinesBefore + node.Line()
		}
	}
	return 0
}

// Merge merges override into base as `helm -f base -f override` does, without modifying either. It keeps nulls, because Helm decides later
// whether a null deletes a chart default.
func Merge(base, override map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(override))
	maps.Copy(merged, base)
	for key, value := range override {
		over, isMap := value.(map[string]any)
		if under, wasMap := merged[key].(map[string]any); isMap && wasMap {
			value = Merge(under, over)
		}
		merged[key] = value
	}
	return merged
}

// layerThatSets returns the layer with the highest precedence that sets a key, or nil.
func layerThatSets(layers []*layer, key []string) *layer {
	for _, l := range slices.Backward(layers) {
		if HasKey(l.values, key) {
			return l
		}
	}
	return nil
}

// HasKey is true if values contains the key path.
func HasKey(values map[string]any, key []string) bool {
	_, depth := keypath.Descend(values, key)
	return depth == len(key)
}

// eachString calls visit with every string in value, at any depth. Map keys are not visited.
func eachString(value any, visit func(string)) {
	switch v := value.(type) {
	case map[string]any:
		eachString(slices.Collect(maps.Values(v)), visit)
	case []any:
		for _, item := range v {
			eachString(item, visit)
		}
	case string:
		visit(v)
	}
}

// Parameter is a --set or a --set-string. Value is as written in the Application, with its commas unescaped.
type Parameter struct {
	Name, Value string
	ForceString bool
}

// FileParameter is a --set-file. ID identifies the file's content among the worker's files.
type FileParameter struct {
	Name, Path, ID string
}

// assignment is one --set, --set-string or --set-file flag that Argo CD would pass to Helm.
type assignment struct {
	// rank orders the three flags, lowest precedence first.
	rank  int
	name  string
	apply func(values map[string]any) error
}

// assignments keeps the last entry for each name and flag. Argo CD passes the entries of one flag in random order. Here they are sorted by
// name, so that a[0].b is applied after a and isn't overwritten by it.
func assignments(request Request, files worker.Files) []assignment {
	type flag struct {
		rank int
		name string
	}
	last := map[flag]assignment{}
	add := func(rank int, name string, apply func(map[string]any) error) {
		last[flag{rank, name}] = assignment{rank, name, apply}
	}
	for _, p := range request.Parameters {
		rank, parse := 0, strvals.ParseInto
		if p.ForceString {
			rank, parse = 1, strvals.ParseIntoString
		}
		add(rank, p.Name, func(values map[string]any) error { return parse(p.Name+"="+escapeCommas(p.Value), values) })
	}
	for _, p := range request.FileParameters {
		content := strvals.RunesValueReader(func([]rune) (any, error) { return string(files[p.ID]), nil })
		add(2, p.Name, func(values map[string]any) error { return strvals.ParseIntoFile(p.Name+"=file", values, content) })
	}
	return slices.SortedFunc(maps.Values(last), func(a, b assignment) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
	})
}

// escapeCommas keeps Helm from reading a value as several settings, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}

// assign returns a copy of values with the assignments applied.
func assign(values map[string]any, all []assignment) (map[string]any, error) {
	if len(all) == 0 {
		return values, nil
	}
	values = runtime.DeepCopyJSON(values)
	for _, a := range all {
		// Helm's message may quote the value, and so may a name that was written as NAME=VALUE.
		if a.apply(values) != nil {
			name := a.name
			if before, _, hasValue := strings.Cut(name, "="); hasValue {
				name = before + "=" + redact.Mask
			}
			return nil, finding.Errorf("helm-parameter", "Helm can't set the parameter %q", name).
				Fix("Write the name in --set syntax, such as a.b[0].c, and check that each parent key is a map or a list in the values.")
		}
	}
	return values, nil
}

// parameterLayer returns the values that the assignments set, so that an error in them isn't blamed on a values file.
func parameterLayer(all []assignment) *layer {
	values := map[string]any{}
	for _, a := range all {
		_ = a.apply(values) // assign reports it.
	}
	return &layer{values: values, isParameters: true, rootNodes: func() []yamlfile.Node { return nil }}
}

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
