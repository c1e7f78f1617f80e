package sluice_packs.registries_test

import data.sluice_packs.registries
import data.sluice_packs.workload_test.container
import data.sluice_packs.workload_test.pod

denials(manifest) := found if {
	found := registries.deny_registry with input as manifest
		with data.sluice.settings.allowed_registries as ["example.com", "quay.io/team/", "docker.io/library/nginx", "localhost:5000"]
}

test_allowed[image] if {
	some image in [
		"example.com/a/b:1", "quay.io/team/app", "localhost:5000/app:1", "nginx", "nginx:1.27",
		"library/nginx", "docker.io/nginx:1", "index.docker.io/library/nginx@sha256:abc",
	]
	denials(container({"image": image})) == set()
}

test_denied[image] if {
	some image in [
		"example.com.evil.test/app", "example.com:444/app", "example.com", "quay.io/teammate/app",
		"nginx-extra", "other/nginx", "evil.test/example.com/app", "localhost/app",
	]
	count(denials(container({"image": image}))) == 1
}

test_image_volume if {
	denials(pod({"volumes": [{"name": "v", "image": {"reference": "redis:7"}}]})) == {`volume "v" pulls docker.io/library/redis, which is not in an allowed registry`}
}
