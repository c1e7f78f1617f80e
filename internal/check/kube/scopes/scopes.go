// Package scopes reports which kinds are cluster-scoped, without asking a cluster.
package scopes

import (
	"encoding/json"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

type groupKind struct{ group, kind string }

// Known holds the kinds whose scope is known.
type Known struct{ clusterScoped map[groupKind]bool }

// Of returns the scopes of the built-in kinds, and of the kinds that CustomResourceDefinitions among objects define.
func Of(objects []manifest.Object) (Known, error) {
	builtin, err := catalog.Builtin(catalog.NewestMinor)
	if err != nil {
		return Known{}, err
	}
	known := Known{map[groupKind]bool{}}
	for _, kind := range builtin.Kinds() {
		known.clusterScoped[groupKind{(&manifest.Document{APIVersion: kind.APIVersion}).Group(), kind.Kind}] = !kind.Namespaced
	}
	for _, object := range objects {
		var definition struct {
			Spec struct {
				Group, Scope string
				Names        struct{ Kind string }
			}
		}
		if object.Kind == "CustomResourceDefinition" && object.Group() == "apiextensions.k8s.io" && json.Unmarshal(object.JSON, &definition) == nil {
			known.clusterScoped[groupKind{definition.Spec.Group, definition.Spec.Names.Kind}] = definition.Spec.Scope == "Cluster"
		}
	}
	return known, nil
}

// IsClusterScoped is false for a kind that isn't known.
func (k Known) IsClusterScoped(d *manifest.Document) bool {
	return k.IsKindClusterScoped(d.Group(), d.Kind)
}

// IsKindClusterScoped is like IsClusterScoped, for an object that isn't parsed.
func (k Known) IsKindClusterScoped(group, kind string) bool {
	return k.clusterScoped[groupKind{group, kind}]
}

// HasKind reports whether the kind is known.
func (k Known) HasKind(group, kind string) bool {
	_, known := k.clusterScoped[groupKind{group, kind}]
	return known
}
