package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
)

// The API server never applies the OpenAPI schema of a built-in kind. The schema is generated from comments, and the validation code is
// written separately. This file lists where the two are known to agree on enums and required fields.

func enforcesSchema(gvk schema.GroupVersionKind) bool {
	return (gvk.Version == "v1" || gvk.Version == "v2") && gvk.Kind != "Event" && slices.Contains([]string{
		"", "admissionregistration.k8s.io", "apps", "autoscaling", "batch", "certificates.k8s.io", "discovery.k8s.io",
		"flowcontrol.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "policy", "rbac.authorization.k8s.io",
		"scheduling.k8s.io", "storage.k8s.io",
	}, gvk.Group)
}

// isValidated is false for a field that the server ignores on create, or drops while its feature gate is off.
func isValidated(typeName, name string, minor int) bool {
	switch name {
	case "status", "metadata", "stopSignal", "restartPolicyRules":
		return false
	case "procMount", "resizePolicy", "supplementalGroupsPolicy":
		return minor >= 33
	case "resourceClaims", "claims":
		return minor >= 34
	case "clusterTrustBundle", "podCertificate":
		return typeName != "VolumeProjection"
	case "selector":
		return typeName != "MetricIdentifier"
	case "appArmorProfile":
		return minor >= 30
	}
	return true
}

// keepsEmpty is true if the server leaves an empty string at path empty. Most get a default, except in lists and pointer fields.
func keepsEmpty(path string) bool {
	return strings.HasSuffix(path, "]") || slices.Contains([]string{
		"completionMode", "failurePolicy", "fsGroupChangePolicy", "matchPolicy", "mountPropagation", "nodeAffinityPolicy",
		"nodeTaintsPolicy", "preemptionPolicy", "procMount", "reinvocationPolicy", "unhealthyPodEvictionPolicy",
		"volumeBindingMode", "volumeMode",
	}, path[strings.LastIndexByte(path, '.')+1:])
}

// mustBeSet is false for a field that the schema requires but the server accepts empty.
func mustBeSet(typeName, name string, s *catalog.Schema) bool {
	// A missing number decodes to 0, which only package rules can check.
	if s == nil || s.Type == "integer" || s.Type == "boolean" {
		return false
	}
	switch typeName + "." + name {
	case "CSIDriver.spec", "CSINode.spec", "CSINodeSpec.drivers", "EndpointSlice.endpoints", "HTTPHeader.value",
		"LimitRangeSpec.limits", "NetworkPolicySpec.podSelector", "PodFailurePolicy.rules",
		"PodFailurePolicyOnPodConditionsPattern.status", "PreferredSchedulingTerm.preference", "RoleRef.apiGroup",
		"ScaleIOPersistentVolumeSource.secretRef", "ScaleIOVolumeSource.secretRef", "StatefulSetSpec.serviceName",
		"Sysctl.value", "TokenRequest.audience":
		return false
	}
	return true
}
