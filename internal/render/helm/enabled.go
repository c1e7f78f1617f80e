package helm

import (
	"encoding/json"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// enabled returns a private copy of the chart with its aliases and imports applied, less the subcharts that values turn off.
// Helm copies all the values several times for that, so it is done once for each setting of the keys that can matter.
func (l *loaded) enabled(values map[string]any) (*chart.Chart, error) {
	switches := l.switchesIn(values)
	key, err := json.Marshal(switches)
	if err != nil {
		return nil, err
	}
	c, err := l.variants.Get(string(key), func() (*chart.Chart, error) {
		return l.engine.dialect().enable(clone(l.root), switches)
	})
	if err != nil {
		return nil, err
	}
	return clone(c), nil
}

// switchesIn keeps the part of values that is reached through switchNames alone.
func (l *loaded) switchesIn(values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		if !l.switchNames[key] {
			continue
		}
		if inner, isMap := value.(map[string]any); isMap {
			value = l.switchesIn(inner)
		}
		kept[key] = value
	}
	return kept
}

// noteSwitches adds every name that can be a step on the way to one of c's conditions or tags.
func (l *loaded) noteSwitches(c *chart.Chart) {
	l.switchNames[c.Name()] = true
	for _, dependency := range c.Metadata.Dependencies {
		steps := strings.FieldsFunc(dependency.Condition, func(r rune) bool { return r == '.' || r == ',' })
		for _, name := range append(append(steps, dependency.Tags...), dependency.Alias, "tags", "global") {
			l.switchNames[name], l.switchNames[strings.TrimSpace(name)] = true, true
		}
	}
}
