package rules

import (
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

func (c *checker) ingress(ingress *networkingv1.Ingress) {
	path, spec := specPath(), &ingress.Spec
	c.rejectIf(len(spec.Rules) == 0 && spec.DefaultBackend == nil, path, "must have rules or a defaultBackend")
	c.formatIfSet(path.Child("ingressClassName"), spec.IngressClassName, validation.IsDNS1123Subdomain)
	if spec.IngressClassName != nil {
		class, annotated := ingress.Annotations["kubernetes.io/ingress.class"]
		c.rejectIf(annotated && class != *spec.IngressClassName, path.Child("ingressClassName"), "must agree with the kubernetes.io/ingress.class annotation")
	}
	if spec.DefaultBackend != nil {
		c.ingressBackend(path.Child("defaultBackend"), *spec.DefaultBackend)
	}
	for i, tls := range spec.TLS {
		at := path.Child("tls").Index(i)
		c.format(at.Child("secretName"), tls.SecretName, validation.IsDNS1123Subdomain)
		for j, host := range tls.Hosts {
			c.reject(at.Child("hosts").Index(j), isHost(host)...)
		}
	}
	for i, rule := range spec.Rules {
		at := path.Child("rules").Index(i)
		c.rejectIf(netutils.ParseIPSloppy(rule.Host) != nil, at.Child("host"), "must be a DNS name, not an IP address")
		c.format(at.Child("host"), rule.Host, isHost)
		if rule.HTTP != nil {
			for j, route := range rule.HTTP.Paths {
				c.ingressPath(at.Child("http", "paths").Index(j), route)
			}
		}
	}
}

func isHost(host string) []string {
	if strings.Contains(host, "*") {
		return validation.IsWildcardDNS1123Subdomain(host)
	}
	return validation.IsDNS1123Subdomain(host)
}

func (c *checker) ingressPath(path *field.Path, route networkingv1.HTTPIngressPath) {
	pathType := ptr.Deref(route.PathType, "")
	literal := pathType == networkingv1.PathTypeExact || pathType == networkingv1.PathTypePrefix
	c.rejectIf((literal || route.Path != "") && !strings.HasPrefix(route.Path, "/"), path.Child("path"), "must start with a slash")
	if literal {
		for _, sequence := range []string{"//", "/./", "/../", "%2f", "%2F"} {
			c.rejectIf(strings.Contains(route.Path, sequence), path.Child("path"), fmt.Sprintf("must not contain %q", sequence))
		}
		c.rejectIf(strings.HasSuffix(route.Path, "/.") || strings.HasSuffix(route.Path, "/.."), path.Child("path"), `must not end in "/." or "/.."`)
	}
	c.ingressBackend(path.Child("backend"), route.Backend)
}

func (c *checker) ingressBackend(path *field.Path, backend networkingv1.IngressBackend) {
	c.rejectIf(countSetFields(&backend) != 1, path, "must have exactly one of service and resource")
	if ref := backend.Resource; ref != nil {
		c.objectReference(path.Child("resource"), ref.APIGroup, ref.Kind, ref.Name)
	}
	if backend.Service == nil {
		return
	}
	c.format(path.Child("service", "name"), backend.Service.Name, func(name string) []string { return c.serviceName(name, false) })
	at, port := path.Child("service", "port"), backend.Service.Port
	c.rejectIf(count(port.Name != "", port.Number != 0) != 1, at, "must have exactly one of name and number")
	c.format(at.Child("name"), port.Name, validation.IsValidPortName)
	if port.Number != 0 {
		c.port(at.Child("number"), port.Number)
	}
}

func (c *checker) ingressClass(class *networkingv1.IngressClass) {
	c.add(validation.IsDomainPrefixedPath(specPath().Child("controller"), class.Spec.Controller))
	c.maxLength(specPath().Child("controller"), class.Spec.Controller, 250)
	if parameters := class.Spec.Parameters; parameters != nil {
		at, scope := specPath().Child("parameters"), ptr.Deref(parameters.Scope, "Cluster")
		c.oneOf(at.Child("scope"), scope, "Cluster", "Namespace")
		c.objectReference(at, parameters.APIGroup, parameters.Kind, parameters.Name)
		c.formatIfSet(at.Child("namespace"), parameters.Namespace, validation.IsDNS1123Label)
		c.rejectIf((scope == "Namespace") != (parameters.Namespace != nil), at.Child("namespace"), "must be set when scope is Namespace, and only then")
	}
}

func (c *checker) objectReference(path *field.Path, apiGroup *string, kind, name string) {
	c.formatIfSet(path.Child("apiGroup"), apiGroup, validation.IsDNS1123Subdomain)
	c.format(path.Child("kind"), kind, content.IsPathSegmentName)
	c.format(path.Child("name"), name, content.IsPathSegmentName)
}

func (c *checker) serviceCIDR(ranges *networkingv1.ServiceCIDR) {
	path, blocks := specPath().Child("cidrs"), ranges.Spec.CIDRs
	c.require(len(blocks) > 0, path)
	for i, block := range blocks {
		c.add(validation.IsValidCIDR(path.Index(i), block))
	}
	c.onePerFamily(path, blocks)
}

func (c *checker) networkPolicy(policy *networkingv1.NetworkPolicy) {
	path, spec := specPath(), &policy.Spec
	c.selector(path.Child("podSelector"), &spec.PodSelector)
	c.rejectIf(len(spec.PolicyTypes) > 2, path.Child("policyTypes"), "must have at most two entries")
	for i, rule := range spec.Ingress {
		c.policyPorts(path.Child("ingress").Index(i).Child("ports"), rule.Ports)
		c.policyPeers(path.Child("ingress").Index(i).Child("from"), rule.From)
	}
	for i, rule := range spec.Egress {
		c.policyPorts(path.Child("egress").Index(i).Child("ports"), rule.Ports)
		c.policyPeers(path.Child("egress").Index(i).Child("to"), rule.To)
	}
}

func (c *checker) policyPorts(path *field.Path, ports []networkingv1.NetworkPolicyPort) {
	for i, port := range ports {
		at := path.Index(i)
		oneOfIfSet(c, at.Child("protocol"), port.Protocol, "SCTP", "TCP", "UDP")
		if port.Port != nil {
			c.portOrName(at.Child("port"), *port.Port)
		}
		switch {
		case port.EndPort == nil:
		case port.Port == nil || port.Port.Type == intstr.String:
			c.reject(at.Child("endPort"), "can only be set when port is a number")
		default:
			between(c, at.Child("endPort"), port.EndPort, port.Port.IntVal, 65535)
		}
	}
}

func (c *checker) policyPeers(path *field.Path, peers []networkingv1.NetworkPolicyPeer) {
	for i, peer := range peers {
		at := path.Index(i)
		selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
		c.rejectIf(selects == (peer.IPBlock != nil), at, "must have either an ipBlock, or a podSelector or namespaceSelector")
		c.selector(at.Child("podSelector"), peer.PodSelector)
		c.selector(at.Child("namespaceSelector"), peer.NamespaceSelector)
		if peer.IPBlock != nil {
			c.ipBlock(at.Child("ipBlock"), peer.IPBlock)
		}
	}
}

func (c *checker) ipBlock(path *field.Path, block *networkingv1.IPBlock) {
	c.cidr(path.Child("cidr"), block.CIDR)
	_, outer, err := netutils.ParseCIDRSloppy(block.CIDR)
	if err != nil {
		return
	}
	outerBits, _ := outer.Mask.Size()
	for i, except := range block.Except {
		at := path.Child("except").Index(i)
		c.cidr(at, except)
		if _, inner, err := netutils.ParseCIDRSloppy(except); err == nil {
			innerBits, _ := inner.Mask.Size()
			c.rejectIf(!outer.Contains(inner.IP) || innerBits <= outerBits, at, "must be a smaller range within cidr")
		}
	}
}
