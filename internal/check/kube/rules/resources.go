package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) resources(path *field.Path, resources corev1.ResourceRequirements) {
	c.containerResources(path.Child("limits"), resources.Limits)
	c.containerResources(path.Child("requests"), resources.Requests)
	for name, request := range resources.Requests {
		at := path.Child("requests").Key(string(name))
		limit, limited := resources.Limits[name]
		switch {
		case isExtended(name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
			c.rejectIf(!limited || compareRounded(request, limit) != 0, at, "needs an equal limit, as this resource cannot be overcommitted")
		case limited:
			c.rejectIf(compareRounded(request, limit) > 0, at, "must not exceed its limit")
		}
	}
}

// compareRounded compares as the server does, after rounding up to thousandths.
func compareRounded(a, b resource.Quantity) int {
	a, b = a.DeepCopy(), b.DeepCopy()
	a.RoundUp(resource.Milli)
	b.RoundUp(resource.Milli)
	return a.Cmp(b)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func (c *checker) containerResources(path *field.Path, list corev1.ResourceList) {
	c.quantities(path, list)
	for name, quantity := range list {
		standard := slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name) ||
			strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
		at := path.Key(string(name))
		c.rejectIf(!standard && !strings.Contains(string(name), "/"), at, `must be cpu, memory, ephemeral-storage, hugepages-<size>, or have a domain, as in "example.com/gpu"`)
		c.rejectIf(isExtended(name) && quantity.MilliValue()%1000 != 0, at, "must be a whole number")
	}
}

func (c *checker) quantities(path *field.Path, list corev1.ResourceList) {
	for name, quantity := range list {
		c.rejectKey(path, string(name), validation.IsQualifiedName(string(name)))
		c.rejectIf(quantity.Sign() < 0, path.Key(string(name)), "must not be negative")
	}
}

func (c *checker) resourceQuota(quota *corev1.ResourceQuota) {
	path := specPath().Child("hard")
	c.quantities(path, quota.Spec.Hard)
	for name := range quota.Spec.Hard {
		if !strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceHugePagesPrefix) {
			c.oneOf(path.Key(string(name)), string(name),
				"cpu", "memory", "ephemeral-storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage",
				"requests.cpu", "requests.memory", "requests.ephemeral-storage", "requests.storage",
				"configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas", "secrets",
				"services", "services.loadbalancers", "services.nodeports")
		}
	}
}

func (c *checker) limitRange(limits *corev1.LimitRange) {
	types := map[corev1.LimitType]bool{}
	for i, item := range limits.Spec.Limits {
		at := specPath().Child("limits").Index(i)
		if !strings.Contains(string(item.Type), "/") {
			c.oneOf(at.Child("type"), string(item.Type), "Container", "PersistentVolumeClaim", "Pod")
		}
		unique(c, at.Child("type"), types, item.Type)
		switch item.Type {
		case corev1.LimitTypePod:
			c.rejectIf(len(item.Default)+len(item.DefaultRequest) > 0, at, "cannot have default or defaultRequest when type is Pod")
		case corev1.LimitTypePersistentVolumeClaim:
			_, hasMin := item.Min[corev1.ResourceStorage]
			_, hasMax := item.Max[corev1.ResourceStorage]
			c.rejectIf(!hasMin && !hasMax, at, "must have a min or max for storage")
		}
		ascending := []struct {
			name string
			list corev1.ResourceList
		}{{"min", item.Min}, {"defaultRequest", item.DefaultRequest}, {"default", item.Default}, {"max", item.Max}}
		for j, lower := range ascending {
			for _, upper := range ascending[j+1:] {
				for name, quantity := range lower.list {
					bound, bounded := upper.list[name]
					c.rejectIf(bounded && compareRounded(quantity, bound) > 0, at.Child(lower.name).Key(string(name)), "must not exceed "+upper.name)
				}
			}
		}
	}
}
