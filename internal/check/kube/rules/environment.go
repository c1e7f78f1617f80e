package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) environment(path *field.Path, container *corev1.Container) {
	nameRule := validation.IsRelaxedEnvVarName
	if c.minor < 32 {
		nameRule = validation.IsEnvVarName
	}
	for i, variable := range container.Env {
		at := path.Child("env").Index(i)
		c.format(at.Child("name"), variable.Name, nameRule)
		if variable.ValueFrom != nil {
			c.rejectIf(variable.Value != "", at.Child("valueFrom"), "cannot be set together with value")
			c.valueFrom(at.Child("valueFrom"), variable.ValueFrom)
		}
	}
	for i, source := range container.EnvFrom {
		at := path.Child("envFrom").Index(i)
		c.format(at.Child("prefix"), source.Prefix, nameRule)
		c.rejectIf(count(source.ConfigMapRef != nil, source.SecretRef != nil) != 1, at, "must have exactly one of configMapRef and secretRef")
		if source.ConfigMapRef != nil {
			c.envSourceName(at.Child("configMapRef", "name"), source.ConfigMapRef.Name)
		}
		if source.SecretRef != nil {
			c.envSourceName(at.Child("secretRef", "name"), source.SecretRef.Name)
		}
	}
}

func (c *checker) envSourceName(path *field.Path, name string) {
	// The server validates this name as a prefix, so it may end in a dash.
	c.requireFormat(path, name, func(name string) []string { return subdomainUpTo(validation.DNS1123SubdomainMaxLength)(name, true) })
}

func (c *checker) valueFrom(path *field.Path, source *corev1.EnvVarSource) {
	sources := count(source.FieldRef != nil, source.ResourceFieldRef != nil, source.ConfigMapKeyRef != nil, source.SecretKeyRef != nil)
	c.rejectIf(sources > 1 || sources == 0 && source.FileKeyRef == nil, path, "must have exactly one source")
	if ref := source.FieldRef; ref != nil {
		c.podField(path.Child("fieldRef"), ref, "spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}
	if ref := source.ResourceFieldRef; ref != nil {
		c.resourceField(path.Child("resourceFieldRef"), ref)
	}
	if ref := source.ConfigMapKeyRef; ref != nil {
		c.keyReference(path.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.SecretKeyRef; ref != nil {
		c.keyReference(path.Child("secretKeyRef"), ref.Name, ref.Key)
	}
}

func (c *checker) keyReference(path *field.Path, name, key string) {
	c.requireFormat(path.Child("name"), name, validation.IsDNS1123Subdomain)
	c.format(path.Child("key"), key, validation.IsConfigMapKey)
}

func (c *checker) podField(path *field.Path, ref *corev1.ObjectFieldSelector, alsoAllowed ...string) {
	c.oneOf(path.Child("apiVersion"), ref.APIVersion, "v1")
	allowed := slices.Concat([]string{"metadata.name", "metadata.namespace", "metadata.uid"}, alsoAllowed)
	name, key, _ := strings.Cut(ref.FieldPath, "['")
	key, hasKey := strings.CutSuffix(key, "']")
	switch at := path.Child("fieldPath"); {
	case hasKey && name == "metadata.labels":
		c.reject(at, validation.IsQualifiedName(key)...)
	case hasKey && name == "metadata.annotations":
		c.reject(at, validation.IsQualifiedName(strings.ToLower(key))...)
	// spec.host is an old name for spec.nodeName.
	case ref.FieldPath != "spec.host" || !slices.Contains(allowed, "spec.nodeName"):
		c.oneOf(at, ref.FieldPath, allowed...)
	}
}

func (c *checker) resourceField(path *field.Path, ref *corev1.ResourceFieldSelector) {
	if !strings.HasPrefix(ref.Resource, "limits.hugepages-") && !strings.HasPrefix(ref.Resource, "requests.hugepages-") {
		c.oneOf(path.Child("resource"), ref.Resource, "limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")
	}
	switch at := path.Child("divisor"); {
	case ref.Divisor.IsZero():
	case strings.HasSuffix(ref.Resource, ".cpu"):
		c.oneOf(at, ref.Divisor.String(), "1m", "1")
	default:
		c.oneOf(at, ref.Divisor.String(), "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
	}
}
