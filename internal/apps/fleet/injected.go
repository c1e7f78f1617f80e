package fleet

import (
	"cmp"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/apps/inventory"
)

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
