// Package change describes what a sync will do to each object.
package change

import "cmp"

// Action is what happens to an object.
type Action string

// The actions, as the report spells them.
const (
	Create Action = "create"
	Update Action = "update"
	// Restart is an update that replaces a workload's Pods.
	Restart Action = "restart"
	// Replace means that the object is deleted and created again.
	Replace Action = "replace"
	Delete  Action = "delete"
	// Refused is an update that the API server will reject.
	Refused Action = "refused"
)

// Change is what a sync will do to one object. Other programs read it in the report, so fields may be added but never changed.
type Change struct {
	Cluster string `json:"cluster"`
	// Application is the one whose sync makes the change.
	Application string `json:"application"`
	// Group is empty for the core API group.
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Action    Action `json:"action"`
	// Held is true if the plan holds the Application, so that the change doesn't go out as things stand.
	Held bool `json:"held,omitempty"`
	// Existing is true if it is held in the same way without the change that `sluice diff` reviews.
	Existing bool `json:"existing,omitempty"`
}

// Compare orders by cluster, Application and object.
func (c Change) Compare(other Change) int {
	return cmp.Or(
		cmp.Compare(c.Cluster, other.Cluster), cmp.Compare(c.Application, other.Application), cmp.Compare(c.Kind, other.Kind), cmp.Compare(c.Group, other.Group),
		cmp.Compare(c.Namespace, other.Namespace), cmp.Compare(c.Name, other.Name), cmp.Compare(c.Action, other.Action),
	)
}
