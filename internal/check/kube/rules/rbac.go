package rules

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) role(role *rbacv1.Role) { c.policyRules(role.Rules, true) }

func (c *checker) clusterRole(role *rbacv1.ClusterRole) {
	c.policyRules(role.Rules, false)
	if role.AggregationRule != nil {
		path := field.NewPath("aggregationRule", "clusterRoleSelectors")
		c.require(len(role.AggregationRule.ClusterRoleSelectors) > 0, path)
		for i, selector := range role.AggregationRule.ClusterRoleSelectors {
			c.selector(path.Index(i), &selector)
		}
	}
}

func (c *checker) policyRules(rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := field.NewPath("rules").Index(i)
		if len(rule.NonResourceURLs) == 0 {
			c.require(len(rule.APIGroups) > 0, at.Child("apiGroups"))
			c.require(len(rule.Resources) > 0, at.Child("resources"))
			continue
		}
		c.rejectIf(namespaced, at.Child("nonResourceURLs"), "can only be set in a ClusterRole")
		c.rejectIf(len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0, at.Child("nonResourceURLs"), "cannot be set together with apiGroups, resources or resourceNames")
	}
}

func (c *checker) roleBinding(binding *rbacv1.RoleBinding) {
	c.roleRef(binding.RoleRef, "ClusterRole", "Role")
	c.subjects(binding.Subjects, true)
}

func (c *checker) clusterRoleBinding(binding *rbacv1.ClusterRoleBinding) {
	c.roleRef(binding.RoleRef, "ClusterRole")
	c.subjects(binding.Subjects, false)
}

func (c *checker) roleRef(ref rbacv1.RoleRef, kinds ...string) {
	path := field.NewPath("roleRef")
	c.oneOf(path.Child("apiGroup"), ref.APIGroup, rbacv1.GroupName)
	c.oneOf(path.Child("kind"), ref.Kind, kinds...)
	c.format(path.Child("name"), ref.Name, content.IsPathSegmentName)
}

func (c *checker) subjects(subjects []rbacv1.Subject, namespaced bool) {
	for i, subject := range subjects {
		at := field.NewPath("subjects").Index(i)
		c.oneOf(at.Child("kind"), subject.Kind, rbacv1.GroupKind, rbacv1.ServiceAccountKind, rbacv1.UserKind)
		if subject.Kind != rbacv1.ServiceAccountKind {
			c.oneOf(at.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
			continue
		}
		c.format(at.Child("name"), subject.Name, validation.IsDNS1123Subdomain)
		c.rejectIf(subject.APIGroup != "", at.Child("apiGroup"), "must be empty for a ServiceAccount")
		c.require(namespaced || subject.Namespace != "", at.Child("namespace"))
	}
}
