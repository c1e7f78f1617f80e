package sluice_packs.workload_test

import data.sluice_packs.workload

template := {"spec": {
	"containers": [{"name": "a"}],
	"initContainers": [{"name": "b"}],
	"ephemeralContainers": [{"name": "c"}],
}}

pod(spec) := {"apiVersion": "v1", "kind": "Pod", "spec": spec}

container(fields) := pod({"containers": [object.union({"name": "app"}, fields)]})

test_every_kind_gives_every_container[manifest.kind] if {
	some manifest in [
		{"apiVersion": "v1", "kind": "Pod", "spec": template.spec},
		{"apiVersion": "v1", "kind": "PodTemplate", "template": template},
		{"apiVersion": "v1", "kind": "ReplicationController", "spec": {"template": template}},
		{"apiVersion": "apps/v1", "kind": "DaemonSet", "spec": {"template": template}},
		{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": template}},
		{"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": {"template": template}},
		{"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"template": template}},
		{"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template}},
		{"apiVersion": "batch/v1", "kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": template}}}},
		{"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "spec": {"template": template}},
		{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "spec": {"template": template}},
	]
	found := workload.containers with input as manifest
	{c.who | some c in found} == {`container "a"`, `init container "b"`, `ephemeral container "c"`}
}

test_a_kind_of_another_group_is_no_workload if {
	not workload.pod with input as {"apiVersion": "example.com/v1", "kind": "Job", "spec": {"template": template}}
}

test_null_lists_hold_no_containers if {
	workload.containers == set() with input as pod({"containers": null, "initContainers": null})
}

test_versions if {
	workload.since(34) with data.sluice.cluster.kube_version as "1.34.2+k3s1"
	not workload.since(34) with data.sluice.cluster.kube_version as "1.9"
	workload.since(34) with data.sluice.cluster.kube_version as ""
}
