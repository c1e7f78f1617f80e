package rules

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) podSecurity(spec podSpec) {
	path, context := spec.path.Child("securityContext"), cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	between(c, path.Child("runAsUser"), context.RunAsUser, 0, math.MaxInt32)
	between(c, path.Child("runAsGroup"), context.RunAsGroup, 0, math.MaxInt32)
	between(c, path.Child("fsGroup"), context.FSGroup, 0, math.MaxInt32)
	for i, group := range context.SupplementalGroups {
		between(c, path.Child("supplementalGroups").Index(i), &group, 0, math.MaxInt32)
	}
	c.seccomp(path.Child("seccompProfile"), context.SeccompProfile)
	c.seccompAgrees(path.Child("seccompProfile"), context.SeccompProfile, spec.meta.Annotations, podSeccompAnnotation)
	c.appArmor(path.Child("appArmorProfile"), context.AppArmorProfile)
	c.sysctls(path.Child("sysctls"), spec.PodSpec)
	if c.minor >= 33 {
		oneOfIfSet(c, path.Child("seLinuxChangePolicy"), context.SELinuxChangePolicy, "MountOption", "Recursive")
		c.userNamespace(spec)
	}
	for at, container := range spec.allContainers() {
		own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
		at = at.Child("securityContext")
		c.containerSecurity(at, own)
		c.seccompAgrees(at.Child("seccompProfile"), own.SeccompProfile, spec.meta.Annotations, seccompAnnotation+container.Name)
		// In a Pod, the server turns an annotation into the container's own profile.
		profile := own.AppArmorProfile
		if profile == nil && !spec.isPod {
			profile = context.AppArmorProfile
		}
		if annotation, isSet := spec.meta.Annotations[appArmorAnnotation+container.Name]; isSet && profile != nil {
			c.profileAgrees(at.Child("appArmorProfile"), string(profile.Type), profile.LocalhostProfile, annotation)
		}
	}
	c.operatingSystem(spec, context)
}

func (c *checker) containerSecurity(path *field.Path, context *corev1.SecurityContext) {
	between(c, path.Child("runAsUser"), context.RunAsUser, 0, math.MaxInt32)
	between(c, path.Child("runAsGroup"), context.RunAsGroup, 0, math.MaxInt32)
	if !ptr.Deref(context.AllowPrivilegeEscalation, true) {
		at := path.Child("allowPrivilegeEscalation")
		c.rejectIf(ptr.Deref(context.Privileged, false), at, "cannot be false in a privileged container")
		c.rejectIf(context.Capabilities != nil && slices.Contains(context.Capabilities.Add, "CAP_SYS_ADMIN"), at, "cannot be false in a container that adds CAP_SYS_ADMIN")
	}
	c.seccomp(path.Child("seccompProfile"), context.SeccompProfile)
	c.appArmor(path.Child("appArmorProfile"), context.AppArmorProfile)
}

func (c *checker) userNamespace(spec podSpec) {
	const reason = "cannot be set when hostUsers is false"
	hostUsers := ptr.Deref(spec.HostUsers, true)
	if !hostUsers {
		// From 1.35, a feature gate allows hostNetwork.
		c.forbid(spec.path, reason, map[string]bool{"hostNetwork": spec.HostNetwork && c.minor < 35, "hostPID": spec.HostPID, "hostIPC": spec.HostIPC})
	}
	for at, container := range spec.allContainers() {
		c.rejectIf(!hostUsers && c.minor >= 34 && len(container.VolumeDevices) > 0, at.Child("volumeDevices"), reason)
		if context := container.SecurityContext; context != nil && hostUsers {
			c.rejectIf(ptr.Deref(context.ProcMount, "") == corev1.UnmaskedProcMount, at.Child("securityContext", "procMount"), "can only be Unmasked when hostUsers is false")
		}
	}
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

func (c *checker) appArmor(path *field.Path, profile *corev1.AppArmorProfile) {
	switch at := path.Child("localhostProfile"); {
	case profile == nil:
	case profile.Type == corev1.AppArmorProfileTypeLocalhost:
		name := ptr.Deref(profile.LocalhostProfile, "")
		c.require(name != "", at)
		c.rejectIf(name != strings.TrimSpace(name), at, "must not start or end with white space")
	default:
		c.rejectIf(profile.LocalhostProfile != nil, at, "can only be set when type is Localhost")
	}
}

// These annotations are the older way to set a profile.
const (
	podSeccompAnnotation = "seccomp.security.alpha.kubernetes.io/pod"
	seccompAnnotation    = "container.seccomp.security.alpha.kubernetes.io/"
	appArmorAnnotation   = "container.apparmor.security.beta.kubernetes.io/"
	localProfile         = "localhost/"
)

func (c *checker) profileAnnotation(path *field.Path, value, alsoAllowed string) {
	c.rejectIf(!slices.Contains([]string{"runtime/default", "unconfined", alsoAllowed}, value) && !strings.HasPrefix(value, localProfile),
		path, "must be runtime/default, unconfined or localhost/<profile>")
}

func (c *checker) seccompAgrees(path *field.Path, profile *corev1.SeccompProfile, annotations map[string]string, key string) {
	if annotation, isSet := annotations[key]; isSet && profile != nil {
		if annotation == "docker/default" {
			annotation = "runtime/default"
		}
		c.profileAgrees(path, string(profile.Type), profile.LocalhostProfile, annotation)
	}
}

func (c *checker) profileAgrees(path *field.Path, profileType string, name *string, annotation string) {
	want, isKnown := map[string]string{"RuntimeDefault": "runtime/default", "Unconfined": "unconfined", "Localhost": localProfile + ptr.Deref(name, "")}[profileType]
	c.rejectIf(isKnown && annotation != want, path, "must agree with the pod's annotation for the same profile")
}

var (
	sysctlName = regexp.MustCompile(`^([a-z0-9]([-\w]*[a-z0-9])?([./]|$))+$`)
	ipcSysctl  = regexp.MustCompile(`^(kernel[./](sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)$|fs[./]mqueue[./])`)
)

func (c *checker) sysctls(path *field.Path, spec *corev1.PodSpec) {
	names := map[string]bool{}
	for i, sysctl := range ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{}).Sysctls {
		at := path.Index(i).Child("name")
		unique(c, at, names, sysctl.Name)
		c.rejectIf(sysctl.Name != "" && (len(sysctl.Name) > 253 || !sysctlName.MatchString(sysctl.Name)), at, `must be a name such as "net.core.somaxconn"`)
		c.rejectIf(spec.HostNetwork && (strings.HasPrefix(sysctl.Name, "net.") || strings.HasPrefix(sysctl.Name, "net/")), at, "cannot be a network setting when hostNetwork is true")
		c.rejectIf(spec.HostIPC && ipcSysctl.MatchString(sysctl.Name), at, "cannot be an IPC setting when hostIPC is true")
	}
}
