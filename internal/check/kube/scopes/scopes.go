// Package scopes reports which kinds are cluster-scoped, without asking a cluster.
package scopes

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// IsBuiltinClusterScoped reports whether a kind is one of Kubernetes' own, and is cluster-scoped.
// A test compares it with the catalog, which is too slow to load for this alone.
func IsBuiltinClusterScoped(group, kind string) bool {
	switch group {
	case "":
		return slices.Contains([]string{"ComponentStatus", "Namespace", "Node", "PersistentVolume"}, kind)
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io", "flowcontrol.apiserver.k8s.io",
		"internal.apiserver.k8s.io", "node.k8s.io", "storagemigration.k8s.io":
		return true
	case "authorization.k8s.io":
		return kind != "LocalSubjectAccessReview"
	case "certificates.k8s.io":
		return kind != "PodCertificateRequest"
	case "networking.k8s.io":
		return kind != "Ingress" && kind != "NetworkPolicy"
	case "rbac.authorization.k8s.io":
		return strings.HasPrefix(kind, "Cluster")
	case "resource.k8s.io":
		return !strings.HasPrefix(kind, "ResourceClaim")
	case "scheduling.k8s.io":
		return kind == "PriorityClass"
	case "storage.k8s.io":
		return kind != "CSIStorageCapacity"
	}
	return false
}

type groupKind struct{ group, kind string }

// Known holds the kinds whose scope is known.
type Known struct{ clusterScoped map[groupKind]bool }

// Of returns the scopes of the built-in kinds, and of the kinds that CustomResourceDefinitions among objects define.
func Of(objects []manifest.Object) Known {
	known := Known{map[groupKind]bool{}}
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
	return known
}

// IsClusterScoped is false for a kind that isn't known.
func (k Known) IsClusterScoped(d *manifest.Document) bool {
	return IsBuiltinClusterScoped(d.Group(), d.Kind) || k.clusterScoped[groupKind{d.Group(), d.Kind}]
}
