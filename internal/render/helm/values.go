package helm

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// layer is a parsed values file. It is shared, and never changed.
type layer struct {
	// path is empty for injected values.
	path   string
	values map[string]any
	// assigned is whether it stands for the parameters, which are not merged but set.
	assigned bool
	// documents are those that were read, and each has an outline.
	documents []yamlfile.Part
	outlines  func() []yamlfile.Node
}

func parseLayer(e Engine, name string, text []byte) (*layer, error) {
	documents, err := e.dialect().documentsOf(name, text)
	if err != nil {
		return nil, err
	}
	l := &layer{path: name, documents: documents, outlines: sync.OnceValue(func() []yamlfile.Node {
		return mapSlice(documents, func(p yamlfile.Part) yamlfile.Node { return yamlfile.Outline(p.Text) })
	})}
	for _, document := range documents {
		values, err := document.Map(name)
		if err != nil {
			return nil, err
		}
		l.values = merge(l.values, values)
	}
	return l, nil
}

// line is where the file last sets a key, or 0.
func (l *layer) line(key ...string) int {
	for i, outline := range slices.Backward(l.outlines()) {
		if place := outline.At(key...); place.Exists() {
			return l.documents[i].Before + place.Line()
		}
	}
	return 0
}

// merge is what `helm -f a -f b` does before it meets the chart. Nulls are
// kept: whether one deletes a default is for Helm to decide.
func merge(weak, strong map[string]any) map[string]any {
	merged := make(map[string]any, len(weak)+len(strong))
	maps.Copy(merged, weak)
	for key, value := range strong {
		over, isMap := value.(map[string]any)
		if under, wasMap := merged[key].(map[string]any); isMap && wasMap {
			value = merge(under, over)
		}
		merged[key] = value
	}
	return merged
}

// origin finds the strongest layer that has a key.
func origin(layers []*layer, key []string) *layer {
	for _, l := range slices.Backward(layers) {
		if Sets(l.values, key) {
			return l
		}
	}
	return nil
}

// Sets reports whether values have a key.
func Sets(values map[string]any, key []string) bool {
	_, ok := valueAt(values, key)
	return ok
}

func valueAt(value any, key []string) (any, bool) {
	for _, step := range key {
		switch parent := value.(type) {
		case map[string]any:
			var ok bool
			if value, ok = parent[step]; !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, false
			}
			value = parent[i]
		default:
			return nil, false
		}
	}
	return value, true
}
