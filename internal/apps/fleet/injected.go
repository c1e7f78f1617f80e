package fleet

import (
	"cmp"
	"encoding/json"
)

// injected is the fifth step of the cascade. What is empty is left out, not null.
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

func selecting(entry, managedCluster string) selector {
	return selector{map[string]expression{entry: {"name", "In", []string{managedCluster}}}}
}

func (c *Cluster) injectedValues() json.RawMessage {
	return must(json.Marshal(injected{
		Version: c.version, Channel: c.channel,
		SelectedName: c.Name, SelectedID: c.labels[labelClusterID],
		Selector: selecting("name", c.managedName),
	}))
}

// LifecycleValues are those injected into the chart that builds the cluster.
func (c *Cluster) LifecycleValues() json.RawMessage {
	install := c.Install
	if install == nil {
		install = json.RawMessage("{}")
	}
	return must(json.Marshal(injected{
		Version: c.version, Channel: c.channel,
		Selector: selecting("hub", c.hubManagedName),
		Hub:      c.Hub, State: cmp.Or(c.state, statePresent), Install: install,
	}))
}
