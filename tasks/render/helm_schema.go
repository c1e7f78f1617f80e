package render

import (
	"slices"

	"github.com/sluice-run/sluice/internal/render/helm"
)

// traceToSections points a schema's findings at the layers whose sections a declared Application's inline values were merged from.
func (c *chart) traceToSections(result *helm.Result) {
	from := c.options.Provenance
	if from == nil || len(result.Inline) == 0 {
		return
	}
	sections := make([]helm.Setter, len(from.Layers))
	for i, layer := range from.Layers {
		// A layer that is absent sets nothing, and one that is broken has held the Application already.
		file, _ := c.item.Tree.Reader().ReadFile(layer.Path)
		sections[i] = helm.SetterBelow(file, from.Section...)
	}
	for _, fault := range result.Inline {
		if helm.Sets(from.Injected, fault.Key) {
			continue
		}
		for i, section := range slices.Backward(sections) {
			if helm.Sets(section.Values, fault.Key) {
				result.Findings[slices.Index(result.Findings, fault.Reported)] = fault.Traced.At(from.Layers[i].Path, section.Line(fault.Key...))
				break
			}
		}
	}
}
