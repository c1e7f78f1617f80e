package kube

import (
	"cmp"
	"encoding/base64"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// decode records the errors that the API server's strict decoder would return when reading value into the Go type of a definition. If
// enforce is true, it also checks the definition's enums and required fields.
func (r *objectCheck) decode(value any, definition string, path *field.Path, enforce bool) {
	r.decodeValue(value, &catalog.Schema{Ref: definition}, path, enforce)
}

func (r *objectCheck) decodeValue(value any, s *catalog.Schema, path *field.Path, enforce bool) {
	// Null decodes into any type.
	if value == nil || s == nil {
		return
	}
	definition := s.Ref
	if definition != "" {
		var err error
		if s, err = r.catalog.Schema(definition); err != nil {
			r.err = cmp.Or(r.err, err)
			return
		}
	}
	if reason := mismatch(value, s); reason != "" {
		r.wrongType = true
		r.errs = append(r.errs, field.TypeInvalid(path, nil, reason))
		return
	}
	switch value := value.(type) {
	case string:
		if enforce && len(s.Enum) > 0 && !slices.Contains(s.Enum, value) && (value != "" || keepsEmpty(path.String())) {
			r.errs = append(r.errs, field.NotSupported(path, value, s.Enum))
		}
	case []any:
		for i, item := range value {
			if item == nil {
				item = zeroOf(s.Items)
			}
			r.decodeValue(item, s.Items, path.Index(i), enforce)
		}
	case map[string]any:
		r.decodeFields(value, s, shortName(definition), path, enforce)
	}
}

func (r *objectCheck) decodeFields(fields map[string]any, s *catalog.Schema, typeName string, path *field.Path, enforce bool) {
	for name, value := range fields {
		property, known := s.Properties[name]
		switch {
		case known:
			r.decodeValue(value, property, path.Child(name), enforce && isValidated(typeName, name, r.minor))
		case s.AdditionalProperties != nil:
			r.decodeValue(value, s.AdditionalProperties, path.Key(name), enforce)
		case len(s.Properties) > 0:
			r.unknown = append(r.unknown, custom.Unknown{Path: path.Child(name).String(), Name: name, Known: slices.Collect(maps.Keys(s.Properties))})
		}
	}
	if !enforce {
		return
	}
	for _, name := range s.Required {
		if isEmpty(fields[name]) && mustBeSet(typeName, name, s.Properties[name]) {
			r.errs = append(r.errs, field.Required(path.Child(name), ""))
		}
	}
}

// zeroOf returns the value that a null list item decodes to, in the cases where that value may be invalid.
func zeroOf(s *catalog.Schema) any {
	switch {
	case s != nil && s.Ref != "":
		return map[string]any{}
	case s != nil && len(s.Enum) > 0:
		return ""
	}
	return nil
}

// shortName turns "io.k8s.api.core.v1.PodSpec" into "PodSpec".
func shortName(definition string) string {
	return definition[strings.LastIndexByte(definition, '.')+1:]
}

func isEmpty(value any) bool {
	items, isList := value.([]any)
	return value == nil || value == "" || isList && len(items) == 0
}

// mismatch returns why a non-null value doesn't decode as the schema's type, or "" if it does. It never quotes the value.
func mismatch(value any, s *catalog.Schema) string {
	text, isText := value.(string)
	switch {
	case s.Format == catalog.FormatQuantity:
		if isText {
			_, err := resource.ParseQuantity(strings.TrimSpace(text))
			return unless(err == nil, `must be a quantity, such as "500m", "128Mi" or "2Gi"`)
		}
		return expect(isNumber(value), "a quantity", value)
	case s.Format == catalog.FormatIntOrString:
		return expect(isText || isInteger(value, math.MaxInt32), "a 32-bit integer or a string", value)
	case s.Format == catalog.FormatByte && isText:
		_, err := base64.StdEncoding.DecodeString(text)
		return unless(err == nil, "must be in base64")
	case s.Format == catalog.FormatByte:
		// Go reads bytes from a list of numbers too.
		_, isList := value.([]any)
		return expect(isList, "a string in base64", value)
	case s.Format == catalog.FormatDateTime && isText:
		_, err := time.Parse(time.RFC3339, text)
		return unless(err == nil, `must be a time such as "2006-01-02T15:04:05Z"`)
	}
	switch s.Type {
	case "string":
		return expect(isText, "a string", value)
	case "boolean":
		_, ok := value.(bool)
		return expect(ok, "a boolean", value)
	case "number":
		return expect(isNumber(value), "a number", value)
	case "integer":
		if !isNumber(value) {
			return expect(false, "an integer", value)
		}
		if s.Format == catalog.FormatInt32 {
			return unless(isInteger(value, math.MaxInt32), "must be a whole number that fits in 32 bits")
		}
		return unless(isInteger(value, math.MaxInt64), "must be a whole number that fits in 64 bits")
	case "array":
		_, ok := value.([]any)
		return expect(ok, "a list", value)
	case "object":
		_, ok := value.(map[string]any)
		return expect(ok, "a map", value)
	}
	return ""
}

func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}

func expect(ok bool, want string, got any) string {
	if ok {
		return ""
	}
	return "must be " + want + ", not " + yamlfile.Describe(got)
}

func isNumber(value any) bool {
	switch value.(type) {
	case int64, float64:
		return true
	}
	return false
}

func isInteger(value any, largest int64) bool {
	switch number := value.(type) {
	case int64:
		return number <= largest && number >= -largest-1
	case float64:
		// Clients send 1.0 as 1.
		return number == math.Trunc(number) && math.Abs(number) < float64(largest)
	}
	return false
}

// The API server never applies the OpenAPI schema of a built-in kind. The schema is generated from comments, and the validation code is
// written separately. The functions below list where the two are known to agree on enums and required fields.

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
	case "image":
		return typeName != "Volume" || minor >= 35
	case "dataSource", "dataSourceRef":
		// Package rules knows when the server drops them.
		return false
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
		"completionMode", "failurePolicy", "fsGroupChangePolicy", "internalTrafficPolicy", "ipFamilyPolicy",
		"matchPolicy", "mountPropagation", "nodeAffinityPolicy",
		"nodeTaintsPolicy", "podReplacementPolicy", "preemptionPolicy", "procMount", "reinvocationPolicy", "unhealthyPodEvictionPolicy",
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
	case "CSIDriver.spec", "CSINode.spec", "CSINodeSpec.drivers", "EndpointSlice.endpoints", "ForNode.name", "ForZone.name", "HTTPHeader.value",
		"LimitRangeSpec.limits", "NetworkPolicySpec.podSelector", "PodFailurePolicy.rules",
		"PodFailurePolicyOnPodConditionsPattern.status", "PreferredSchedulingTerm.preference", "RoleRef.apiGroup",
		"ScaleIOPersistentVolumeSource.secretRef", "ScaleIOVolumeSource.secretRef", "StatefulSetSpec.serviceName",
		"Sysctl.value", "TokenRequest.audience":
		return false
	}
	return true
}
