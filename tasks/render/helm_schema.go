package render

import (
	"slices"

	"github.com/sluice-run/sluice/internal/render/helm"
)

// traceSchemaErrors points each values schema error at the layer that set the key.
// It applies to a declared Application, whose inline values are merged from one section of each layer.
func (c *helmSource) traceSchemaErrors(result *helm.Result) {
	provenance := c.options.Provenance
	if provenance == nil || len(result.Inline) == 0 {
		return
	}
	sections := make([]helm.Setter, len(provenance.Layers))
	for i, layer := range provenance.Layers {
		// A missing layer sets nothing, and an invalid one has already held the Application.
		file, _ := c.request.Tree.Reader().ReadFile(layer.Path)
		sections[i] = helm.SetterBelow(file, provenance.Section...)
	}
	for _, schemaErr := range result.Inline {
		if helm.Sets(provenance.Injected, schemaErr.Key) {
			continue
		}
		for i, section := range slices.Backward(sections) {
			if helm.Sets(section.Values, schemaErr.Key) {
				result.Findings[slices.Index(result.Findings, schemaErr.Reported)] = schemaErr.Traced.At(provenance.Layers[i].Path, section.Line(schemaErr.Key...))
				break
			}
		}
	}
}
