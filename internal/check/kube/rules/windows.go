package rules

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// operatingSystem checks the settings that are only for Linux or only for Windows.
func (c *checker) operatingSystem(spec podSpec, context *corev1.PodSecurityContext) {
	os := ptr.Deref(spec.OS, corev1.PodOS{}).Name
	if os == corev1.Windows {
		c.windowsPod(spec, context)
	}
	podHostProcess := c.windowsOptions(spec.path, context.WindowsOptions, os)
	hostProcesses := 0
	for at, container := range spec.allContainers() {
		var own *bool
		if container.SecurityContext != nil {
			own = c.windowsOptions(at, container.SecurityContext.WindowsOptions, os)
		}
		c.rejectIf(own != nil && podHostProcess != nil && *own != *podHostProcess, at.Child("securityContext", "windowsOptions", "hostProcess"), "must agree with the pod's")
		hostProcesses += count(ptr.Deref(cmp.Or(own, podHostProcess), false))
	}
	if hostProcesses > 0 {
		c.rejectIf(hostProcesses < len(spec.Containers)+len(spec.InitContainers), spec.path.Child("containers"), "must all set hostProcess if one does")
		c.rejectIf(!spec.HostNetwork, spec.path.Child("hostNetwork"), "must be true when hostProcess is")
	}
}

func (c *checker) windowsPod(spec podSpec, pod *corev1.PodSecurityContext) {
	const reason = "cannot be set when os.name is windows"
	c.forbid(spec.path, reason, map[string]bool{
		"hostPID": spec.HostPID, "hostIPC": spec.HostIPC, "shareProcessNamespace": spec.ShareProcessNamespace != nil,
		"hostUsers": spec.HostUsers != nil && c.minor >= 33, "resources": spec.Resources != nil && c.minor >= 34,
	})
	c.forbid(spec.path.Child("securityContext"), reason, map[string]bool{
		"appArmorProfile": pod.AppArmorProfile != nil, "seLinuxOptions": pod.SELinuxOptions != nil, "seccompProfile": pod.SeccompProfile != nil,
		"fsGroup": pod.FSGroup != nil, "fsGroupChangePolicy": pod.FSGroupChangePolicy != nil, "sysctls": len(pod.Sysctls) > 0,
		"runAsUser": pod.RunAsUser != nil, "runAsGroup": pod.RunAsGroup != nil, "supplementalGroups": len(pod.SupplementalGroups) > 0,
		"supplementalGroupsPolicy": pod.SupplementalGroupsPolicy != nil && c.minor >= 33, "seLinuxChangePolicy": pod.SELinuxChangePolicy != nil && c.minor >= 33,
	})
	for at, container := range spec.allContainers() {
		own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
		c.forbid(at.Child("securityContext"), reason, map[string]bool{
			"appArmorProfile": own.AppArmorProfile != nil, "seLinuxOptions": own.SELinuxOptions != nil, "seccompProfile": own.SeccompProfile != nil,
			"capabilities": own.Capabilities != nil, "readOnlyRootFilesystem": own.ReadOnlyRootFilesystem != nil, "privileged": own.Privileged != nil,
			"allowPrivilegeEscalation": own.AllowPrivilegeEscalation != nil, "procMount": own.ProcMount != nil && c.minor >= 33,
			"runAsUser": own.RunAsUser != nil, "runAsGroup": own.RunAsGroup != nil,
		})
	}
}

func (c *checker) windowsOptions(owner *field.Path, options *corev1.WindowsSecurityContextOptions, os corev1.OSName) (hostProcess *bool) {
	if options == nil {
		return nil
	}
	path := owner.Child("securityContext", "windowsOptions")
	c.rejectIf(os == corev1.Linux, path, "cannot be set when os.name is linux")
	c.formatIfSet(path.Child("gmsaCredentialSpecName"), options.GMSACredentialSpecName, validation.IsDNS1123Subdomain)
	c.require(ptr.Deref(options.GMSACredentialSpec, "unset") != "", path.Child("gmsaCredentialSpec"))
	c.formatIfSet(path.Child("runAsUserName"), options.RunAsUserName, isWindowsUser)
	return options.HostProcess
}

var windowsUser = regexp.MustCompile(`^([^\\/:*?"<>|.[:cntrl:]][^\\/:*?"<>|[:cntrl:]]{0,254}\\)?([^"/\\:;|=,+*?<>@[\][:cntrl:]]{1,104})$`)

func isWindowsUser(name string) []string {
	if match := windowsUser.FindStringSubmatch(name); match == nil || strings.Trim(match[2], ". ") == "" {
		return []string{`must be a Windows user name, such as "ContainerUser" or "DOMAIN\user"`}
	}
	return nil
}
