package rules

import (
	"net/url"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// A mutating webhook has every field of a validating one, so its type serves for both.
func (c *checker) webhookConfiguration(configuration *admissionv1.MutatingWebhookConfiguration) {
	names, scope := map[string]bool{}, c.newExpressionScope(false)
	for i, hook := range configuration.Webhooks {
		at := field.NewPath("webhooks").Index(i)
		c.add(validation.IsFullyQualifiedName(at.Child("name"), hook.Name))
		unique(c, at.Child("name"), names, hook.Name)
		c.oneOf(at.Child("sideEffects"), string(ptr.Deref(hook.SideEffects, "")), "None", "NoneOnDryRun")
		between(c, at.Child("timeoutSeconds"), hook.TimeoutSeconds, 1, 30)
		versions := hook.AdmissionReviewVersions
		c.rejectIf(len(versions) > 0 && !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1"), at.Child("admissionReviewVersions"), "must include v1 or v1beta1")
		distinct(c, at.Child("admissionReviewVersions"), versions)
		for j, version := range versions {
			c.reject(at.Child("admissionReviewVersions").Index(j), validation.IsDNS1035Label(version)...)
		}
		c.selector(at.Child("namespaceSelector"), hook.NamespaceSelector)
		c.selector(at.Child("objectSelector"), hook.ObjectSelector)
		oneOfIfSet(c, at.Child("reinvocationPolicy"), hook.ReinvocationPolicy, "IfNeeded", "Never")
		c.matchConditions(at.Child("matchConditions"), hook.MatchConditions, scope)
		c.webhookClient(at.Child("clientConfig"), hook.ClientConfig)
		for j, rule := range hook.Rules {
			c.admissionRule(at.Child("rules").Index(j), rule)
		}
	}
}

func (c *checker) matchConditions(path *field.Path, conditions []admissionv1.MatchCondition, scope *expressionScope) {
	c.maxItems(path, len(conditions), 64)
	names := map[string]bool{}
	for i, condition := range conditions {
		at := path.Index(i)
		c.format(at.Child("name"), condition.Name, validation.IsQualifiedName)
		unique(c, at.Child("name"), names, condition.Name)
		c.format(at.Child("expression"), condition.Expression, scope.yields(cel.BoolType))
	}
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
		if segments, ok := strings.CutPrefix(urlPath, "/"); ok && segments != "" {
			for segment := range strings.SplitSeq(strings.TrimSuffix(segments, "/"), "/") {
				c.rejectIf(len(validation.IsDNS1123Subdomain(segment)) > 0, path.Child("service", "path"), "must have only lower-case letters, digits, dashes and dots between its slashes")
			}
		}
	}
}

func (c *checker) admissionRule(path *field.Path, rule admissionv1.RuleWithOperations) {
	wildcardOrList(c, path.Child("operations"), rule.Operations)
	wildcardOrList(c, path.Child("apiGroups"), rule.APIGroups)
	wildcardOrList(c, path.Child("apiVersions"), rule.APIVersions)
	c.require(len(rule.Resources) > 0, path.Child("resources"))
	c.rejectIf(slices.Contains(rule.APIVersions, ""), path.Child("apiVersions"), "cannot have an empty entry")
	c.admissionResources(path.Child("resources"), rule.Resources)
	oneOfIfSet(c, path.Child("scope"), rule.Scope, "*", "Cluster", "Namespaced")
}

func (c *checker) admissionResources(path *field.Path, resources []string) {
	const covered = "is already covered by a wildcard"
	seen, last := map[string]bool{}, -1
	for i, entry := range resources {
		c.require(entry != "", path.Index(i))
		name, subresource, hasSubresource := strings.Cut(entry, "/")
		c.rejectIf(hasSubresource && (seen[name+"/*"] || seen["*/"+subresource]), path.Index(i), covered)
		if seen[entry] = true; !hasSubresource {
			last = i
		}
	}
	c.rejectIf(seen["*/*"] && len(resources) > 1, path, `cannot have other entries beside "*/*"`)
	// The server compares "*" only with the last entry that has no subresource.
	if seen["*"] && resources[last] != "*" {
		c.reject(path.Index(last), covered)
	}
}

func (c *checker) matchResources(path *field.Path, match *admissionv1.MatchResources) {
	if match == nil {
		return
	}
	c.selector(path.Child("namespaceSelector"), match.NamespaceSelector)
	c.selector(path.Child("objectSelector"), match.ObjectSelector)
	for name, rules := range map[string][]admissionv1.NamedRuleWithOperations{"resourceRules": match.ResourceRules, "excludeResourceRules": match.ExcludeResourceRules} {
		for i, rule := range rules {
			c.admissionRule(path.Child(name).Index(i), rule.RuleWithOperations)
			distinct(c, path.Child(name).Index(i).Child("resourceNames"), rule.ResourceNames)
		}
	}
}

func wildcardOrList[T ~string](c *checker, path *field.Path, values []T) {
	c.require(len(values) > 0, path)
	c.rejectIf(len(values) > 1 && slices.Contains(values, "*"), path, `cannot have other entries beside "*"`)
}

func (c *checker) admissionPolicy(policy *admissionv1.ValidatingAdmissionPolicy) {
	path, spec := specPath(), &policy.Spec
	c.rejectIf(len(spec.Validations)+len(spec.AuditAnnotations) == 0, path, "must have validations or auditAnnotations")
	c.require(spec.MatchConstraints != nil && len(spec.MatchConstraints.ResourceRules) > 0, path.Child("matchConstraints", "resourceRules"))
	c.matchResources(path.Child("matchConstraints"), spec.MatchConstraints)
	if kind := spec.ParamKind; kind != nil {
		version, _ := schema.ParseGroupVersion(kind.APIVersion) // It has no version after an error.
		c.requireFormat(path.Child("paramKind", "apiVersion"), version.Version, validation.IsDNS1035Label)
		c.format(path.Child("paramKind", "apiVersion"), version.Group, validation.IsDNS1123Subdomain)
		c.requireFormat(path.Child("paramKind", "kind"), strings.ToLower(kind.Kind), validation.IsDNS1035Label)
	}
	scope := c.newExpressionScope(spec.ParamKind != nil)
	for i, variable := range spec.Variables {
		c.rejectIf(variable.Name != "" && !identifier.MatchString(variable.Name), path.Child("variables").Index(i).Child("name"), "must be a CEL identifier")
		c.format(path.Child("variables").Index(i).Child("expression"), variable.Expression, scope.declare(variable.Name))
	}
	c.matchConditions(path.Child("matchConditions"), spec.MatchConditions, scope)
	for i, check := range spec.Validations {
		at := path.Child("validations").Index(i)
		c.format(at.Child("expression"), check.Expression, scope.yields(cel.BoolType))
		c.format(at.Child("messageExpression"), check.MessageExpression, scope.yields(cel.StringType))
		c.rejectIf(strings.Contains(strings.TrimSpace(check.Message), "\n"), at.Child("message"), "must be one line")
		oneOfIfSet(c, at.Child("reason"), check.Reason, "Forbidden", "Invalid", "RequestEntityTooLarge", "Unauthorized")
	}
	keys := map[string]bool{}
	for i, annotation := range spec.AuditAnnotations {
		at := path.Child("auditAnnotations").Index(i)
		c.reject(at.Child("key"), validation.IsQualifiedName("policy/"+annotation.Key)...)
		unique(c, at.Child("key"), keys, annotation.Key)
		c.format(at.Child("valueExpression"), annotation.ValueExpression, scope.yields(cel.StringType, cel.NullType))
	}
}

func (c *checker) admissionPolicyBinding(binding *admissionv1.ValidatingAdmissionPolicyBinding) {
	path, spec := specPath(), &binding.Spec
	c.requireFormat(path.Child("policyName"), spec.PolicyName, validation.IsDNS1123Subdomain)
	c.require(len(spec.ValidationActions) > 0, path.Child("validationActions"))
	c.rejectIf(slices.Contains(spec.ValidationActions, admissionv1.Deny) && slices.Contains(spec.ValidationActions, admissionv1.Warn),
		path.Child("validationActions"), "cannot have both Deny and Warn")
	distinct(c, path.Child("validationActions"), spec.ValidationActions)
	c.matchResources(path.Child("matchResources"), spec.MatchResources)
	if ref := spec.ParamRef; ref != nil {
		at, action := path.Child("paramRef"), string(ptr.Deref(ref.ParameterNotFoundAction, ""))
		c.rejectIf(count(ref.Name != "", ref.Selector != nil) != 1, at, "must have exactly one of name and selector")
		c.format(at.Child("name"), ref.Name, content.IsPathSegmentName)
		c.selector(at.Child("selector"), ref.Selector)
		c.require(action != "", at.Child("parameterNotFoundAction"))
		c.oneOf(at.Child("parameterNotFoundAction"), action, "Allow", "Deny")
	}
}
