package fleet

import (
	"cmp"
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/sluice-run/sluice/internal/apps/inventory"
)

// clusterObject is the `cluster` object that HCL expressions read.
type clusterObject struct {
	Name            string            `cty:"name"`
	IsHub           bool              `cty:"is_hub"`
	Hub             string            `cty:"hub"`
	State           string            `cty:"state"`
	Revision        string            `cty:"revision"`
	Version         string            `cty:"version"`
	Channel         string            `cty:"channel"`
	ValueFiles      []string          `cty:"value_files"`
	Labels          map[string]string `cty:"labels"`
	InjectedValues  cty.Value         `cty:"injected_values"`
	LifecycleValues cty.Value         `cty:"lifecycle_values"`
}

// ClusterType returns the HCL type of the `cluster` object.
func ClusterType() cty.Type { return must(gocty.ImpliedType(clusterObject{})) }

func (c *Cluster) value() cty.Value {
	object := clusterObject{
		Name: c.Name, IsHub: c.IsHub, Hub: c.Hub, State: cmp.Or(c.state, statePresent),
		Revision: c.revision, Version: c.version, Channel: c.channel,
		ValueFiles: append([]string{}, c.valueFiles...), Labels: c.labels,
		InjectedValues: fromJSON(c.injectedValues()), LifecycleValues: fromJSON(c.LifecycleValues()),
	}
	if object.Labels == nil {
		object.Labels = map[string]string{}
	}
	return must(gocty.ToCtyValue(object, ClusterType()))
}

func elementValue(name string, isLifecycle bool) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name), "is_lifecycle": cty.BoolVal(isLifecycle)})
}

func fromJSON(text json.RawMessage) cty.Value {
	return must(ctyjson.Unmarshal(text, must(ctyjson.ImpliedType(text))))
}

// must panics on an error. Use it only to convert this package's own types, where no user input can cause one.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// injected holds the values that Sluice adds on top of all values files. Empty fields are omitted, not set to null.
type injected struct {
	Version      string          `json:"version,omitempty"`
	Channel      string          `json:"channel,omitempty"`
	SelectedName string          `json:"selectedName,omitempty"`
	SelectedID   string          `json:"selectedId,omitempty"`
	Selector     selector        `json:"selector"`
	Hub          string          `json:"hub,omitempty"`
	State        string          `json:"state,omitempty"`
	Install      json.RawMessage `json:"install,omitempty"`
}

type selector struct {
	MatchExpressions map[string]expression `json:"matchExpressions"`
}

type expression struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

func selectorFor(entry, managedCluster string) selector {
	return selector{map[string]expression{entry: {"name", "In", []string{managedCluster}}}}
}

func (c *Cluster) injectedValues() json.RawMessage {
	return must(json.Marshal(injected{
		Version: c.version, Channel: c.channel,
		SelectedName: c.Name, SelectedID: c.labels[inventory.LabelClusterID],
		Selector: selectorFor("name", c.managedName),
	}))
}

// LifecycleValues returns the values that are injected into the chart that provisions the cluster.
func (c *Cluster) LifecycleValues() json.RawMessage {
	install := c.Install
	if install == nil {
		install = json.RawMessage("{}")
	}
	return must(json.Marshal(injected{
		Version: c.version, Channel: c.channel,
		Selector: selectorFor("hub", c.hubManagedName),
		Hub:      c.Hub, State: cmp.Or(c.state, statePresent), Install: install,
	}))
}
