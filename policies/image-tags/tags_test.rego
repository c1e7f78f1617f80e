package sluice_packs.tags_test

import data.sluice_packs.tags
import data.sluice_packs.workload_test.container

test_pinned[image] if {
	some image in ["app:1.2", "host:5000/app:v1", "app:latest-1", "app:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"]
	tags.deny_tag == set() with input as container({"image": image})
}

test_floating[image] if {
	some image in ["app", "app:", "app:latest", "host:5000/app", "app@sha256:", "app:1@"]
	count(tags.deny_tag) == 1 with input as container({"image": image})
}
