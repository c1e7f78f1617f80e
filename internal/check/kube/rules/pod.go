package rules

import (
	"math"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) pod(pod *corev1.Pod) {
	c.podSpec(specPath(), &pod.Spec, nil)
	// The server checks this for a Pod, but not for a pod template.
	for i, container := range pod.Spec.Containers {
		c.rejectIf(container.Image != strings.TrimSpace(container.Image), specPath().Child("containers").Index(i).Child("image"), "must not start or end with white space")
	}
}

func (c *checker) standalonePodTemplate(template *corev1.PodTemplate) {
	c.podTemplate(field.NewPath("template"), &template.Template, nil)
}

// claims names the volumes that a StatefulSet adds to the template's own.
func (c *checker) podTemplate(path *field.Path, template *corev1.PodTemplateSpec, claims []string) {
	c.labels(path.Child("metadata", "labels"), template.Labels)
	c.annotations(path.Child("metadata", "annotations"), template.Annotations)
	c.podSpec(path.Child("spec"), &template.Spec, claims)
}

func (c *checker) podSpec(path *field.Path, spec *corev1.PodSpec, claims []string) {
	c.require(len(spec.Containers) > 0, path.Child("containers"))
	c.containers(path, spec, c.volumes(path.Child("volumes"), spec.Volumes, claims))
	c.rejectIf(len(spec.EphemeralContainers) > 0, path.Child("ephemeralContainers"), "can only be added to a running Pod")

	c.format(path.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	c.format(path.Child("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	c.format(path.Child("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
	c.format(path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label)
	c.format(path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	if spec.RuntimeClassName != nil {
		c.reject(path.Child("runtimeClassName"), validation.IsDNS1123Subdomain(*spec.RuntimeClassName)...)
	}
	between(c, path.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	c.rejectIf(spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false), path.Child("shareProcessNamespace"), "cannot be set together with hostPID")
	if spec.OS != nil {
		c.oneOf(path.Child("os", "name"), string(spec.OS.Name), "linux", "windows")
	}
	for i, gate := range spec.ReadinessGates {
		c.format(path.Child("readinessGates").Index(i).Child("conditionType"), string(gate.ConditionType), validation.IsQualifiedName)
	}
	for i, alias := range spec.HostAliases {
		at := path.Child("hostAliases").Index(i)
		c.ip(at.Child("ip"), alias.IP)
		for j, hostname := range alias.Hostnames {
			c.reject(at.Child("hostnames").Index(j), validation.IsDNS1123Subdomain(hostname)...)
		}
	}
	c.podDNS(path.Child("dnsConfig"), spec)
	c.podSecurity(path.Child("securityContext"), spec.SecurityContext)
	c.sysctls(path.Child("securityContext", "sysctls"), spec)
	c.scheduling(path, spec)
}

var sysctlName = regexp.MustCompile(`^([a-z0-9]([-\w]*[a-z0-9])?([./]|$))+$`)

func (c *checker) sysctls(path *field.Path, spec *corev1.PodSpec) {
	names := map[string]bool{}
	for i, sysctl := range ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{}).Sysctls {
		at := path.Index(i).Child("name")
		unique(c, at, names, sysctl.Name)
		c.rejectIf(sysctl.Name != "" && (len(sysctl.Name) > 253 || !sysctlName.MatchString(sysctl.Name)), at, `must be a name such as "net.core.somaxconn"`)
		c.rejectIf(spec.HostNetwork && strings.HasPrefix(sysctl.Name, "net."), at, "cannot be a network setting when hostNetwork is true")
	}
}

func (c *checker) podDNS(path *field.Path, spec *corev1.PodSpec) {
	config := ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{})
	c.rejectIf(spec.DNSPolicy == corev1.DNSNone && len(config.Nameservers) == 0, path.Child("nameservers"), "must have an address when dnsPolicy is None")
	c.rejectIf(len(config.Nameservers) > 3, path.Child("nameservers"), "must have at most 3 addresses")
	for i, address := range config.Nameservers {
		c.ip(path.Child("nameservers").Index(i), address)
	}
	for i, domain := range config.Searches {
		c.format(path.Child("searches").Index(i), strings.TrimSuffix(domain, "."), validation.IsDNS1123SubdomainWithUnderscore)
	}
	for i, option := range config.Options {
		c.require(option.Name != "", path.Child("options").Index(i).Child("name"))
	}
}

func (c *checker) podSecurity(path *field.Path, context *corev1.PodSecurityContext) {
	if context == nil {
		return
	}
	between(c, path.Child("runAsUser"), context.RunAsUser, 0, math.MaxInt32)
	between(c, path.Child("runAsGroup"), context.RunAsGroup, 0, math.MaxInt32)
	between(c, path.Child("fsGroup"), context.FSGroup, 0, math.MaxInt32)
	for i, group := range context.SupplementalGroups {
		between(c, path.Child("supplementalGroups").Index(i), &group, 0, math.MaxInt32)
	}
	c.seccomp(path.Child("seccompProfile"), context.SeccompProfile)
}

func (c *checker) containerSecurity(path *field.Path, context *corev1.SecurityContext) {
	if context == nil {
		return
	}
	between(c, path.Child("runAsUser"), context.RunAsUser, 0, math.MaxInt32)
	between(c, path.Child("runAsGroup"), context.RunAsGroup, 0, math.MaxInt32)
	c.rejectIf(ptr.Deref(context.Privileged, false) && !ptr.Deref(context.AllowPrivilegeEscalation, true),
		path.Child("allowPrivilegeEscalation"), "cannot be false in a privileged container")
	c.seccomp(path.Child("seccompProfile"), context.SeccompProfile)
}

func (c *checker) seccomp(path *field.Path, profile *corev1.SeccompProfile) {
	switch {
	case profile == nil:
	case profile.Type == corev1.SeccompProfileTypeLocalhost:
		c.require(profile.LocalhostProfile != nil, path.Child("localhostProfile"))
		c.relativePath(path.Child("localhostProfile"), ptr.Deref(profile.LocalhostProfile, ""))
	default:
		c.rejectIf(profile.LocalhostProfile != nil, path.Child("localhostProfile"), "can only be set when type is Localhost")
	}
}
