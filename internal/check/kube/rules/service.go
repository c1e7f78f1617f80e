package rules

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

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
		c.rejectIf(spec.ClusterIP != "", path.Child("clusterIP"), "cannot be set when type is ExternalName")
	} else {
		c.require(len(spec.Ports) > 0 || headless, path.Child("ports"))
		c.rejectIf(headless && hasNodePorts, path.Child("clusterIP"), "cannot be None when type is NodePort or LoadBalancer")
		if spec.ClusterIP != "" && !headless {
			c.ip(path.Child("clusterIP"), spec.ClusterIP)
		}
	}
	c.servicePorts(path.Child("ports"), spec.Ports, serviceType)
	c.labels(path.Child("selector"), spec.Selector)
	for i, address := range spec.ExternalIPs {
		c.endpointIP(path.Child("externalIPs").Index(i), address)
	}

	const onlyLoadBalancer = "can only be set when type is LoadBalancer"
	c.rejectIf(!isLoadBalancer && len(spec.LoadBalancerSourceRanges) > 0, path.Child("loadBalancerSourceRanges"), onlyLoadBalancer)
	c.rejectIf(!isLoadBalancer && spec.LoadBalancerClass != nil, path.Child("loadBalancerClass"), onlyLoadBalancer)
	if spec.LoadBalancerClass != nil {
		c.reject(path.Child("loadBalancerClass"), validation.IsQualifiedName(*spec.LoadBalancerClass)...)
	}
	families := map[corev1.IPFamily]bool{}
	for i, family := range spec.IPFamilies {
		unique(c, path.Child("ipFamilies").Index(i), families, family)
	}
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
		if port.AppProtocol != nil {
			c.reject(at.Child("appProtocol"), validation.IsQualifiedName(*port.AppProtocol)...)
		}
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

func (c *checker) endpointIP(path *field.Path, address string) {
	c.ip(path, address)
	ip := netutils.ParseIPSloppy(address)
	c.rejectIf(ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast(), path, "cannot be an unspecified, loopback or link-local address")
}

func (c *checker) endpoints(endpoints *corev1.Endpoints) { //nolint:staticcheck // Deprecated, but still served and still rendered.
	for i, subset := range endpoints.Subsets {
		at := field.NewPath("subsets").Index(i)
		c.rejectIf(len(subset.Addresses)+len(subset.NotReadyAddresses) == 0, at, "must have addresses or notReadyAddresses")
		for j, address := range subset.Addresses {
			c.endpointIP(at.Child("addresses").Index(j).Child("ip"), address.IP)
		}
		for j, address := range subset.NotReadyAddresses {
			c.endpointIP(at.Child("notReadyAddresses").Index(j).Child("ip"), address.IP)
		}
		for j, port := range subset.Ports {
			c.portName(at.Child("ports").Index(j).Child("name"), port.Name, len(subset.Ports))
			c.port(at.Child("ports").Index(j).Child("port"), port.Port)
		}
	}
}

func (c *checker) endpointSlice(slice *discoveryv1.EndpointSlice) {
	for i, endpoint := range slice.Endpoints {
		for j, address := range endpoint.Addresses {
			if slice.AddressType == discoveryv1.AddressTypeIPv4 || slice.AddressType == discoveryv1.AddressTypeIPv6 {
				c.endpointIP(field.NewPath("endpoints").Index(i).Child("addresses").Index(j), address)
			}
		}
	}
	names := map[string]bool{}
	for i, port := range slice.Ports {
		at := field.NewPath("ports").Index(i).Child("name")
		c.format(at, ptr.Deref(port.Name, ""), validation.IsDNS1123Label)
		unique(c, at, names, ptr.Deref(port.Name, ""))
	}
}
