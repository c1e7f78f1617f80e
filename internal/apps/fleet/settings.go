package fleet

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Layout holds the paths of a fleet's cluster files and layers, relative to the repository's root.
type Layout struct {
	fleet, hubs, values, clusterValues string
	RootValues                         string
}

// Settings holds the settings of a task block that describe the fleet's clusters.
type Settings struct {
	Layout
	// Position returns a setting's position, for errors that are found during the run.
	Position func(name string) (file string, line int)

	inventory     string
	missingLayers string

	// These settings may refer to `cluster`.
	instance *hcl.Deferred[string]
	server   pulled.Settings

	// These settings may refer to `cluster` and `element`.
	extraLayers    *hcl.Deferred[[]string]
	injectedValues *hcl.Deferred[json.RawMessage]
}

// PerElementTypes returns the types of the objects that are in scope for a setting that is evaluated for each Application.
func PerElementTypes() map[string]cty.Type {
	return map[string]cty.Type{"cluster": ClusterType(), "element": elementValue("", false).Type()}
}

// Decode reads the fleet settings from a task block.
func Decode(s *hcl.Settings) *Settings {
	fleet, values := s.Path("fleet_dir", "fleet"), s.Path("values_dir", "values")
	perCluster, perElement := map[string]cty.Type{"cluster": ClusterType()}, PerElementTypes()
	return &Settings{
		Layout: Layout{
			fleet:         fleet,
			hubs:          s.Path("hubs_dir", fleet+"/hubs"),
			values:        values,
			clusterValues: s.Path("cluster_values_dir", values+"/clusters"),
			RootValues:    s.Path("root_values", "values.yaml"),
		},
		Position:      s.Position,
		inventory:     hcl.Get(s, "inventory", s.Var("inventory")),
		missingLayers: s.OneOf("missing_layers", "error", "warning", "ignore"),

		instance: hcl.Defer[string](s, "instance", perCluster),
		server:   pulled.DecodeSettings(s, ClusterType()),

		extraLayers:    hcl.Defer[[]string](s, "extra_layers", perElement),
		injectedValues: hcl.Defer[json.RawMessage](s, "injected_values", perElement),
	}
}

// Evaluation evaluates a task block's deferred settings for one element on one cluster.
type Evaluation struct {
	*hcl.Bindings
	cluster *Cluster
}

// Evaluate starts an Evaluation.
func (c *Cluster) Evaluate(element string, isLifecycle bool) *Evaluation {
	objects := func() map[string]cty.Value {
		return map[string]cty.Value{"cluster": c.Value(), "element": elementValue(element, isLifecycle)}
	}
	return &Evaluation{&hcl.Bindings{Objects: objects}, c}
}

// Invalid records an error in a setting's value.
func (e *Evaluation) Invalid(name, format string, args ...any) {
	invalid := finding.Errorf("config-invalid", "Invalid %q: %s", name, fmt.Sprintf(format, args...))
	e.Err = cmp.Or[error](e.Err, invalid.At(e.cluster.settings.Position(name)))
}

// Object evaluates a setting that must be an object.
func (e *Evaluation) Object(name string, setting *hcl.Deferred[json.RawMessage], fallback json.RawMessage) json.RawMessage {
	value := setting.Eval(e.Bindings, fallback)
	if value[0] != '{' {
		e.Invalid(name, "it must be an object, such as { key = \"value\" }.")
	}
	return value
}

// InjectedValues returns the values that are applied last, on top of all values files.
func (e *Evaluation) InjectedValues() json.RawMessage {
	return e.Object("injected_values", e.cluster.settings.injectedValues, e.cluster.injectedValues())
}
