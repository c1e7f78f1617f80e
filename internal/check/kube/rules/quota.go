package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// These are the resources that a quota can limit, apart from huge pages and those with a domain.
var (
	computeQuotas = []string{
		"cpu", "memory", "ephemeral-storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage",
		"requests.cpu", "requests.memory", "requests.ephemeral-storage", "requests.storage",
	}
	objectQuotas = []string{
		"configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas", "secrets",
		"services", "services.loadbalancers", "services.nodeports",
	}
	standardQuotas = slices.Concat(computeQuotas, objectQuotas)
)

func (c *checker) resourceQuota(quota *corev1.ResourceQuota) {
	path, spec := specPath().Child("hard"), &quota.Spec
	c.quantities(path, spec.Hard)
	for name, quantity := range spec.Hard {
		if !strings.Contains(string(name), "/") && !isHugePagesQuota(name) {
			c.oneOf(path.Key(string(name)), string(name), standardQuotas...)
		}
		isCount := slices.Contains(objectQuotas, string(name)) || isExtended(name) && !strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
		c.rejectIf(isCount && quantity.MilliValue()%1000 != 0, path.Key(string(name)), "must be a whole number")
	}
	c.quotaScopes(specPath().Child("scopes"), spec.Scopes, spec.Hard)
	if spec.ScopeSelector == nil {
		return
	}
	var scopes []corev1.ResourceQuotaScope
	path = specPath().Child("scopeSelector", "matchExpressions")
	for i, requirement := range spec.ScopeSelector.MatchExpressions {
		at, scope, operator := path.Index(i), requirement.ScopeName, requirement.Operator
		scopes = append(scopes, scope)
		c.rejectIf(operator != corev1.ScopeSelectorOpExists && slices.Contains([]corev1.ResourceQuotaScope{"BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "CrossNamespacePodAffinity"}, scope),
			at.Child("operator"), "must be Exists for this scope")
		c.operatorValues(at.Child("values"), string(operator), requirement.Values)
	}
	c.quotaScopes(path, scopes, spec.Hard)
}

func isHugePagesQuota(name corev1.ResourceName) bool {
	return isHugePages(corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix)))
}

func (c *checker) quotaScopes(path *field.Path, scopes []corev1.ResourceQuotaScope, hard corev1.ResourceList) {
	for _, scope := range scopes {
		c.rejectIf(slices.Contains(scopes, "Not"+scope), path, fmt.Sprintf("cannot have both %s and Not%s", scope, scope))
		var allowed []string
		switch scope {
		case "BestEffort":
			allowed = []string{"pods"}
		case "NotBestEffort", "Terminating", "NotTerminating", "PriorityClass", "CrossNamespacePodAffinity":
			allowed = []string{"pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"}
		case "VolumeAttributesClass":
			allowed = []string{"persistentvolumeclaims", "requests.storage"}
		default:
			continue
		}
		for name := range hard {
			c.rejectIf((slices.Contains(standardQuotas, string(name)) || isHugePagesQuota(name)) && !slices.Contains(allowed, string(name)),
				specPath().Child("hard").Key(string(name)), fmt.Sprintf("cannot be limited in the scope %s", scope))
		}
	}
}

func (c *checker) limitRange(limits *corev1.LimitRange) {
	types := map[corev1.LimitType]bool{}
	for i, item := range limits.Spec.Limits {
		at := specPath().Child("limits").Index(i)
		if !strings.Contains(string(item.Type), "/") {
			c.oneOf(at.Child("type"), string(item.Type), "Container", "PersistentVolumeClaim", "Pod")
		} else {
			c.reject(at.Child("type"), validation.IsQualifiedName(string(item.Type))...)
		}
		c.limitNames(at, item)
		c.limitRatios(at.Child("maxLimitRequestRatio"), item)
		for name, request := range item.DefaultRequest {
			limit, limited := item.Default[name]
			// A container's default limit is its max, unless it is set.
			if !limited && item.Type == corev1.LimitTypeContainer {
				limit, limited = item.Max[name]
			}
			c.rejectIf(limited && !canOvercommit(name) && compareRounded(request, limit) < 0, at.Child("defaultRequest").Key(string(name)), "must equal default, as this resource cannot be overcommitted")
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

func (c *checker) limitNames(path *field.Path, item corev1.LimitRangeItem) {
	for listName, list := range map[string]corev1.ResourceList{
		"min": item.Min, "max": item.Max, "default": item.Default, "defaultRequest": item.DefaultRequest, "maxLimitRequestRatio": item.MaxLimitRequestRatio,
	} {
		for name := range list {
			c.rejectKey(path.Child(listName), string(name), validation.IsQualifiedName(string(name)))
			if at := path.Child(listName).Key(string(name)); item.Type == corev1.LimitTypePod || item.Type == corev1.LimitTypeContainer {
				c.containerResourceName(at, name)
			} else {
				standard := name == corev1.ResourceStorage || slices.Contains(standardQuotas, string(name)) || isHugePagesQuota(name)
				c.rejectIf(!standard && !strings.Contains(string(name), "/"), at, "must be a standard resource, such as storage, or have a domain")
			}
		}
	}
}

func (c *checker) limitRatios(path *field.Path, item corev1.LimitRangeItem) {
	for name, ratio := range item.MaxLimitRequestRatio {
		at := path.Key(string(name))
		c.rejectIf(compareRounded(ratio, *resource.NewQuantity(1, resource.DecimalSI)) < 0, at, "must be at least 1")
		least, hasMin := item.Min[name]
		most, hasMax := item.Max[name]
		// The server rounds larger quantities differently.
		if hasMin && hasMax && max(ratio.Value(), least.Value(), most.Value()) < resource.MaxMilliValue {
			c.rejectIf(float64(ratio.MilliValue())/1000 > float64(most.MilliValue())/float64(least.MilliValue()), at, "must not exceed max divided by min")
		}
	}
}
