package cascade

import (
	"encoding/json"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/task"
)

type settings struct {
	*fleet.Settings
	// stack and lifecycle are folders, relative to the repository's root.
	stack, lifecycle string
	unknownKeys      string
	// elementsKey is the key of the values under which each element has its settings.
	elementsKey string
	// injectsDefaults is true if injected_values is not set.
	injectsDefaults bool

	// These expressions may refer to `cluster` and `element`.
	finalizers                      *hcl.Deferred[[]string]
	lifecycleValues                 *hcl.Deferred[json.RawMessage]
	namespace, destination, project *hcl.Deferred[string]
	labels, annotations             *hcl.Deferred[map[string]string]
	syncPolicy, ignoreDifferences   *hcl.Deferred[json.RawMessage]
	skipCRDs, skipSchemaValidation  *hcl.Deferred[bool]
}

func decode(block task.Settings) settings {
	block.Input("source", task.Source)
	s, perApplication := block.Settings, fleet.PerElementTypes()
	return settings{
		Settings:        fleet.Decode(s),
		stack:           s.Path("stack_dir", "stack"),
		lifecycle:       s.Path("lifecycle_dir", "lifecycle"),
		unknownKeys:     s.OneOf("unknown_keys", "error", "warning", "ignore"),
		elementsKey:     hcl.Get(s, "elements_key", "stack"),
		injectsDefaults: !s.Has("injected_values"),

		lifecycleValues:      hcl.Defer[json.RawMessage](s, "lifecycle_values", perApplication),
		namespace:            hcl.Defer[string](s, "namespace", perApplication),
		destination:          hcl.Defer[string](s, "destination", perApplication),
		project:              hcl.Defer[string](s, "project", perApplication),
		labels:               hcl.Defer[map[string]string](s, "labels", perApplication),
		annotations:          hcl.Defer[map[string]string](s, "annotations", perApplication),
		finalizers:           hcl.Defer[[]string](s, "finalizers", perApplication),
		syncPolicy:           hcl.Defer[json.RawMessage](s, "sync_policy", perApplication),
		ignoreDifferences:    hcl.Defer[json.RawMessage](s, "ignore_differences", perApplication),
		skipCRDs:             hcl.Defer[bool](s, "skip_crds", perApplication),
		skipSchemaValidation: hcl.Defer[bool](s, "skip_schema_validation", perApplication),
	}
}
