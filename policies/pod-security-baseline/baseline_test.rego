package sluice_packs.baseline_test

import data.sluice_packs.baseline
import data.sluice_packs.workload_test.container
import data.sluice_packs.workload_test.pod

context(fields) := container({"securityContext": fields})

reported contains name if {
	some name, messages in baseline
	startswith(name, "deny_")
	count(messages) > 0
}

annotated(profile) := object.union(pod({}), {"metadata": {"annotations": {"container.apparmor.security.beta.kubernetes.io/app": profile}}})

test_each_control_reports_alone[name] if {
	some name, manifests in {
		"deny_host_process": [context({"windowsOptions": {"hostProcess": true}}), pod({"securityContext": {"windowsOptions": {"hostProcess": true}}})],
		"deny_host_namespaces": [pod({"hostNetwork": true}), pod({"hostPID": true}), pod({"hostIPC": true})],
		"deny_privileged": [context({"privileged": true}), pod({"ephemeralContainers": [{"securityContext": {"privileged": true}}]})],
		"deny_capabilities": [context({"capabilities": {"add": ["CHOWN", "NET_RAW"]}})],
		"deny_host_path": [pod({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]})],
		"deny_host_port": [container({"ports": [{"hostPort": 80}]})],
		"deny_host_probe": [container({"startupProbe": {"tcpSocket": {"host": "db"}}}), container({"lifecycle": {"preStop": {"httpGet": {"host": "db"}}}})],
		"deny_apparmor": [context({"appArmorProfile": {"type": "Unconfined"}})],
		"deny_apparmor_annotation": [annotated("unconfined")],
		"deny_selinux": [context({"seLinuxOptions": {"type": "spc_t"}}), context({"seLinuxOptions": {"user": "container_t"}})],
		"deny_proc_mount": [context({"procMount": "Unmasked"})],
		"deny_seccomp": [pod({"securityContext": {"seccompProfile": {"type": "Unconfined"}}})],
		"deny_sysctls": [pod({"securityContext": {"sysctls": [{"name": "kernel.msgmax"}]}})],
	}
	every manifest in manifests {
		reported == {name} with input as manifest
	}
}

test_allowed[index] if {
	some index, manifest in [
		container({}),
		context(null),
		context({"privileged": false, "procMount": "Default", "seccompProfile": null, "capabilities": {"add": ["CHOWN"]}}),
		context({"seLinuxOptions": {"type": "container_t", "level": "s0", "user": ""}}),
		container({"ports": [{"hostPort": 0}, {"hostPort": null}, {}], "livenessProbe": {"httpGet": {"host": ""}}}),
		pod({"hostNetwork": false, "volumes": [{"name": "v", "hostPath": null}]}),
		pod({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_syncookies"}]}}),
		annotated("localhost/mine"),
		{"apiVersion": "v1", "kind": "ConfigMap"},
	]
	reported == set() with input as manifest
}

test_the_cluster_version_decides if {
	manifest := pod({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_rmem"}]}})
	reported == {"deny_sysctls"} with input as manifest with data.sluice.cluster.kube_version as "1.31.0"
	reported == set() with input as manifest with data.sluice.cluster.kube_version as "1.32.0"
}
