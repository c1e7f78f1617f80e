package rules

import (
	"cmp"
	"regexp"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/shufflesharding"
)

func (c *checker) flowSchema(flow *flowcontrolv1.FlowSchema) {
	path, spec := specPath(), &flow.Spec
	// 0 means the default, and 1 is kept for the schema named exempt.
	if spec.MatchingPrecedence != 0 && flow.Name != "exempt" {
		between(c, path.Child("matchingPrecedence"), &spec.MatchingPrecedence, 2, 10000)
	}
	if spec.DistinguisherMethod != nil {
		c.oneOf(path.Child("distinguisherMethod", "type"), string(spec.DistinguisherMethod.Type), "ByNamespace", "ByUser")
	}
	c.requireFormat(path.Child("priorityLevelConfiguration", "name"), spec.PriorityLevelConfiguration.Name, validation.IsDNS1123Subdomain)
	for i, rule := range spec.Rules {
		at := path.Child("rules").Index(i)
		c.rejectIf(len(rule.ResourceRules)+len(rule.NonResourceRules) == 0, at, "must have resourceRules or nonResourceRules")
		for j, subject := range rule.Subjects {
			c.flowSubject(at.Child("subjects").Index(j), subject)
		}
		for j, resources := range rule.ResourceRules {
			c.flowResources(at.Child("resourceRules").Index(j), resources)
		}
		for j, urls := range rule.NonResourceRules {
			c.flowURLs(at.Child("nonResourceRules").Index(j), urls)
		}
	}
}

func (c *checker) flowSubject(path *field.Path, subject flowcontrolv1.Subject) {
	isSet := map[flowcontrolv1.SubjectKind]bool{"Group": subject.Group != nil, "ServiceAccount": subject.ServiceAccount != nil, "User": subject.User != nil}
	c.rejectIf(!isSet[subject.Kind] || countSetFields(&subject) > 1, path, "must have the kind Group, ServiceAccount or User, and only the field that its kind names")
	if account := subject.ServiceAccount; account != nil {
		c.format(path.Child("serviceAccount", "namespace"), account.Namespace, validation.IsDNS1123Label)
		if account.Name != "*" {
			c.format(path.Child("serviceAccount", "name"), account.Name, validation.IsDNS1123Subdomain)
		}
	}
}

func (c *checker) flowResources(path *field.Path, rule flowcontrolv1.ResourcePolicyRule) {
	c.flowVerbs(path.Child("verbs"), rule.Verbs)
	wildcardOrList(c, path.Child("apiGroups"), rule.APIGroups)
	wildcardOrList(c, path.Child("resources"), rule.Resources)
	if len(rule.Namespaces) > 0 || !rule.ClusterScope {
		wildcardOrList(c, path.Child("namespaces"), rule.Namespaces)
	}
	for i, namespace := range rule.Namespaces {
		if namespace != "*" {
			c.reject(path.Child("namespaces").Index(i), validation.IsDNS1123Label(namespace)...)
		}
	}
}

var flowURL = regexp.MustCompile(`^(\*|(/[^/* ]+)*/\*?|(/[^/* ]+)+)$`)

func (c *checker) flowURLs(path *field.Path, rule flowcontrolv1.NonResourcePolicyRule) {
	c.flowVerbs(path.Child("verbs"), rule.Verbs)
	wildcardOrList(c, path.Child("nonResourceURLs"), rule.NonResourceURLs)
	for i, address := range rule.NonResourceURLs {
		c.rejectIf(!flowURL.MatchString(address), path.Child("nonResourceURLs").Index(i), `must be "*", or a path such as "/healthz" or "/healthz/*"`)
	}
}

func (c *checker) flowVerbs(path *field.Path, verbs []string) {
	wildcardOrList(c, path, verbs)
	for i, verb := range verbs {
		c.require(verb != "", path.Index(i))
		c.oneOf(path.Index(i), verb, "*", "create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch")
	}
}

func (c *checker) priorityLevel(level *flowcontrolv1.PriorityLevelConfiguration) {
	path, spec := specPath(), &level.Spec
	isExempt := spec.Type == flowcontrolv1.PriorityLevelEnablementExempt
	c.oneOf(path.Child("type"), string(spec.Type), "Exempt", "Limited")
	c.rejectIf(isExempt != (level.Name == "exempt"), path.Child("type"), "must be Exempt for the level named exempt, and only for that")
	c.rejectIf(isExempt == (spec.Limited != nil), path.Child("limited"), "must be set when type is Limited, and only then")
	c.rejectIf(!isExempt && spec.Exempt != nil, path.Child("exempt"), "can only be set when type is Exempt")
	if spec.Limited == nil {
		return
	}
	path = path.Child("limited")
	atLeast(c, path.Child("nominalConcurrencyShares"), spec.Limited.NominalConcurrencyShares, 0)
	atLeast(c, path.Child("borrowingLimitPercent"), spec.Limited.BorrowingLimitPercent, 0)
	between(c, path.Child("lendablePercent"), spec.Limited.LendablePercent, 0, 100)
	at, response := path.Child("limitResponse"), spec.Limited.LimitResponse
	c.require(response.Type != "", at.Child("type"))
	c.oneOf(at.Child("type"), string(response.Type), "Queue", "Reject")
	c.rejectIf((response.Type == flowcontrolv1.LimitResponseTypeQueue) != (response.Queuing != nil), at.Child("queuing"), "must be set when type is Queue, and only then")
	if queuing := response.Queuing; queuing != nil {
		at = at.Child("queuing")
		atLeast(c, at.Child("queueLengthLimit"), &queuing.QueueLengthLimit, 0)
		between(c, at.Child("queues"), &queuing.Queues, 0, 10_000_000)
		queues, hand := int(cmp.Or(queuing.Queues, 64)), int(cmp.Or(queuing.HandSize, 8))
		c.rejectIf(hand < 0 || queues > 0 && (hand > queues || shufflesharding.RequiredEntropyBits(queues, hand) > shufflesharding.MaxHashBits),
			at.Child("handSize"), "must be positive, and small beside queues")
	}
}
