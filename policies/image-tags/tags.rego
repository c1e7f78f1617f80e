package sluice_packs.tags

import data.sluice_packs.workload

pinned(name) if regex.match(`@[a-z0-9]+:[0-9a-fA-F]{32,}$`, name)

pinned(name) if {
	regex.match(`:[^/:]+$`, name)
	not contains(name, "@")
	not endswith(name, ":latest")
}

# METADATA
# custom:
#   id: image-tag
#   remedy: Give the image a version tag or a digest.
deny_tag contains sprintf("%s uses the image %q, which names no version", [image.who, image.name]) if {
	some image in workload.images
	not pinned(image.name)
}
