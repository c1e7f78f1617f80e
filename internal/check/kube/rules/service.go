package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

const onlyLoadBalancer = "can only be set when type is LoadBalancer"

func (c *checker) service(service *corev1.Service) {
	path, spec := specPath(), &service.Spec
	serviceType := cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	isLoadBalancer := serviceType == corev1.ServiceTypeLoadBalancer
	hasNodePorts := isLoadBalancer || serviceType == corev1.ServiceTypeNodePort
	headless := spec.ClusterIP == corev1.ClusterIPNone

	if serviceType == corev1.ServiceTypeExternalName {
		name := strings.TrimSuffix(spec.ExternalName, ".")
		c.require(name != "", path.Child("externalName"))
		c.format(path.Child("externalName"), name, validation.IsDNS1123Subdomain)
		c.forbid(path, "cannot be set when type is ExternalName", map[string]bool{
			"clusterIP": spec.ClusterIP != "", "clusterIPs": len(spec.ClusterIPs) > 0, "ipFamilies": len(spec.IPFamilies) > 0, "ipFamilyPolicy": spec.IPFamilyPolicy != nil,
		})
	} else {
		c.require(len(spec.Ports) > 0 || headless, path.Child("ports"))
		c.rejectIf(headless && hasNodePorts, path.Child("clusterIP"), "cannot be None when type is NodePort or LoadBalancer")
		c.clusterIPs(path, spec)
	}
	c.servicePorts(path.Child("ports"), spec.Ports, serviceType)
	c.labels(path.Child("selector"), spec.Selector)
	for i, address := range spec.ExternalIPs {
		c.endpointIP(path.Child("externalIPs").Index(i), address)
	}

	c.rejectIf(!isLoadBalancer && len(spec.LoadBalancerSourceRanges) > 0, path.Child("loadBalancerSourceRanges"), onlyLoadBalancer)
	c.rejectIf(!isLoadBalancer && spec.LoadBalancerClass != nil, path.Child("loadBalancerClass"), onlyLoadBalancer)
	c.formatIfSet(path.Child("loadBalancerClass"), spec.LoadBalancerClass, validation.IsQualifiedName)
	distinct(c, path.Child("ipFamilies"), spec.IPFamilies)
	c.rejectIf(slices.Contains(spec.IPFamilies, ""), path.Child("ipFamilies"), "cannot have an empty entry")
	c.rejectIf(!isLoadBalancer && spec.AllocateLoadBalancerNodePorts != nil, path.Child("allocateLoadBalancerNodePorts"), onlyLoadBalancer)
	for i, block := range spec.LoadBalancerSourceRanges {
		c.cidr(path.Child("loadBalancerSourceRanges").Index(i), strings.TrimSpace(block))
	}
	external := hasNodePorts || serviceType == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0
	c.rejectIf(!external && spec.ExternalTrafficPolicy != "", path.Child("externalTrafficPolicy"), "can only be set on a Service that is reachable from outside")
	c.rejectIf(spec.HealthCheckNodePort != 0 && (!isLoadBalancer || spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal),
		path.Child("healthCheckNodePort"), onlyLoadBalancer+" and externalTrafficPolicy is Local")
	if config := spec.SessionAffinityConfig; spec.SessionAffinity == corev1.ServiceAffinityClientIP && config != nil && config.ClientIP != nil {
		between(c, path.Child("sessionAffinityConfig", "clientIP", "timeoutSeconds"), config.ClientIP.TimeoutSeconds, 1, 86400)
	}
	c.rejectIf(spec.HealthCheckNodePort > 65535, path.Child("healthCheckNodePort"), "must be at most 65535")
	if c.minor >= 31 {
		oneOfIfSet(c, path.Child("trafficDistribution"), spec.TrafficDistribution, "PreferClose", "PreferSameNode", "PreferSameZone")
	}
	c.serviceAnnotations(service)
}

func (c *checker) serviceAnnotations(service *corev1.Service) {
	path := field.NewPath("metadata", "annotations")
	mode, hasMode := service.Annotations[corev1.AnnotationTopologyMode]
	hints, hasHints := service.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	c.rejectIf(hasMode && hasHints && mode != hints, path.Key(corev1.AnnotationTopologyMode), "must agree with "+corev1.DeprecatedAnnotationTopologyAwareHints)

	ranges, hasRanges := service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]
	if !hasRanges || len(service.Spec.LoadBalancerSourceRanges) > 0 {
		return
	}
	at := path.Key(corev1.AnnotationLoadBalancerSourceRangesKey)
	c.rejectIf(service.Spec.Type != corev1.ServiceTypeLoadBalancer, at, onlyLoadBalancer)
	if strings.TrimSpace(ranges) != "" {
		for block := range strings.SplitSeq(ranges, ",") {
			c.cidr(at, strings.TrimSpace(block))
		}
	}
}

func (c *checker) clusterIPs(path *field.Path, spec *corev1.ServiceSpec) {
	addresses, headless := spec.ClusterIPs, spec.ClusterIP == corev1.ClusterIPNone
	if spec.ClusterIP != "" && !headless {
		c.ip(path.Child("clusterIP"), spec.ClusterIP)
	}
	if len(addresses) == 0 {
		addresses = []string{spec.ClusterIP}
	}
	at := path.Child("clusterIPs")
	c.rejectIf(addresses[0] != spec.ClusterIP, at, "must start with the value of clusterIP")
	c.rejectIf(headless && len(addresses) > 1, at, `cannot have other entries beside "None"`)
	c.onePerFamily(at, addresses)
	for i, address := range addresses {
		if i > 0 {
			c.ip(at.Index(i), address)
		}
		if i < len(spec.IPFamilies) && netutils.ParseIPSloppy(address) != nil {
			c.rejectIf(netutils.IsIPv6String(address) != (spec.IPFamilies[i] == corev1.IPv6Protocol), path.Child("ipFamilies").Index(i), "must be the family of the cluster IP")
		}
	}
	// Only a headless Service without a selector is dual-stack by default.
	isSingle := ptr.Deref(spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicySingleStack || spec.IPFamilyPolicy == nil && (!headless || len(spec.Selector) > 0)
	c.rejectIf(isSingle && max(len(addresses), len(spec.IPFamilies)) > 1, path.Child("ipFamilyPolicy"), "must be PreferDualStack or RequireDualStack for two IP families")
}

// onePerFamily checks a list of addresses or ranges.
func (c *checker) onePerFamily(path *field.Path, list []string) {
	isIPv6 := func(text string) bool { return netutils.IsIPv6String(text) || netutils.IsIPv6CIDRString(text) }
	c.rejectIf(len(list) > 2 || len(list) == 2 && isIPv6(list[0]) == isIPv6(list[1]), path, "can have only one entry for each IP family")
}

func (c *checker) servicePorts(path *field.Path, ports []corev1.ServicePort, serviceType corev1.ServiceType) {
	names, numbers, nodePorts := map[string]bool{}, map[hostPort]bool{}, map[hostPort]bool{}
	for i, port := range ports {
		at, protocol := path.Index(i), cmp.Or(port.Protocol, corev1.ProtocolTCP)
		c.portName(at.Child("name"), port.Name, len(ports))
		unique(c, at.Child("name"), names, port.Name)
		c.port(at.Child("port"), port.Port)
		unique(c, at.Child("port"), numbers, hostPort{protocol: protocol, port: port.Port})
		if port.TargetPort.IntVal != 0 || port.TargetPort.StrVal != "" {
			c.portOrName(at.Child("targetPort"), port.TargetPort)
		}
		c.formatIfSet(at.Child("appProtocol"), port.AppProtocol, validation.IsQualifiedName)
		if port.NodePort != 0 && serviceType != corev1.ServiceTypeExternalName {
			c.rejectIf(serviceType == corev1.ServiceTypeClusterIP, at.Child("nodePort"), "cannot be set when type is ClusterIP")
			// The node port range is a cluster setting, and a dry run accepts a negative port.
			c.rejectIf(port.NodePort > 65535, at.Child("nodePort"), "must be at most 65535")
			unique(c, at.Child("nodePort"), nodePorts, hostPort{protocol: protocol, port: port.NodePort})
		}
	}
}

func (c *checker) portName(path *field.Path, name string, ports int) {
	c.rejectIf(name == "" && ports > 1, path, "must be set when there is more than one port")
	c.format(path, name, validation.IsDNS1123Label)
}
