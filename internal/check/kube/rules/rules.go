// Package rules checks what the API server requires of built-in kinds beyond their schemas.
//
// The server's own checks are in k8s.io/kubernetes, which can't be imported. This package must never be stricter than they are.
// A rule about a field that a feature gate drops applies from the version in which that gate is on by default.
//
// Objects arrive without the server's defaults, so an empty value is checked only where the server has no default for it.
// Required fields and enums that are in the schema are not checked again here.
package rules

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Check applies the rules of Kubernetes 1.minor to an object whose fields have the right types.
func Check(gvk schema.GroupVersionKind, object map[string]any, minor int) field.ErrorList {
	c := &checker{object: object, minor: minor}
	if rule := ruleByKind[gvk.GroupVersion().String()+"/"+gvk.Kind]; rule != nil {
		rule(c)
	}
	return c.errs
}

// ruleByKind is keyed by "apiVersion/kind".
var ruleByKind = map[string]func(*checker){
	"v1/ConfigMap":             typed((*checker).configMap),
	"v1/Endpoints":             typed((*checker).endpoints),
	"v1/LimitRange":            typed((*checker).limitRange),
	"v1/Namespace":             typed((*checker).namespace),
	"v1/Node":                  typed((*checker).node),
	"v1/PersistentVolume":      typed((*checker).persistentVolume),
	"v1/PersistentVolumeClaim": typed((*checker).persistentVolumeClaim),
	"v1/Pod":                   typed((*checker).pod),
	"v1/PodTemplate":           typed((*checker).standalonePodTemplate),
	"v1/ReplicationController": typed((*checker).replicationController),
	"v1/ResourceQuota":         typed((*checker).resourceQuota),
	"v1/Secret":                typed((*checker).secret),
	"v1/Service":               typed((*checker).service),
	"admissionregistration.k8s.io/v1/MutatingWebhookConfiguration":     typed((*checker).webhookConfiguration),
	"admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration":   typed((*checker).webhookConfiguration),
	"admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy":        typed((*checker).admissionPolicy),
	"admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding": typed((*checker).admissionPolicyBinding),
	"apiregistration.k8s.io/v1/APIService":                             typed((*checker).apiService),
	"apps/v1/DaemonSet":                                                typed((*checker).daemonSet),
	"apps/v1/Deployment":                                               typed((*checker).deployment),
	"apps/v1/ReplicaSet":                                               typed((*checker).replicaSet),
	"apps/v1/StatefulSet":                                              typed((*checker).statefulSet),
	"autoscaling/v1/HorizontalPodAutoscaler":                           typed((*checker).autoscalerV1),
	"autoscaling/v2/HorizontalPodAutoscaler":                           typed((*checker).autoscaler),
	"batch/v1/CronJob":                                                 typed((*checker).cronJob),
	"batch/v1/Job":                                                     typed((*checker).job),
	"coordination.k8s.io/v1/Lease":                                     typed((*checker).lease),
	"discovery.k8s.io/v1/EndpointSlice":                                typed((*checker).endpointSlice),
	"flowcontrol.apiserver.k8s.io/v1/FlowSchema":                       typed((*checker).flowSchema),
	"flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration":       typed((*checker).priorityLevel),
	"networking.k8s.io/v1/Ingress":                                     typed((*checker).ingress),
	"networking.k8s.io/v1/IngressClass":                                typed((*checker).ingressClass),
	"networking.k8s.io/v1/NetworkPolicy":                               typed((*checker).networkPolicy),
	"networking.k8s.io/v1/ServiceCIDR":                                 typed((*checker).serviceCIDR),
	"node.k8s.io/v1/RuntimeClass":                                      typed((*checker).runtimeClass),
	"policy/v1/PodDisruptionBudget":                                    typed((*checker).disruptionBudget),
	"rbac.authorization.k8s.io/v1/ClusterRole":                         typed((*checker).clusterRole),
	"rbac.authorization.k8s.io/v1/ClusterRoleBinding":                  typed((*checker).clusterRoleBinding),
	"rbac.authorization.k8s.io/v1/Role":                                typed((*checker).role),
	"rbac.authorization.k8s.io/v1/RoleBinding":                         typed((*checker).roleBinding),
	"resource.k8s.io/v1/DeviceClass":                                   typed((*checker).deviceClass),
	"resource.k8s.io/v1/ResourceClaim":                                 typed((*checker).resourceClaim),
	"resource.k8s.io/v1/ResourceClaimTemplate":                         typed((*checker).resourceClaimTemplate),
	"scheduling.k8s.io/v1/PriorityClass":                               typed((*checker).priorityClass),
	"storage.k8s.io/v1/CSIDriver":                                      typed((*checker).csiDriver),
	"storage.k8s.io/v1/CSIStorageCapacity":                             typed((*checker).storageCapacity),
	"storage.k8s.io/v1/VolumeAttributesClass":                          typed((*checker).volumeAttributesClass),
	"storage.k8s.io/v1/StorageClass":                                   typed((*checker).storageClass),
}

type checker struct {
	object map[string]any
	minor  int
	errs   field.ErrorList
}

// typed returns a rule that first decodes the object into the Go type of its kind.
func typed[T any](rule func(*checker, *T)) func(*checker) {
	return func(c *checker) {
		var object T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.object, &object); err != nil {
			// The cause is left out because it may quote a Secret's value.
			c.errs = append(c.errs, field.TypeInvalid(nil, nil, fmt.Sprintf("the object does not decode as %T", object)))
			return
		}
		rule(c, &object)
	}
}

func specPath() *field.Path { return field.NewPath("spec") }

func (c *checker) add(errs field.ErrorList) { c.errs = append(c.errs, errs...) }

// reject records an error for each reason. It accepts the results of apimachinery's Is... functions.
func (c *checker) reject(path *field.Path, reasons ...string) {
	for _, reason := range reasons {
		c.errs = append(c.errs, field.Invalid(path, nil, reason))
	}
}

func (c *checker) rejectIf(wrong bool, path *field.Path, reason string) {
	if wrong {
		c.reject(path, reason)
	}
}

func (c *checker) require(present bool, path *field.Path) {
	if !present {
		c.errs = append(c.errs, field.Required(path, ""))
	}
}

// format runs check on a value, unless the value is empty.
func (c *checker) format(path *field.Path, value string, check func(string) []string) {
	if value != "" {
		c.reject(path, check(value)...)
	}
}

// formatIfSet runs check on an optional value, even if that is empty.
func (c *checker) formatIfSet(path *field.Path, value *string, check func(string) []string) {
	if value != nil {
		c.reject(path, check(*value)...)
	}
}

// requireFormat is like format, but rejects an empty value.
func (c *checker) requireFormat(path *field.Path, value string, check func(string) []string) {
	c.require(value != "", path)
	c.format(path, value, check)
}

func (c *checker) maxItems(path *field.Path, items, limit int) {
	if items > limit {
		c.reject(path, fmt.Sprintf("must have at most %d entries", limit))
	}
}

func (c *checker) maxLength(path *field.Path, value string, limit int) {
	if len(value) > limit {
		c.reject(path, validation.MaxLenError(limit))
	}
}

// forbid rejects each of the named fields that is set.
func (c *checker) forbid(path *field.Path, reason string, isSet map[string]bool) {
	for name, set := range isSet {
		c.rejectIf(set, path.Child(name), reason)
	}
}

// oneOf rejects a value that is neither empty nor allowed.
func (c *checker) oneOf(path *field.Path, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		c.errs = append(c.errs, field.NotSupported(path, value, allowed))
	}
}

// oneOfIfSet is oneOf for an optional field, which gets no default if it is set to "".
func oneOfIfSet[T ~string](c *checker, path *field.Path, value *T, allowed ...string) {
	if value != nil && !slices.Contains(allowed, string(*value)) {
		c.errs = append(c.errs, field.NotSupported(path, string(*value), allowed))
	}
}

func (c *checker) port(path *field.Path, port int32) {
	c.reject(path, validation.IsValidPortNum(int(port))...)
}

func (c *checker) ip(path *field.Path, address string) {
	c.add(validation.IsValidIPForLegacyField(path, address, false, nil))
}

func (c *checker) cidr(path *field.Path, block string) {
	c.add(validation.IsValidCIDRForLegacyField(path, block, false, nil))
}

func (c *checker) selector(path *field.Path, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	c.labels(path.Child("matchLabels"), selector.MatchLabels)
	for i, requirement := range selector.MatchExpressions {
		c.add(metavalidation.ValidateLabelSelectorRequirement(requirement, metavalidation.LabelSelectorValidationOptions{}, path.Child("matchExpressions").Index(i)))
	}
}

func atLeast[T int32 | int64](c *checker, path *field.Path, value *T, minimum T) {
	if value != nil && *value < minimum {
		c.reject(path, fmt.Sprintf("must be at least %d", minimum))
	}
}

func between[T int32 | int64](c *checker, path *field.Path, value *T, minimum, maximum T) {
	if value != nil && (*value < minimum || *value > maximum) {
		c.reject(path, fmt.Sprintf("must be between %d and %d", minimum, maximum))
	}
}

// unique rejects a key that is already in seen, and adds it. It ignores the zero key, which other rules check.
func unique[K comparable](c *checker, path *field.Path, seen map[K]bool, key K) {
	var zero K
	if key != zero && seen[key] {
		c.errs = append(c.errs, field.Duplicate(path, nil))
	}
	seen[key] = true
}

func distinct[K comparable](c *checker, path *field.Path, items []K) {
	seen := map[K]bool{}
	for i, item := range items {
		unique(c, path.Index(i), seen, item)
	}
}

func count(conditions ...bool) int {
	n := 0
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}
