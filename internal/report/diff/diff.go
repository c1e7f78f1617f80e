// Package diff computes the output of `sluice diff`. It compares two versions of a fleet's manifests by object and field,
// and groups a change that many clusters share into one entry.
package diff

import (
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Diff is what `sluice diff --format json` prints. Users depend on its fields: add new ones, but never change one.
type Diff struct {
	Version int `json:"version"`
	// Base describes the branch or commit that was compared with.
	Base string `json:"base"`
	// Changes has removals first, then edits, then additions.
	Changes []Change `json:"changes"`
	// Held are the Applications that failed and keep what they last published. If one rendered, Changes lists its changes too.
	Held []Ref `json:"held"`
	// Unknown are the Applications that can't be compared, because they fail at the base.
	Unknown []Ref `json:"unknown"`
	// Unread are the Applications that don't render with placeholders for their encrypted values.
	Unread []Ref `json:"unread,omitempty"`
	// Blocked and HeldBefore are held by errors that the baseline has too. The change under review is known to alter those in Blocked.
	// BlockedFiles are the files that it edits, and whose existing errors hide which Applications they declare.
	Blocked      []Ref    `json:"blocked,omitempty"`
	BlockedFiles []string `json:"blocked_files,omitempty"`
	HeldBefore   []Ref    `json:"held_before,omitempty"`
	// Unchecked names the parents, ApplicationSets and files that failed to list their Applications.
	Unchecked []string `json:"unchecked,omitempty"`
	// Pinned are the clusters and Applications that don't change because they are pinned to another revision.
	Pinned []Pin `json:"pinned"`
}

// Ref names an Application, or a whole cluster if Name is empty.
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

// Change is one change, shared by one or more Applications. Where their texts differ by their names, it has placeholders.
type Change struct {
	Action Action `json:"action"`
	// Application is "<application>" if the Applications' names differ by more than the cluster name.
	Application string `json:"application"`
	// Object is nil if a whole Application is added or removed. Objects then lists the Application's objects.
	Object  *Object  `json:"object,omitempty"`
	Objects []string `json:"objects,omitempty"`
	// Fields are for an edit, and Manifest for an added object.
	Fields   []Field `json:"fields,omitempty"`
	Manifest string  `json:"manifest,omitempty"`

	Clusters     []string `json:"clusters"`
	Applications []Ref    `json:"applications"`
	// Existing is true if the baseline has this change too, and an existing error holds it.
	Existing bool `json:"existing,omitempty"`
}

// Object identifies an object.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Field is one changed field of an object. It has either Before and After as JSON, or a line-by-line Patch.
type Field struct {
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	Patch  string          `json:"patch,omitempty"`
	// Uncertain is true for a sealed value that may or may not have changed. It has neither Before nor After.
	Uncertain bool `json:"uncertain,omitempty"`
}

// HasChanges reports whether anything differs from the base, even if an existing error hides how.
func (d *Diff) HasChanges() bool { return len(d.Changes)+len(d.Blocked)+len(d.BlockedFiles) > 0 }

func (r Ref) id() application.ID { return application.ID{Cluster: r.Cluster, Name: r.Name} }

func idsOf(refs []Ref) (ids []application.ID) {
	for _, ref := range refs {
		ids = append(ids, ref.id())
	}
	return ids
}

// Refs converts ids to Refs, sorted and without duplicates.
func Refs(ids []application.ID) []Ref {
	refs := []Ref{}
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(ids), application.ID.Compare)) {
		refs = append(refs, Ref{id.Name, id.Cluster})
	}
	return refs
}
