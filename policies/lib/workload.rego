# Shared helpers that describe any object that creates Pods.
package sluice_packs.workload

group := split(input.apiVersion, "/")[0]

kind := [group, input.kind]

pod := input if kind == ["v1", "Pod"]

pod := input.template if kind == ["v1", "PodTemplate"]

pod := input.spec.jobTemplate.spec.template if kind == ["batch", "CronJob"]

pod := input.spec.template if kind in {
	["v1", "ReplicationController"],
	["apps", "DaemonSet"],
	["apps", "Deployment"],
	["apps", "ReplicaSet"],
	["apps", "StatefulSet"],
	["batch", "Job"],
	["apps.openshift.io", "DeploymentConfig"],
	["argoproj.io", "Rollout"],
}

# Every container. "who" is how a message refers to it.
containers contains {"who": sprintf("%s %q", [noun, object.get(container, "name", "")]), "field": field, "spec": container} if {
	spec := pod.spec
	some field, noun in {
		"containers": "container",
		"initContainers": "init container",
		"ephemeralContainers": "ephemeral container",
	}
	some container in spec[field]
}

# The pod and its containers, each of which can have a securityContext.
subjects contains {"who": "the pod", "spec": pod.spec}

subjects contains container if some container in containers

images contains {"who": container.who, "name": container.spec.image} if {
	some container in containers
	is_string(container.spec.image)
}

images contains {"who": sprintf("volume %q", [volume.name]), "name": volume.image.reference} if {
	some volume in pod.spec.volumes
	is_string(volume.image.reference)
}

# Templates often leave a null or an empty string, which Kubernetes reads as unset.
given(parent, path) if not object.get(parent, path, null) in {null, ""}

minor := to_number(regex.find_all_string_submatch_n(`^1\.(\d+)`, data.sluice.cluster.kube_version, 1)[0][1])

# An unknown version counts as the newest.
since(release) if not before(release)

before(release) if minor < release
