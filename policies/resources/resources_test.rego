package sluice_packs.resources_test

import data.sluice_packs.resources
import data.sluice_packs.workload_test.container
import data.sluice_packs.workload_test.pod

messages := resources.deny_requests | resources.deny_memory_limit

test_nothing_set if {
	messages == {
		`init container "a" requests no cpu`,
		`init container "a" requests no memory`,
		`init container "a" has no memory limit`,
	} with input as pod({"initContainers": [{"name": "a", "resources": null}]})
}

test_requests_alone_lack_a_limit if {
	messages == {`container "app" has no memory limit`} with input as container({"resources": {"requests": {"cpu": 1, "memory": "1Gi"}}})
}

test_a_limit_stands_for_a_request if {
	messages == set() with input as container({"resources": {"requests": {"cpu": "1m"}, "limits": {"memory": "1Gi"}}})
}

test_pod_level_resources_count if {
	messages == set() with input as pod({"resources": {"limits": {"cpu": 1, "memory": "1Gi"}}, "containers": [{"name": "a"}]})
}

test_ephemeral_containers_are_exempt if {
	messages == set() with input as pod({"ephemeralContainers": [{"name": "a"}]})
}
