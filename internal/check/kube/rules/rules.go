// Package rules checks what the API server requires of built-in kinds beyond their schemas.
//
// The server's own checks are in k8s.io/kubernetes, which can't be imported. This package covers the common ones, and must never be
// stricter. Objects arrive without the server's defaults, so an empty value is checked only where the server has no default for it.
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
	switch gvk.GroupVersion().String() + "/" + gvk.Kind {
	case "v1/ConfigMap":
		apply(c, c.configMap)
	case "v1/Endpoints":
		apply(c, c.endpoints)
	case "v1/LimitRange":
		apply(c, c.limitRange)
	case "v1/Namespace":
		apply(c, c.namespace)
	case "v1/PersistentVolume":
		apply(c, c.persistentVolume)
	case "v1/PersistentVolumeClaim":
		apply(c, c.persistentVolumeClaim)
	case "v1/Pod":
		apply(c, c.pod)
	case "v1/PodTemplate":
		apply(c, c.standalonePodTemplate)
	case "v1/ReplicationController":
		apply(c, c.replicationController)
	case "v1/ResourceQuota":
		apply(c, c.resourceQuota)
	case "v1/Secret":
		apply(c, c.secret)
	case "v1/Service":
		apply(c, c.service)
	case "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration":
		apply(c, c.webhookConfiguration)
	case "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy":
		apply(c, c.admissionPolicy)
	case "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding":
		apply(c, c.admissionPolicyBinding)
	case "apiregistration.k8s.io/v1/APIService":
		apply(c, c.apiService)
	case "apps/v1/DaemonSet":
		apply(c, c.daemonSet)
	case "apps/v1/Deployment":
		apply(c, c.deployment)
	case "apps/v1/ReplicaSet":
		apply(c, c.replicaSet)
	case "apps/v1/StatefulSet":
		apply(c, c.statefulSet)
	case "autoscaling/v1/HorizontalPodAutoscaler":
		apply(c, c.autoscalerV1)
	case "autoscaling/v2/HorizontalPodAutoscaler":
		apply(c, c.autoscaler)
	case "batch/v1/CronJob":
		apply(c, c.cronJob)
	case "batch/v1/Job":
		apply(c, c.job)
	case "coordination.k8s.io/v1/Lease":
		apply(c, c.lease)
	case "discovery.k8s.io/v1/EndpointSlice":
		apply(c, c.endpointSlice)
	case "networking.k8s.io/v1/Ingress":
		apply(c, c.ingress)
	case "networking.k8s.io/v1/IngressClass":
		apply(c, c.ingressClass)
	case "networking.k8s.io/v1/NetworkPolicy":
		apply(c, c.networkPolicy)
	case "node.k8s.io/v1/RuntimeClass":
		apply(c, c.runtimeClass)
	case "policy/v1/PodDisruptionBudget":
		apply(c, c.disruptionBudget)
	case "rbac.authorization.k8s.io/v1/ClusterRole":
		apply(c, c.clusterRole)
	case "rbac.authorization.k8s.io/v1/ClusterRoleBinding":
		apply(c, c.clusterRoleBinding)
	case "rbac.authorization.k8s.io/v1/Role":
		apply(c, c.role)
	case "rbac.authorization.k8s.io/v1/RoleBinding":
		apply(c, c.roleBinding)
	case "scheduling.k8s.io/v1/PriorityClass":
		apply(c, c.priorityClass)
	case "storage.k8s.io/v1/CSIDriver":
		apply(c, c.csiDriver)
	case "storage.k8s.io/v1/StorageClass":
		apply(c, c.storageClass)
	}
	return c.errs
}

type checker struct {
	object map[string]any
	minor  int
	errs   field.ErrorList
}

func apply[T any](c *checker, rule func(*T)) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.object, &typed); err != nil {
		// The cause is left out because it may quote a Secret's value.
		c.errs = append(c.errs, field.TypeInvalid(nil, nil, fmt.Sprintf("the object does not decode as %T", typed)))
		return
	}
	rule(&typed)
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

// oneOf rejects a value that is neither empty nor allowed.
func (c *checker) oneOf(path *field.Path, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		c.errs = append(c.errs, field.NotSupported(path, value, allowed))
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

func count(conditions ...bool) int {
	n := 0
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}
