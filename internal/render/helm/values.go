package helm

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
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
}

func parseLayer(e Engine, name string, text []byte) (*layer, error) {
	documents, err := e.dialect().documentsOf(name, text)
	if err != nil {
		return nil, err
	}
	l := &layer{path: name, documents: documents, rootNodes: sync.OnceValue(func() []yamlfile.Node {
		return mapSlice(documents, func(p yamlfile.Part) yamlfile.Node { return yamlfile.RootNode(p.Text) })
	})}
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
	_, depth := Descend(values, key)
	return depth == len(key)
}

// valueAt returns the value at a key path, or nil if there is none.
func valueAt(value any, key []string) any {
	if found, depth := Descend(value, key); depth == len(key) {
		return found
	}
	return nil
}

// Descend follows path as far as it exists, and returns the value there and the number of keys followed.
func Descend(value any, path []string) (found any, depth int) {
	for depth, key := range path {
		var next any
		var exists bool
		switch parent := value.(type) {
		case map[string]any:
			next, exists = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if exists = err == nil && index >= 0 && index < len(parent); exists {
				next = parent[index]
			}
		}
		if !exists {
			return value, depth
		}
		value = next
	}
	return value, len(path)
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
