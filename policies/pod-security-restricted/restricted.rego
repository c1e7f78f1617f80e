# The rules that the Restricted level of the Pod Security Standards adds to Baseline.
package sluice_packs.restricted

import data.sluice_packs.baseline
import data.sluice_packs.workload

on_windows if {
	workload.pod.spec.os.name == "windows"
	workload.since(25)
}

# hostPath is listed because the Baseline pack already reports it.
other_keys := {
	"name", "hostPath", "configMap", "csi", "downwardAPI", "emptyDir",
	"ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
}

# METADATA
# custom:
#   id: pod-security-volume-type
#   remedy: Mount it through a PersistentVolumeClaim.
deny_volume_type contains sprintf("volume %q is of type %s", [object.get(volume, "name", ""), type]) if {
	some volume in workload.pod.spec.volumes
	some type, source in volume
	source != null
	not type in other_keys
}

# METADATA
# custom:
#   id: pod-security-privilege-escalation
#   remedy: Set securityContext.allowPrivilegeEscalation to false.
deny_privilege_escalation contains sprintf("%s allows privilege escalation", [container.who]) if {
	some container in workload.containers
	not on_windows
	object.get(container.spec, ["securityContext", "allowPrivilegeEscalation"], true) != false
}

# A container's own setting overrides the pod's.
effective(container, field) := container.spec.securityContext[field] if {
	workload.given(container.spec, ["securityContext", field])
} else := object.get(workload.pod.spec, ["securityContext", field], null)

may_be_root contains "the pod" if workload.pod.spec.securityContext.runAsNonRoot == false

may_be_root contains container.who if {
	some container in workload.containers
	effective(container, "runAsNonRoot") != true
}

# METADATA
# custom:
#   id: pod-security-run-as-non-root
#   remedy: Set securityContext.runAsNonRoot to true on the pod, and to false nowhere.
deny_run_as_non_root contains sprintf("%s may run as root", [who]) if {
	some who in may_be_root
	not baseline.in_user_namespace
}

# METADATA
# custom:
#   id: pod-security-run-as-user
#   remedy: Set securityContext.runAsUser to another user.
deny_run_as_user contains sprintf("%s runs as user 0", [subject.who]) if {
	some subject in workload.subjects
	subject.spec.securityContext.runAsUser == 0
	not baseline.in_user_namespace
}

# METADATA
# custom:
#   id: pod-security-seccomp-required
#   remedy: Set the pod's securityContext.seccompProfile.type to RuntimeDefault.
deny_seccomp_required contains sprintf("%s has no seccomp profile", [container.who]) if {
	some container in workload.containers
	not on_windows
	effective(container, "seccompProfile") == null
}

drops_all(container) if "ALL" in container.spec.securityContext.capabilities.drop

# METADATA
# custom:
#   id: pod-security-drop-capabilities
#   remedy: Set securityContext.capabilities.drop to [ALL].
deny_drop_capabilities contains sprintf("%s does not drop ALL capabilities", [container.who]) if {
	some container in workload.containers
	not on_windows
	not drops_all(container)
}

# METADATA
# description: Baseline reports the capabilities outside the default set.
# custom:
#   id: pod-security-capabilities
#   remedy: Add no capability but NET_BIND_SERVICE.
deny_capabilities contains sprintf("%s adds the capability %v", [container.who, capability]) if {
	some container in workload.containers
	not on_windows
	some capability in container.spec.securityContext.capabilities.add
	capability in (baseline.default_capabilities - {"NET_BIND_SERVICE"})
}

# METADATA
# description: Baseline allows this in a user namespace, and Restricted never does.
# custom:
#   id: pod-security-proc-mount
#   remedy: Remove securityContext.procMount.
deny_proc_mount contains sprintf("%s unmasks /proc", [who]) if {
	baseline.in_user_namespace
	some who in baseline.unmasked
}
