package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) resources(path *field.Path, resources corev1.ResourceRequirements) {
	c.containerResources(path.Child("limits"), resources.Limits)
	c.containerResources(path.Child("requests"), resources.Requests)
	for name, request := range resources.Requests {
		at := path.Child("requests").Key(string(name))
		limit, limited := resources.Limits[name]
		switch {
		case !canOvercommit(name):
			c.rejectIf(!limited || compareRounded(request, limit) != 0, at, "needs an equal limit, as this resource cannot be overcommitted")
		case limited:
			c.rejectIf(compareRounded(request, limit) > 0, at, "must not exceed its limit")
		}
	}
	c.hugePagesNeedCompute(path, resources)
}

func (c *checker) overhead(path *field.Path, list corev1.ResourceList) {
	c.containerResources(path, list)
	c.hugePagesNeedCompute(path, corev1.ResourceRequirements{Limits: list})
}

func (c *checker) hugePagesNeedCompute(path *field.Path, resources corev1.ResourceRequirements) {
	var hasPages, hasCompute bool
	for _, list := range []corev1.ResourceList{resources.Limits, resources.Requests} {
		for name := range list {
			hasPages, hasCompute = hasPages || isHugePages(name), hasCompute || isCompute(name)
		}
	}
	c.rejectIf(hasPages && !hasCompute, path, "must have cpu or memory when it has huge pages")
}

// podResources checks the requests and limits of the pod as a whole.
func (c *checker) podResources(spec podSpec) {
	if spec.Resources == nil {
		return
	}
	path, pod := spec.path.Child("resources"), spec.Resources
	c.rejectIf(len(pod.Claims) > 0, path.Child("claims"), "can only be set on a container")
	for listName, list := range map[string]corev1.ResourceList{"limits": pod.Limits, "requests": pod.Requests} {
		c.quantities(path.Child(listName), list)
		for name := range list {
			c.rejectIf(!isCompute(name) && !isHugePages(name), path.Child(listName).Key(string(name)), "must be cpu, memory or hugepages-<size>")
		}
	}
	for name, request := range pod.Requests {
		limit, limited := pod.Limits[name]
		c.rejectIf(limited && compareRounded(request, limit) > 0, path.Child("requests").Key(string(name)), "must not exceed its limit")
		c.rejectIf(compareRounded(totalRequest(spec, name), request) > 0, path.Child("requests").Key(string(name)), "must be at least what the containers request together")
	}
	for name, limit := range pod.Limits {
		at := path.Child("limits").Key(string(name))
		c.rejectIf(slices.ContainsFunc(spec.Containers, func(container corev1.Container) bool {
			return compareRounded(container.Resources.Limits[name], limit) > 0
		}),
			at, "must be at least each container's limit")
		// A Pod's request defaults to that of its containers.
		_, hasRequest := pod.Requests[name]
		c.rejectIf(spec.isPod && !hasRequest && compareRounded(totalRequest(spec, name), limit) > 0, at, "must be at least what the containers request together")
	}
}

// totalRequest is the most that the containers which run at one time request.
func totalRequest(spec podSpec, name corev1.ResourceName) resource.Quantity {
	var running, most resource.Quantity
	for i, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		request, isSet := container.Resources.Requests[name]
		if !isSet && spec.isPod {
			request = container.Resources.Limits[name]
		}
		total := running.DeepCopy()
		if total.Add(request); total.Cmp(most) > 0 {
			most = total
		}
		if i >= len(spec.InitContainers) || ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			running = total
		}
	}
	return most
}

func (c *checker) resourceClaims(spec podSpec) {
	declared := map[string]bool{}
	for i, claim := range spec.ResourceClaims {
		at := spec.path.Child("resourceClaims").Index(i)
		c.format(at.Child("name"), claim.Name, validation.IsDNS1123Label)
		unique(c, at.Child("name"), declared, claim.Name)
		c.rejectIf(count(claim.ResourceClaimName != nil, claim.ResourceClaimTemplateName != nil) != 1, at, "must have exactly one of resourceClaimName and resourceClaimTemplateName")
		c.formatIfSet(at.Child("resourceClaimName"), claim.ResourceClaimName, validation.IsDNS1123Subdomain)
		c.formatIfSet(at.Child("resourceClaimTemplateName"), claim.ResourceClaimTemplateName, validation.IsDNS1123Subdomain)
	}
	for path, container := range spec.allContainers() {
		for i, claim := range container.Resources.Claims {
			at := path.Child("resources", "claims").Index(i)
			c.rejectIf(claim.Name != "" && !declared[claim.Name], at.Child("name"), "names none of the pod's resourceClaims")
			c.format(at.Child("request"), claim.Request, validation.IsDNS1123Label)
			c.rejectIf(slices.ContainsFunc(container.Resources.Claims[:i], func(earlier corev1.ResourceClaim) bool {
				return earlier.Name == claim.Name && (earlier.Request == claim.Request || earlier.Request == "" || claim.Request == "")
			}), at, "overlaps an earlier entry")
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

func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func canOvercommit(name corev1.ResourceName) bool { return !isExtended(name) && !isHugePages(name) }

func (c *checker) containerResources(path *field.Path, list corev1.ResourceList) {
	c.quantities(path, list)
	for name, quantity := range list {
		at := path.Key(string(name))
		c.containerResourceName(at, name)
		c.rejectIf(isExtended(name) && quantity.MilliValue()%1000 != 0, at, "must be a whole number")
		if isHugePages(name) {
			size, err := resource.ParseQuantity(strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix))
			c.rejectIf(err != nil || size.Value() <= 0 || quantity.Value()%size.Value() != 0, at, `must be a whole number of pages, whose size is in the name, as in "hugepages-2Mi"`)
		}
	}
}

func (c *checker) containerResourceName(path *field.Path, name corev1.ResourceName) {
	standard := isCompute(name) || name == corev1.ResourceEphemeralStorage || isHugePages(name)
	c.rejectIf(!standard && !strings.Contains(string(name), "/"), path, `must be cpu, memory, ephemeral-storage, hugepages-<size>, or have a domain, as in "example.com/gpu"`)
	c.rejectIf(isExtended(name) && strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix), path, `cannot start with "requests."`)
}

func (c *checker) quantities(path *field.Path, list corev1.ResourceList) {
	for name, quantity := range list {
		c.rejectKey(path, string(name), validation.IsQualifiedName(string(name)))
		c.rejectIf(quantity.Sign() < 0, path.Key(string(name)), "must not be negative")
	}
}
