# The Baseline level of the Pod Security Standards, at the cluster's version.
package sluice_packs.baseline

import data.sluice_packs.workload

# METADATA
# custom:
#   id: pod-security-host-process
#   remedy: Remove securityContext.windowsOptions.hostProcess.
deny_host_process contains sprintf("%s runs as a Windows host process", [subject.who]) if {
	some subject in workload.subjects
	subject.spec.securityContext.windowsOptions.hostProcess == true
}

# METADATA
# custom:
#   id: pod-security-host-namespaces
#   remedy: Remove hostNetwork, hostPID and hostIPC.
deny_host_namespaces contains sprintf("the pod sets %s", [field]) if {
	spec := workload.pod.spec
	some field in ["hostNetwork", "hostPID", "hostIPC"]
	spec[field] == true
}

# METADATA
# custom:
#   id: pod-security-privileged
#   remedy: Remove securityContext.privileged.
deny_privileged contains sprintf("%s is privileged", [container.who]) if {
	some container in workload.containers
	container.spec.securityContext.privileged == true
}

default_capabilities := {
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
	"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}

# METADATA
# custom:
#   id: pod-security-capabilities
#   remedy: Take it out of securityContext.capabilities.add.
deny_capabilities contains sprintf("%s adds the capability %v", [container.who, capability]) if {
	some container in workload.containers
	some capability in container.spec.securityContext.capabilities.add
	not capability in default_capabilities
}

# METADATA
# custom:
#   id: pod-security-host-path
#   remedy: Use an emptyDir or a PersistentVolumeClaim.
deny_host_path contains sprintf("volume %q is a hostPath", [object.get(volume, "name", "")]) if {
	some volume in workload.pod.spec.volumes
	workload.given(volume, "hostPath")
}

# METADATA
# custom:
#   id: pod-security-host-port
#   remedy: Remove hostPort, and reach the pod through a Service.
deny_host_port contains sprintf("%s uses host port %v", [container.who, port.hostPort]) if {
	some container in workload.containers
	some port in container.spec.ports
	not object.get(port, "hostPort", 0) in {0, null}
}

# METADATA
# custom:
#   id: pod-security-host-probe
#   remedy: Remove the host, so that the pod's own address is used.
deny_host_probe contains sprintf("%s sets %s", [container.who, concat(".", path)]) if {
	some container in workload.containers
	workload.since(34)
	some handler in [["livenessProbe"], ["readinessProbe"], ["startupProbe"], ["lifecycle", "postStart"], ["lifecycle", "preStop"]]
	container.spec[handler[0]]
	some action in ["httpGet", "tcpSocket"]
	path := array.concat(handler, [action, "host"])
	workload.given(container.spec, path)
}

confined := {"RuntimeDefault", "Localhost"}

# METADATA
# custom:
#   id: pod-security-apparmor
#   remedy: Use the RuntimeDefault or a Localhost profile.
deny_apparmor contains sprintf("%s has the AppArmor profile type %v", [subject.who, type]) if {
	some subject in workload.subjects
	workload.given(subject.spec, ["securityContext", "appArmorProfile"])
	type := object.get(subject.spec.securityContext.appArmorProfile, "type", "(none)")
	not type in confined
}

# METADATA
# custom:
#   id: pod-security-apparmor
#   remedy: Use runtime/default or a localhost/ profile.
deny_apparmor_annotation contains sprintf("the annotation %s is %q", [key, profile]) if {
	some key, profile in workload.pod.metadata.annotations
	startswith(key, "container.apparmor.security.beta.kubernetes.io/")
	not profile in {null, "", "runtime/default"}
	not startswith(profile, "localhost/")
}

selinux_types contains type if some type in ["container_t", "container_init_t", "container_kvm_t"]

selinux_types contains "container_engine_t" if workload.since(31)

selinux_allowed("type", value) if value in selinux_types

# METADATA
# custom:
#   id: pod-security-selinux
#   remedy: Remove the user and the role, and use one of the container types.
deny_selinux contains sprintf("%s sets seLinuxOptions.%s to %v", [subject.who, field, options[field]]) if {
	some subject in workload.subjects
	options := subject.spec.securityContext.seLinuxOptions
	some field in ["type", "user", "role"]
	workload.given(options, field)
	not selinux_allowed(field, options[field])
}

in_user_namespace if {
	workload.pod.spec.hostUsers == false
	workload.since(35)
}

unmasked contains container.who if {
	some container in workload.containers
	not object.get(container.spec, ["securityContext", "procMount"], null) in {null, "Default"}
}

# METADATA
# custom:
#   id: pod-security-proc-mount
#   remedy: Remove securityContext.procMount.
deny_proc_mount contains sprintf("%s unmasks /proc", [who]) if {
	some who in unmasked
	not in_user_namespace
}

# METADATA
# custom:
#   id: pod-security-seccomp
#   remedy: Use the RuntimeDefault or a Localhost profile.
deny_seccomp contains sprintf("%s has the seccomp profile type %v", [subject.who, type]) if {
	some subject in workload.subjects
	workload.given(subject.spec, ["securityContext", "seccompProfile"])
	type := object.get(subject.spec.securityContext.seccompProfile, "type", "(none)")
	not type in confined
}

# The Kubernetes minor version from which each sysctl counts as safe.
safe_sysctls := {
	"kernel.shm_rmid_forced": 0,
	"net.ipv4.ip_local_port_range": 0,
	"net.ipv4.ip_unprivileged_port_start": 0,
	"net.ipv4.ping_group_range": 0,
	"net.ipv4.tcp_syncookies": 0,
	"net.ipv4.ip_local_reserved_ports": 27,
	"net.ipv4.tcp_fin_timeout": 29,
	"net.ipv4.tcp_keepalive_intvl": 29,
	"net.ipv4.tcp_keepalive_probes": 29,
	"net.ipv4.tcp_keepalive_time": 29,
	"net.ipv4.tcp_rmem": 32,
	"net.ipv4.tcp_wmem": 32,
	"net.ipv4.tcp_notsent_lowat": 37,
	"net.ipv4.tcp_slow_start_after_idle": 37,
}

safe_sysctl(name) if workload.since(safe_sysctls[name])

# METADATA
# custom:
#   id: pod-security-sysctls
#   remedy: Take it out of securityContext.sysctls.
deny_sysctls contains sprintf("the pod sets the unsafe sysctl %v", [sysctl.name]) if {
	some sysctl in workload.pod.spec.securityContext.sysctls
	not safe_sysctl(sysctl.name)
}
