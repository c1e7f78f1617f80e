package sluice_packs.restricted_test

import data.sluice_packs.restricted
import data.sluice_packs.workload_test.pod

hardened(pod_fields, context) := pod(object.union(
	{
		"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
		"initContainers": [{
			"name": "app",
			"securityContext": object.union({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}, context),
		}],
	},
	pod_fields,
))

reported contains name if {
	some name, messages in restricted
	startswith(name, "deny_")
	count(messages) > 0
}

test_each_control_reports_alone[name] if {
	some name, manifests in {
		"deny_volume_type": [hardened({"volumes": [{"name": "v", "nfs": {}}]}, {})],
		"deny_privilege_escalation": [hardened({}, {"allowPrivilegeEscalation": true}), hardened({}, {"allowPrivilegeEscalation": null})],
		"deny_run_as_non_root": [
			hardened({}, {"runAsNonRoot": false}),
			hardened({"securityContext": {"runAsNonRoot": null}}, {}),
			hardened({"securityContext": {"runAsNonRoot": false}}, {"runAsNonRoot": true}),
		],
		"deny_run_as_user": [hardened({}, {"runAsUser": 0}), hardened({"securityContext": {"runAsUser": 0}}, {})],
		"deny_seccomp_required": [hardened({"securityContext": {"seccompProfile": null}}, {})],
		"deny_drop_capabilities": [hardened({}, {"capabilities": {"drop": ["NET_RAW"]}}), hardened({}, {"capabilities": null})],
		"deny_capabilities": [hardened({}, {"capabilities": {"add": ["CHOWN"]}})],
		"deny_proc_mount": [hardened({"hostUsers": false}, {"procMount": "Unmasked"})],
	}
	every manifest in manifests {
		reported == {name} with input as manifest
	}
}

test_allowed[index] if {
	some index, manifest in [
		hardened({}, {}),
		hardened({"securityContext": null}, {"runAsNonRoot": true, "seccompProfile": {"type": "Localhost"}}),
		hardened({"volumes": [{"name": "a"}, {"name": "b", "secret": {}, "nfs": null}]}, {"capabilities": {"add": ["NET_BIND_SERVICE"]}}),
		hardened({"hostUsers": false}, {"runAsUser": 0, "runAsNonRoot": false}),
		pod({"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": true}, "containers": [{"name": "app"}]}),
	]
	reported == set() with input as manifest
}

test_a_bare_container_fails_four_controls if {
	count(reported) == 4 with input as pod({"containers": [{"name": "app"}]})
}

test_a_user_namespace_excuses_root_only_from_1_35 if {
	manifest := hardened({"hostUsers": false}, {"runAsUser": 0})
	reported == {"deny_run_as_user"} with input as manifest with data.sluice.cluster.kube_version as "1.34.0"
}
