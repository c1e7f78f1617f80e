package argoapp

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Normalize makes the changes to an Application that Argo CD's controller would make to the live one. Without them, a parent
// with selfHeal would sync it without end.
func Normalize(fields map[string]any) {
	for _, request := range []string{"argocd.argoproj.io/refresh", "argocd.argoproj.io/hydrate"} {
		unstructured.RemoveNestedField(fields, "metadata", "annotations", request)
	}
	spec, _ := fields["spec"].(map[string]any)
	if spec["project"] == "" {
		spec["project"] = "default"
	}
	policy, hasPolicy := spec["syncPolicy"].(map[string]any)
	options, _ := policy["syncOptions"].([]any)
	if hasPolicy && len(options) == 0 && policy["automated"] == nil && policy["retry"] == nil && policy["managedNamespaceMetadata"] == nil {
		delete(spec, "syncPolicy")
	}
}
