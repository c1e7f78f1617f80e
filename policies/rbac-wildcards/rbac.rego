package sluice_packs.rbac

import data.sluice_packs.workload

# METADATA
# custom:
#   id: rbac-wildcard
#   remedy: List what the role needs by name.
deny_wildcard contains sprintf("rules[%d].%s has the wildcard %q", [index, field, value]) if {
	input.kind in {"Role", "ClusterRole"}
	workload.group == "rbac.authorization.k8s.io"
	some index, rule in input.rules
	some field in ["apiGroups", "resources", "verbs", "nonResourceURLs"]
	some value in rule[field]
	wildcard(value)
}

wildcard("*")

wildcard("/*")

# For example, */scale means the scale subresource of every resource.
wildcard(value) if startswith(value, "*/")

# METADATA
# custom:
#   id: rbac-cluster-admin
#   remedy: Bind a role that lists what the subject needs.
deny_cluster_admin contains "it binds cluster-admin, which allows everything" if {
	input.kind in {"RoleBinding", "ClusterRoleBinding"}
	workload.group == "rbac.authorization.k8s.io"
	input.roleRef.kind == "ClusterRole"
	input.roleRef.name == "cluster-admin"
}
