package update

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
)

// service compares addresses and ports only where both manifests have them. The server keeps a value that is left out, and a value
// that is new may be the one that it allocated.
func (c *checker) service(stored, next *corev1.Service) {
	was, now := &stored.Spec, &next.Spec
	if was.Type == corev1.ServiceTypeExternalName || now.Type == corev1.ServiceTypeExternalName {
		return
	}
	isHeadless := was.ClusterIP == corev1.ClusterIPNone
	switch {
	case now.ClusterIP == corev1.ClusterIPNone || was.ClusterIP != "" && now.ClusterIP != "":
		immutable(c, "spec.clusterIP", was.ClusterIP, now.ClusterIP)
	case isHeadless && (now.Type == corev1.ServiceTypeNodePort || now.Type == corev1.ServiceTypeLoadBalancer):
		c.refuse("spec.clusterIP", "stays None, which a NodePort or LoadBalancer Service can't have")
	}
	if !isHeadless && len(was.IPFamilies) > 0 && len(now.IPFamilies) > 0 {
		immutable(c, "spec.ipFamilies[0]", was.IPFamilies[0], now.IPFamilies[0])
	}
	if was.Type != corev1.ServiceTypeLoadBalancer || now.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	// On EKS, a webhook gives a new Service one of these classes.
	if slices.Contains([]string{"service.k8s.aws/nlb", "eks.amazonaws.com/nlb"}, ptr.Deref(now.LoadBalancerClass, "")) {
		keepUnknown(&was.LoadBalancerClass, now.LoadBalancerClass)
	}
	immutable(c, "spec.loadBalancerClass", was.LoadBalancerClass, now.LoadBalancerClass)
	if was.HealthCheckNodePort != 0 && now.HealthCheckNodePort != 0 {
		immutable(c, "spec.healthCheckNodePort", was.HealthCheckNodePort, now.HealthCheckNodePort)
	}
}

func (c *checker) endpointSlice(stored, next *discoveryv1.EndpointSlice) {
	immutable(c, "addressType", stored.AddressType, next.AddressType)
}

func (c *checker) ingressClass(stored, next *networkingv1.IngressClass) {
	immutable(c, "spec.controller", stored.Spec.Controller, next.Spec.Controller)
}

func (c *checker) ipAddress(stored, next *networkingv1.IPAddress) {
	immutable(c, "spec.parentRef", stored.Spec.ParentRef, next.Spec.ParentRef)
}

func (c *checker) serviceCIDR(stored, next *networkingv1.ServiceCIDR) {
	was, now := stored.Spec.CIDRs, next.Spec.CIDRs
	// A range of the other IP family may be added.
	immutable(c, "spec.cidrs", was, now[:min(len(was), len(now))])
}
