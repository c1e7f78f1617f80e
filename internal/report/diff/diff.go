// Package diff compares two states of a fleet by object and field, and folds the changes that clusters share.
package diff

import (
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Diff is what `sluice diff --format json` prints. Its fields are a contract: add, never change.
type Diff struct {
	Version int `json:"version"`
	// Base says what was compared with.
	Base string `json:"base"`
	// Changes has removals first, then edits, then additions.
	Changes []Change `json:"changes"`
	// Held are the Applications that fail, and so keep what they have. One that did render has its Changes listed too.
	Held []Ref `json:"held"`
	// Unknown are the Applications that can't be compared, because they fail at the base.
	Unknown []Ref `json:"unknown"`
	// Pinned are the clusters and Applications that read another revision, and don't change.
	Pinned []Pin `json:"pinned"`
}

// Ref names an Application, or with no Name a whole cluster.
type Ref struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
}

// Pin is a cluster, or one Application on it, and the revision that it is pinned to.
type Pin struct {
	Cluster     string `json:"cluster"`
	Application string `json:"application,omitempty"`
	Revision    string `json:"revision"`
}

// Action is what happens to an object or an Application.
type Action string

// The actions.
const (
	Remove Action = "remove"
	Edit   Action = "change"
	Add    Action = "add"
)

// Change is one thing that happens alike on one or more clusters. Where it is several, its texts have Placeholder for each one's name.
type Change struct {
	Action Action `json:"action"`
	// Application is "<application>" if the names of the Applications have no common form.
	Application string `json:"application"`
	// Object is nil if the whole Application comes or goes. Then Objects lists what it has.
	Object  *Object  `json:"object,omitempty"`
	Objects []string `json:"objects,omitempty"`
	// Fields are for an edit, and Manifest for an added object.
	Fields   []Field `json:"fields,omitempty"`
	Manifest string  `json:"manifest,omitempty"`

	Clusters     []string `json:"clusters"`
	Applications []Ref    `json:"applications"`
}

// Object identifies an object.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Field is one difference in an object. It has Before and After as JSON, or else a Patch of lines.
type Field struct {
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	Patch  string          `json:"patch,omitempty"`
}

// Touched lists the Applications that change, in order.
func (d *Diff) Touched() []application.ID {
	var ids []application.ID
	for _, change := range d.Changes {
		for _, ref := range change.Applications {
			ids = append(ids, ref.id())
		}
	}
	slices.SortFunc(ids, application.ID.Compare)
	return slices.Compact(ids)
}

func (r Ref) id() application.ID { return application.ID{Cluster: r.Cluster, Name: r.Name} }

// Refs names ids, in order and once each.
func Refs(ids []application.ID) []Ref {
	refs := []Ref{}
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(ids), application.ID.Compare)) {
		refs = append(refs, Ref{id.Name, id.Cluster})
	}
	return refs
}
