package sluice_packs.registries

import data.sluice_packs.workload

# As in a container runtime, the first part of a name is a host only if it looks like one.
names_host(name) if regex.match(`^([^/]*[.:A-Z][^/]*|localhost)/`, name)

qualified(name) := regex.replace(with_host(name), `^docker\.io/([^/]+)$`, "docker.io/library/$1")

with_host(name) := regex.replace(name, `^index\.docker\.io/`, "docker.io/") if {
	names_host(name)
} else := concat("/", ["docker.io", name])

repository(name) := regex.replace(qualified(split(name, "@")[0]), `:[^/]*$`, "")

# The comparison includes the slash, so that example.com doesn't also allow example.com.evil.test.
allowed(name) if {
	some prefix in data.sluice.settings.allowed_registries
	startswith(concat("", [repository(name), "/"]), concat("", [trim_right(prefix, "/"), "/"]))
}

# METADATA
# custom:
#   id: image-registry
#   remedy: Pull it from one of the policy task's allowed_registries.
deny_registry contains sprintf("%s pulls %s, which is not in an allowed registry", [image.who, repository(image.name)]) if {
	some image in workload.images
	not allowed(image.name)
}
