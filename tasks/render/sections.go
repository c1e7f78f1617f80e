package render

import (
	"slices"

	"github.com/sluice-run/sluice/internal/helm"
	"github.com/sluice-run/sluice/internal/yamlfile"
)

// traceToSections points a schema's findings at the layers whose sections a declared Application's inline values were merged from.
func (c *chart) traceToSections(result *helm.Result) {
	from := c.options.Provenance
	for _, fault := range result.Inline {
		if from == nil || helm.Sets(from.Injected, fault.Key) {
			continue
		}
		key := slices.Concat(from.Section, fault.Key)
		for _, layer := range slices.Backward(from.Layers) {
			// A layer that is absent sets nothing, and one that is broken has held the Application already.
			file, _ := c.item.Tree.Reader().ReadFile(layer.Path)
			if values, _ := yamlfile.Map(layer.Path, file.Data); helm.Sets(values, key) {
				traced := fault.Traced.At(layer.Path, yamlfile.Outline(file.Data).At(key...).Line())
				result.Findings[slices.Index(result.Findings, fault.Reported)] = traced
				break
			}
		}
	}
}
