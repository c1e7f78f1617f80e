package rules

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// A mutating webhook has every field of a validating one, so its type serves for both.
func (c *checker) webhookConfiguration(configuration *admissionv1.MutatingWebhookConfiguration) {
	names := map[string]bool{}
	for i, hook := range configuration.Webhooks {
		at := field.NewPath("webhooks").Index(i)
		c.add(validation.IsFullyQualifiedName(at.Child("name"), hook.Name))
		unique(c, at.Child("name"), names, hook.Name)
		c.oneOf(at.Child("sideEffects"), string(ptr.Deref(hook.SideEffects, "")), "None", "NoneOnDryRun")
		between(c, at.Child("timeoutSeconds"), hook.TimeoutSeconds, 1, 30)
		versions := hook.AdmissionReviewVersions
		c.rejectIf(len(versions) > 0 && !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1"), at.Child("admissionReviewVersions"), "must include v1 or v1beta1")
		c.selector(at.Child("namespaceSelector"), hook.NamespaceSelector)
		c.selector(at.Child("objectSelector"), hook.ObjectSelector)
		c.oneOf(at.Child("reinvocationPolicy"), string(ptr.Deref(hook.ReinvocationPolicy, "")), "IfNeeded", "Never")
		c.matchConditions(at.Child("matchConditions"), hook.MatchConditions)
		c.webhookClient(at.Child("clientConfig"), hook.ClientConfig)
		for j, rule := range hook.Rules {
			c.admissionRule(at.Child("rules").Index(j), rule)
		}
	}
}

func (c *checker) matchConditions(path *field.Path, conditions []admissionv1.MatchCondition) {
	names := map[string]bool{}
	for i, condition := range conditions {
		at := path.Index(i)
		c.format(at.Child("name"), condition.Name, validation.IsQualifiedName)
		unique(c, at.Child("name"), names, condition.Name)
		c.format(at.Child("expression"), condition.Expression, isExpression)
	}
}

// isExpression checks only the syntax, because the available CEL functions and variables differ between servers.
func isExpression(text string) []string {
	syntax, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return []string{err.Error()}
	}
	if _, issues := syntax.Parse(common.NewTextSource(text)); len(issues.GetErrors()) > 0 {
		first := issues.GetErrors()[0]
		return []string{fmt.Sprintf("is not valid CEL at line %d, column %d", first.Location.Line(), first.Location.Column()+1)}
	}
	return nil
}

func (c *checker) webhookClient(path *field.Path, client admissionv1.WebhookClientConfig) {
	c.rejectIf(count(client.URL != nil, client.Service != nil) != 1, path, "must have exactly one of url and service")
	if client.URL != nil {
		u, err := url.Parse(*client.URL)
		c.rejectIf(err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.Fragment != "" || u.RawQuery != "",
			path.Child("url"), "must be an https URL with no user, query or fragment")
	}
	if service := client.Service; service != nil {
		between(c, path.Child("service", "port"), service.Port, 1, 65535)
		urlPath := ptr.Deref(service.Path, "")
		c.rejectIf(urlPath != "" && !strings.HasPrefix(urlPath, "/"), path.Child("service", "path"), "must start with a slash")
	}
}

func (c *checker) admissionRule(path *field.Path, rule admissionv1.RuleWithOperations) {
	wildcardOrList(c, path.Child("operations"), rule.Operations)
	wildcardOrList(c, path.Child("apiGroups"), rule.APIGroups)
	wildcardOrList(c, path.Child("apiVersions"), rule.APIVersions)
	c.require(len(rule.Resources) > 0, path.Child("resources"))
	c.oneOf(path.Child("scope"), string(ptr.Deref(rule.Scope, "")), "*", "Cluster", "Namespaced")
}

func wildcardOrList[T ~string](c *checker, path *field.Path, values []T) {
	c.require(len(values) > 0, path)
	c.rejectIf(len(values) > 1 && slices.Contains(values, "*"), path, `cannot have other entries beside "*"`)
}

func (c *checker) admissionPolicy(policy *admissionv1.ValidatingAdmissionPolicy) {
	path, spec := specPath(), &policy.Spec
	c.rejectIf(len(spec.Validations)+len(spec.AuditAnnotations) == 0, path, "must have validations or auditAnnotations")
	rules, at := ptr.Deref(spec.MatchConstraints, admissionv1.MatchResources{}).ResourceRules, path.Child("matchConstraints", "resourceRules")
	c.require(len(rules) > 0, at)
	for i, rule := range rules {
		c.admissionRule(at.Index(i), rule.RuleWithOperations)
	}
	c.matchConditions(path.Child("matchConditions"), spec.MatchConditions)
	for i, variable := range spec.Variables {
		c.format(path.Child("variables").Index(i).Child("expression"), variable.Expression, isExpression)
	}
	for i, check := range spec.Validations {
		c.format(path.Child("validations").Index(i).Child("expression"), check.Expression, isExpression)
		c.format(path.Child("validations").Index(i).Child("messageExpression"), check.MessageExpression, isExpression)
	}
}

func (c *checker) admissionPolicyBinding(binding *admissionv1.ValidatingAdmissionPolicyBinding) {
	path, spec := specPath(), &binding.Spec
	c.require(spec.PolicyName != "", path.Child("policyName"))
	c.format(path.Child("policyName"), spec.PolicyName, validation.IsDNS1123Subdomain)
	c.require(len(spec.ValidationActions) > 0, path.Child("validationActions"))
	c.rejectIf(slices.Contains(spec.ValidationActions, admissionv1.Deny) && slices.Contains(spec.ValidationActions, admissionv1.Warn),
		path.Child("validationActions"), "cannot have both Deny and Warn")
}
