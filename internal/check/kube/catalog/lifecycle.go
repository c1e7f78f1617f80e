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

// missingLifecycles has the types that k8s.io/api has dropped, or never had.
var missingLifecycles = map[string]Lifecycle{
	"extensions/v1beta1/PodSecurityPolicy":                     {Introduced: 2, Deprecated: 11, Removed: 16},
	"policy/v1beta1/PodSecurityPolicy":                         {Introduced: 10, Deprecated: 21, Removed: 25},
	"autoscaling/v2beta1/HorizontalPodAutoscaler":              {Introduced: 8, Deprecated: 22, Removed: 25, Replacement: "autoscaling/v2"},
	"autoscaling/v2beta2/HorizontalPodAutoscaler":              {Introduced: 12, Deprecated: 23, Removed: 26, Replacement: "autoscaling/v2"},
	"certificates.k8s.io/v1alpha1/PodCertificateRequest":       {Introduced: 34, Removed: 35, Replacement: "certificates.k8s.io/v1beta1"},
	"storagemigration.k8s.io/v1alpha1/StorageVersionMigration": {Introduced: 30, Deprecated: 33, Removed: 35, Replacement: "storagemigration.k8s.io/v1beta1"},
	"apiextensions.k8s.io/v1beta1/CustomResourceDefinition":    {Introduced: 7, Deprecated: 16, Removed: 22, Replacement: "apiextensions.k8s.io/v1"},
	"apiregistration.k8s.io/v1beta1/APIService":                {Introduced: 7, Deprecated: 19, Removed: 22, Replacement: "apiregistration.k8s.io/v1"},
}

// LifecycleOf returns false for a kind that Kubernetes' libraries have no lifecycle data for.
func LifecycleOf(gvk schema.GroupVersionKind) (Lifecycle, bool) {
	if lifecycle, ok := missingLifecycles[gvk.GroupVersion().String()+"/"+gvk.Kind]; ok {
		return lifecycle, true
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
