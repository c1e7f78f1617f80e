package catalog

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Lifecycle holds the minor versions in which a built-in API was introduced, deprecated and removed. 0 means never or unknown.
type Lifecycle struct {
	Introduced, Deprecated, Removed int
	// Replacement is the apiVersion to move to, if there is one.
	Replacement string
}

// LifecycleOf returns false for a kind that Kubernetes' libraries have no lifecycle data for.
func LifecycleOf(gvk schema.GroupVersionKind) (Lifecycle, bool) {
	// k8s.io/api has dropped these types, or never had them.
	switch gvk.GroupVersion().String() + "/" + gvk.Kind {
	case "extensions/v1beta1/PodSecurityPolicy":
		return Lifecycle{Introduced: 2, Deprecated: 11, Removed: 16}, true
	case "policy/v1beta1/PodSecurityPolicy":
		return Lifecycle{Introduced: 10, Deprecated: 21, Removed: 25}, true
	case "autoscaling/v2beta1/HorizontalPodAutoscaler":
		return Lifecycle{Introduced: 8, Deprecated: 22, Removed: 25, Replacement: "autoscaling/v2"}, true
	case "autoscaling/v2beta2/HorizontalPodAutoscaler":
		return Lifecycle{Introduced: 12, Deprecated: 23, Removed: 26, Replacement: "autoscaling/v2"}, true
	case "certificates.k8s.io/v1alpha1/PodCertificateRequest":
		return Lifecycle{Introduced: 34, Removed: 35, Replacement: "certificates.k8s.io/v1beta1"}, true
	case "storagemigration.k8s.io/v1alpha1/StorageVersionMigration":
		return Lifecycle{Introduced: 30, Deprecated: 33, Removed: 35, Replacement: "storagemigration.k8s.io/v1beta1"}, true
	case "apiextensions.k8s.io/v1beta1/CustomResourceDefinition":
		return Lifecycle{Introduced: 7, Deprecated: 16, Removed: 22, Replacement: "apiextensions.k8s.io/v1"}, true
	case "apiregistration.k8s.io/v1beta1/APIService":
		return Lifecycle{Introduced: 7, Deprecated: 19, Removed: 22, Replacement: "apiregistration.k8s.io/v1"}, true
	}
	object, err := scheme.Scheme.New(gvk)
	if err != nil {
		return Lifecycle{}, false
	}
	var lifecycle Lifecycle
	if api, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, lifecycle.Introduced = api.APILifecycleIntroduced()
	}
	if api, ok := object.(interface{ APILifecycleDeprecated() (int, int) }); ok {
		_, lifecycle.Deprecated = api.APILifecycleDeprecated()
	}
	if api, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, lifecycle.Removed = api.APILifecycleRemoved()
	}
	if replaced, ok := object.(interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}); ok {
		lifecycle.Replacement = replaced.APILifecycleReplacement().GroupVersion().String()
	}
	return lifecycle, lifecycle != Lifecycle{}
}

// IsBuiltinGroup reports whether Kubernetes itself owns an API group. A custom group must have a dot in its name.
func IsBuiltinGroup(group string) bool {
	return !strings.Contains(group, ".") || scheme.Scheme.IsGroupRegistered(group) ||
		group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}
