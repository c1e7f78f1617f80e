package rules

import (
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) resourceClaim(claim *resourcev1.ResourceClaim) {
	c.deviceClaim(specPath().Child("devices"), claim.Spec.Devices)
}

func (c *checker) resourceClaimTemplate(template *resourcev1.ResourceClaimTemplate) {
	c.templateMetadata(specPath().Child("metadata"), &template.Spec.ObjectMeta)
	c.deviceClaim(specPath().Child("spec", "devices"), template.Spec.Spec.Devices)
}

func (c *checker) deviceClass(class *resourcev1.DeviceClass) {
	c.deviceSelectors(specPath().Child("selectors"), class.Spec.Selectors)
	for i, config := range class.Spec.Config {
		c.deviceConfig(specPath().Child("config").Index(i), config.DeviceConfiguration)
	}
}

func (c *checker) deviceClaim(path *field.Path, claim resourcev1.DeviceClaim) {
	names := map[string]bool{}
	for i, request := range claim.Requests {
		at := path.Child("requests").Index(i)
		c.requireFormat(at.Child("name"), request.Name, validation.IsDNS1123Label)
		unique(c, at.Child("name"), names, request.Name)
		c.rejectIf(count(request.Exactly != nil, len(request.FirstAvailable) > 0) != 1, at, "must have exactly one of exactly and firstAvailable")
		if exactly := request.Exactly; exactly != nil {
			c.deviceRequest(at.Child("exactly"), resourcev1.DeviceSubRequest{
				DeviceClassName: exactly.DeviceClassName, Selectors: exactly.Selectors, AllocationMode: exactly.AllocationMode, Count: exactly.Count,
			})
		}
		for j, choice := range request.FirstAvailable {
			at := at.Child("firstAvailable").Index(j)
			c.requireFormat(at.Child("name"), choice.Name, validation.IsDNS1123Label)
			unique(c, at.Child("name"), names, request.Name+"/"+choice.Name)
			c.deviceRequest(at, choice)
		}
	}
	refersToRequests := func(owner *field.Path, requests []string) {
		distinct(c, owner.Child("requests"), requests)
		for i, name := range requests {
			c.rejectIf(!names[name], owner.Child("requests").Index(i), "names none of the claim's requests")
		}
	}
	for i, constraint := range claim.Constraints {
		at := path.Child("constraints").Index(i)
		refersToRequests(at, constraint.Requests)
		c.require(constraint.MatchAttribute != nil || constraint.DistinctAttribute != nil, at.Child("matchAttribute"))
		c.rejectIf(constraint.MatchAttribute != nil && !strings.Contains(string(*constraint.MatchAttribute), "/"), at.Child("matchAttribute"), `must have a domain, as in "example.com/name"`)
	}
	for i, config := range claim.Config {
		refersToRequests(path.Child("config").Index(i), config.Requests)
		c.deviceConfig(path.Child("config").Index(i), config.DeviceConfiguration)
	}
}

func (c *checker) deviceRequest(path *field.Path, request resourcev1.DeviceSubRequest) {
	c.requireFormat(path.Child("deviceClassName"), request.DeviceClassName, validation.IsDNS1123Subdomain)
	c.deviceSelectors(path.Child("selectors"), request.Selectors)
	c.oneOf(path.Child("allocationMode"), string(request.AllocationMode), "All", "ExactCount")
	atLeast(c, path.Child("count"), &request.Count, 0)
	c.rejectIf(request.AllocationMode == resourcev1.DeviceAllocationModeAll && request.Count != 0, path.Child("count"), "cannot be set when allocationMode is All")
}

func (c *checker) deviceSelectors(path *field.Path, selectors []resourcev1.DeviceSelector) {
	for i, selector := range selectors {
		c.requireFormat(path.Index(i).Child("cel", "expression"), ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression, isExpression)
	}
}

func (c *checker) deviceConfig(path *field.Path, config resourcev1.DeviceConfiguration) {
	opaque := ptr.Deref(config.Opaque, resourcev1.OpaqueDeviceConfiguration{})
	c.requireFormat(path.Child("opaque", "driver"), opaque.Driver, isDriverName)
	c.require(len(opaque.Parameters.Raw) > 0, path.Child("opaque", "parameters"))
}
