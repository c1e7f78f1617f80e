package rules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Metadata checks the metadata of an object of any kind. namespace is where the object will be created. It is empty for a cluster-scoped
// kind, because the server ignores the namespace there.
func Metadata(kind schema.GroupKind, custom bool, object map[string]any, namespace string, minor int) field.ErrorList {
	c := &checker{minor: minor}
	c.object, _ = object["metadata"].(map[string]any)
	if c.object == nil {
		c.object = map[string]any{}
	}
	var meta metav1.ObjectMeta
	path := field.NewPath("metadata")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.object, &meta); err != nil {
		return field.ErrorList{field.TypeInvalid(path, nil, "does not decode as ObjectMeta")}
	}

	nameRule := apivalidation.NameIsDNSSubdomain
	if !custom {
		nameRule = c.nameRule(kind)
	}
	if meta.GenerateName != "" {
		c.reject(path.Child("generateName"), nameRule(meta.GenerateName, true)...)
	}
	if meta.Name != "" {
		c.reject(path.Child("name"), nameRule(meta.Name, false)...)
	}
	// The server generates a name for a LimitRange.
	c.require(meta.Name != "" || meta.GenerateName != "" || isAuthReview(kind) || kind.String() == "LimitRange", path.Child("name"))
	c.format(path.Child("namespace"), namespace, validation.IsDNS1123Label)
	c.labels(path.Child("labels"), meta.Labels)
	c.annotations(path.Child("annotations"), meta.Annotations)
	c.add(apivalidation.ValidateOwnerReferences(meta.OwnerReferences, path.Child("ownerReferences")))
	c.add(apivalidation.ValidateFinalizers(meta.Finalizers, path.Child("finalizers")))
	if kind.Kind != "Event" && slices.Contains([]string{
		"", "apps", "autoscaling", "batch", "discovery.k8s.io", "networking.k8s.io", "rbac.authorization.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
	}, kind.Group) {
		for i, finalizer := range meta.Finalizers {
			c.finalizerDomain(path.Child("finalizers").Index(i), finalizer)
		}
	}
	return c.errs
}

// templateMetadata checks the metadata of a claim's template, which may have only labels and annotations.
func (c *checker) templateMetadata(path *field.Path, meta *metav1.ObjectMeta) {
	c.labels(path.Child("labels"), meta.Labels)
	c.annotations(path.Child("annotations"), meta.Annotations)
	c.forbid(path, "cannot be set in this template", map[string]bool{
		"name": meta.Name != "", "generateName": meta.GenerateName != "", "namespace": meta.Namespace != "",
		"finalizers": len(meta.Finalizers) > 0, "ownerReferences": len(meta.OwnerReferences) > 0,
	})
}

func (c *checker) finalizerDomain(path *field.Path, finalizer string) {
	standard := slices.Contains([]string{"kubernetes", metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}, finalizer)
	c.rejectIf(!standard && !strings.Contains(finalizer, "/"), path, `must have a domain, as in "example.com/name"`)
}

// isAuthReview is true for kinds such as TokenReview, which the server doesn't store and which need no name.
func isAuthReview(kind schema.GroupKind) bool {
	return strings.HasSuffix(kind.Kind, "Review") && strings.HasPrefix(kind.Group, "auth")
}

func (c *checker) nameRule(kind schema.GroupKind) apivalidation.ValidateNameFunc {
	switch kind.String() {
	case "Namespace", "StatefulSet.apps":
		return apivalidation.NameIsDNSLabel
	case "Service":
		return c.serviceName
	case "CronJob.batch":
		// The controller adds 11 characters to name each Job.
		return subdomainUpTo(52)
	case "ConfigMap", "Endpoints", "LimitRange", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate",
		"ReplicationController", "ResourceQuota", "Secret", "ServiceAccount",
		"ControllerRevision.apps", "DaemonSet.apps", "Deployment.apps", "ReplicaSet.apps", "Job.batch",
		"HorizontalPodAutoscaler.autoscaling", "Lease.coordination.k8s.io", "EndpointSlice.discovery.k8s.io",
		"Ingress.networking.k8s.io", "IngressClass.networking.k8s.io", "NetworkPolicy.networking.k8s.io",
		"RuntimeClass.node.k8s.io", "PriorityClass.scheduling.k8s.io", "StorageClass.storage.k8s.io", "CSIDriver.storage.k8s.io",
		"CSIStorageCapacity.storage.k8s.io", "VolumeAttributesClass.storage.k8s.io", "ServiceCIDR.networking.k8s.io",
		"DeviceClass.resource.k8s.io", "ResourceClaim.resource.k8s.io", "ResourceClaimTemplate.resource.k8s.io",
		"FlowSchema.flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io":
		return apivalidation.NameIsDNSSubdomain
	}
	if kind.Group == "admissionregistration.k8s.io" {
		return apivalidation.NameIsDNSSubdomain
	}
	return pathSegmentName
}

func pathSegmentName(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func (c *checker) serviceName(name string, prefix bool) []string {
	// From 1.35, a feature gate may let the name start with a digit.
	if c.minor >= 35 {
		return apivalidation.NameIsDNSLabel(name, prefix)
	}
	return apivalidation.NameIsDNS1035Label(name, prefix)
}

func subdomainUpTo(length int) apivalidation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		if !prefix && len(name) > length {
			return []string{validation.MaxLenError(length)}
		}
		return apivalidation.NameIsDNSSubdomain(name, prefix)
	}
}

// labels is apimachinery's ValidateLabels with the key in the path, since messages don't show values.
func (c *checker) labels(path *field.Path, labels map[string]string) {
	for key, value := range labels {
		c.rejectKey(path, key, validation.IsQualifiedName(key))
		c.reject(path.Key(key), validation.IsValidLabelValue(value)...)
	}
}

func (c *checker) annotations(path *field.Path, annotations map[string]string) {
	for key := range annotations {
		c.rejectKey(path, key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if apivalidation.ValidateAnnotationsSize(annotations) != nil {
		c.reject(path, fmt.Sprintf("must have at most %d bytes in all", apivalidation.TotalAnnotationSizeLimitB))
	}
}

func (c *checker) rejectKey(path *field.Path, key string, reasons []string) {
	for _, reason := range reasons {
		c.reject(path.Key(key), "not a valid key: "+reason)
	}
}
