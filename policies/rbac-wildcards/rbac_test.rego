package sluice_packs.rbac_test

import data.sluice_packs.rbac

role(rule) := {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": [rule]}

binding(kind, name) := {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "roleRef": {"kind": kind, "name": name}}

test_wildcards[index] if {
	some index, rule in [{"apiGroups": ["*"]}, {"resources": ["pods", "*"]}, {"resources": ["*/scale"]}, {"verbs": ["*"]}, {"nonResourceURLs": ["/*"]}]
	count(rbac.deny_wildcard) == 1 with input as role(rule)
}

test_named_rights if {
	rbac.deny_wildcard == set() with input as role({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "nonResourceURLs": ["/healthz/*"]})
}

test_a_role_of_another_group if {
	rbac.deny_wildcard == set() with input as object.union(role({"verbs": ["*"]}), {"apiVersion": "iam.example.com/v1"})
}

test_cluster_admin if {
	count(rbac.deny_cluster_admin) == 1 with input as binding("ClusterRole", "cluster-admin")
	rbac.deny_cluster_admin == set() with input as binding("Role", "cluster-admin")
	rbac.deny_cluster_admin == set() with input as binding("ClusterRole", "view")
}
