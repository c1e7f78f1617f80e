package rules

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

func (c *checker) endpointIP(path *field.Path, address string) {
	c.ip(path, address)
	ip := netutils.ParseIPSloppy(address)
	c.rejectIf(ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast(), path, "cannot be an unspecified, loopback or link-local address")
}

func (c *checker) endpoints(endpoints *corev1.Endpoints) { //nolint:staticcheck // Deprecated, but still served and still rendered.
	for i, subset := range endpoints.Subsets {
		at := field.NewPath("subsets").Index(i)
		c.rejectIf(len(subset.Addresses)+len(subset.NotReadyAddresses) == 0, at, "must have addresses or notReadyAddresses")
		c.endpointAddresses(at.Child("addresses"), subset.Addresses)
		c.endpointAddresses(at.Child("notReadyAddresses"), subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			c.portName(at.Child("ports").Index(j).Child("name"), port.Name, len(subset.Ports))
			c.port(at.Child("ports").Index(j).Child("port"), port.Port)
			c.formatIfSet(at.Child("ports").Index(j).Child("appProtocol"), port.AppProtocol, validation.IsQualifiedName)
		}
	}
}

func (c *checker) endpointAddresses(path *field.Path, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		c.endpointIP(path.Index(i).Child("ip"), address.IP)
		c.format(path.Index(i).Child("hostname"), address.Hostname, validation.IsDNS1123Label)
		c.formatIfSet(path.Index(i).Child("nodeName"), address.NodeName, validation.IsDNS1123Subdomain)
	}
}

func (c *checker) endpointSlice(slice *discoveryv1.EndpointSlice) {
	c.maxItems(field.NewPath("endpoints"), len(slice.Endpoints), 1000)
	for i, endpoint := range slice.Endpoints {
		at := field.NewPath("endpoints").Index(i)
		c.maxItems(at.Child("addresses"), len(endpoint.Addresses), 100)
		for j, address := range endpoint.Addresses {
			c.sliceAddress(at.Child("addresses").Index(j), address, slice.AddressType)
		}
		c.formatIfSet(at.Child("hostname"), endpoint.Hostname, validation.IsDNS1123Label)
		c.formatIfSet(at.Child("nodeName"), endpoint.NodeName, validation.IsDNS1123Subdomain)
		if endpoint.Hints != nil {
			zones := at.Child("hints", "forZones")
			c.maxItems(zones, len(endpoint.Hints.ForZones), 8)
			distinct(c, zones, endpoint.Hints.ForZones)
			for j, zone := range endpoint.Hints.ForZones {
				c.format(zones.Index(j).Child("name"), zone.Name, validation.IsValidLabelValue)
			}
		}
	}
	names := map[string]bool{}
	for i, port := range slice.Ports {
		at, name := field.NewPath("ports").Index(i), ptr.Deref(port.Name, "")
		c.format(at.Child("name"), name, validation.IsDNS1123Label)
		// Only one port may have no name.
		unique(c, at.Child("name"), names, strconv.Quote(name))
		oneOfIfSet(c, at.Child("protocol"), port.Protocol, "SCTP", "TCP", "UDP")
		c.formatIfSet(at.Child("appProtocol"), port.AppProtocol, validation.IsQualifiedName)
	}
}

func (c *checker) sliceAddress(path *field.Path, address string, addressType discoveryv1.AddressType) {
	switch addressType {
	case discoveryv1.AddressTypeFQDN:
		c.add(validation.IsFullyQualifiedDomainName(path, address))
	case discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6:
		c.endpointIP(path, address)
		c.rejectIf(netutils.ParseIPSloppy(address) != nil && netutils.IsIPv6String(address) != (addressType == discoveryv1.AddressTypeIPv6), path, "must be of the family that addressType names")
	}
}
