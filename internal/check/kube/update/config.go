package update

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"
)

func (c *checker) configMap(stored, next *corev1.ConfigMap) {
	if ptr.Deref(stored.Immutable, false) {
		immutable(c, "immutable", stored.Immutable, next.Immutable)
		c.frozen("data", same(stored.Data, next.Data))
		c.frozen("binaryData", same(stored.BinaryData, next.BinaryData))
	}
}

func (c *checker) secret(stored, next *corev1.Secret) {
	immutable(c, "type", stored.Type, next.Type)
	if ptr.Deref(stored.Immutable, false) {
		immutable(c, "immutable", stored.Immutable, next.Immutable)
		c.frozen("data", same(stored.Data, next.Data))
	}
}

func (c *checker) frozen(path string, isSame bool) {
	if !isSame {
		c.refuse(path, "can't be changed while immutable is true")
	}
}

func (c *checker) resourceQuota(stored, next *corev1.ResourceQuota) {
	asSet := func(scopes []corev1.ResourceQuotaScope) []corev1.ResourceQuotaScope {
		return slices.Compact(slices.Sorted(slices.Values(scopes)))
	}
	immutable(c, "spec.scopes", asSet(stored.Spec.Scopes), asSet(next.Spec.Scopes))
}

func (c *checker) roleBinding(stored, next *rbacv1.RoleBinding) {
	immutable(c, "roleRef", stored.RoleRef, next.RoleRef)
}

func (c *checker) clusterRoleBinding(stored, next *rbacv1.ClusterRoleBinding) {
	immutable(c, "roleRef", stored.RoleRef, next.RoleRef)
}

func (c *checker) priorityClass(stored, next *schedulingv1.PriorityClass) {
	immutable(c, "value", stored.Value, next.Value)
	immutable(c, "preemptionPolicy", stored.PreemptionPolicy, next.PreemptionPolicy)
}

func (c *checker) runtimeClass(stored, next *nodev1.RuntimeClass) {
	immutable(c, "handler", stored.Handler, next.Handler)
}

func (c *checker) resourceClaim(stored, next *resourcev1.ResourceClaim) {
	immutable(c, "spec", stored.Spec, next.Spec)
}

func (c *checker) resourceClaimTemplate(stored, next *resourcev1.ResourceClaimTemplate) {
	immutable(c, "spec", stored.Spec, next.Spec)
}
