package helm

import (
	"encoding/json"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// applyDependencies returns a private copy of the chart with aliases and imports applied, and without disabled subcharts. Helm copies all
// values several times to do this, so the result is cached by the values that conditions and tags can read.
func (l *loadedChart) applyDependencies(values map[string]any) (*chart.Chart, error) {
	conditions := l.conditionValues(values)
	key, err := json.Marshal(conditions)
	if err != nil {
		return nil, err
	}
	c, err := l.variants.Get(string(key), func() (*chart.Chart, error) {
		return l.engine.dialect().enable(clone(l.root), conditions)
	})
	if err != nil {
		return nil, err
	}
	return clone(c), nil
}

// conditionValues returns the part of values whose key paths consist only of conditionKeys.
func (l *loadedChart) conditionValues(values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		if !l.conditionKeys[key] {
			continue
		}
		if inner, isMap := value.(map[string]any); isMap {
			value = l.conditionValues(inner)
		}
		kept[key] = value
	}
	return kept
}

// addConditionKeys records every key that can be part of the path to one of c's conditions or tags.
func (l *loadedChart) addConditionKeys(c *chart.Chart) {
	l.conditionKeys[c.Name()] = true
	for _, dependency := range c.Metadata.Dependencies {
		steps := strings.FieldsFunc(dependency.Condition, func(r rune) bool { return r == '.' || r == ',' })
		for _, name := range append(append(steps, dependency.Tags...), dependency.Alias, "tags", "global") {
			l.conditionKeys[name], l.conditionKeys[strings.TrimSpace(name)] = true, true
		}
	}
}
