package sluice_packs.resources

import data.sluice_packs.workload

# Kubernetes forbids resources on an ephemeral container.
sized contains container if {
	some container in workload.containers
	container.field != "ephemeralContainers"
}

# Resources can be set for the pod as a whole.
sets(container, section, resource) if {
	some spec in [container.spec, workload.pod.spec]
	workload.given(spec, ["resources", section, resource])
}

# METADATA
# description: A request that is left out defaults to the limit.
# custom:
#   id: resource-requests
#   remedy: Set resources.requests for cpu and memory.
deny_requests contains sprintf("%s requests no %s", [container.who, resource]) if {
	some container in sized
	some resource in ["cpu", "memory"]
	not sets(container, "requests", resource)
	not sets(container, "limits", resource)
}

# METADATA
# custom:
#   id: resource-memory-limit
#   remedy: Set resources.limits.memory.
deny_memory_limit contains sprintf("%s has no memory limit", [container.who]) if {
	some container in sized
	not sets(container, "limits", "memory")
}
