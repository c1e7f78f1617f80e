package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) scheduling(spec podSpec) {
	path, gates := spec.path, map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		c.format(path.Child("schedulingGates").Index(i).Child("name"), gate.Name, validation.IsQualifiedName)
		unique(c, path.Child("schedulingGates").Index(i).Child("name"), gates, gate.Name)
	}
	// In a Pod, the server adds the labels that matchLabelKeys names to the selector.
	var podLabels map[string]string
	if spec.isPod {
		podLabels = spec.meta.Labels
	}
	c.labels(path.Child("nodeSelector"), spec.NodeSelector)
	c.tolerations(path.Child("tolerations"), spec.Tolerations)
	c.topologySpread(path.Child("topologySpreadConstraints"), spec.TopologySpreadConstraints, podLabels)
	if spec.Affinity == nil {
		return
	}
	path = path.Child("affinity")
	if nodes := spec.Affinity.NodeAffinity; nodes != nil {
		c.nodeSelector(path.Child("nodeAffinity", requiredTerms), nodes.RequiredDuringSchedulingIgnoredDuringExecution)
		for i, term := range nodes.PreferredDuringSchedulingIgnoredDuringExecution {
			at := path.Child("nodeAffinity", preferredTerms).Index(i)
			between(c, at.Child("weight"), &term.Weight, 1, 100)
			c.nodeSelectorTerm(at.Child("preference"), term.Preference)
		}
	}
	if pods := spec.Affinity.PodAffinity; pods != nil {
		c.podAffinity(path.Child("podAffinity"), *pods, podLabels)
	}
	if pods := spec.Affinity.PodAntiAffinity; pods != nil {
		c.podAffinity(path.Child("podAntiAffinity"), corev1.PodAffinity(*pods), podLabels)
	}
}

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) tolerations(path *field.Path, tolerations []corev1.Toleration) {
	for i, toleration := range tolerations {
		at := path.Index(i)
		exists := toleration.Operator == corev1.TolerationOpExists
		c.format(at.Child("key"), toleration.Key, validation.IsQualifiedName)
		c.rejectIf(toleration.Key == "" && !exists, at.Child("operator"), "must be Exists when key is empty")
		c.rejectIf(exists && toleration.Value != "", at.Child("value"), "must be empty when operator is Exists")
		c.rejectIf(toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute, at.Child("effect"), "must be NoExecute when tolerationSeconds is set")
		if toleration.Operator == "" || toleration.Operator == corev1.TolerationOpEqual {
			c.format(at.Child("value"), toleration.Value, validation.IsValidLabelValue)
		}
	}
}

func (c *checker) topologySpread(path *field.Path, constraints []corev1.TopologySpreadConstraint, podLabels map[string]string) {
	seen := map[[2]string]bool{}
	for i, constraint := range constraints {
		at := path.Index(i)
		atLeast(c, at.Child("maxSkew"), &constraint.MaxSkew, 1)
		atLeast(c, at.Child("minDomains"), constraint.MinDomains, 1)
		c.rejectIf(constraint.MinDomains != nil && constraint.WhenUnsatisfiable == corev1.ScheduleAnyway, at.Child("minDomains"), "can only be set when whenUnsatisfiable is DoNotSchedule")
		unique(c, at.Child("topologyKey"), seen, [2]string{constraint.TopologyKey, string(constraint.WhenUnsatisfiable)})
		c.selector(at.Child("labelSelector"), constraint.LabelSelector)
		// Before 1.34 the selector can't have such a key at all.
		c.labelKeys(at.Child("matchLabelKeys"), constraint.MatchLabelKeys, constraint.LabelSelector, func(key string) bool {
			_, isAdded := podLabels[key]
			return repeatsKey(constraint.LabelSelector, key, isAdded || c.minor < 34)
		})
	}
}

func (c *checker) labelKeys(path *field.Path, keys []string, selector *metav1.LabelSelector, isRepeated func(key string) bool) {
	if selector == nil {
		c.rejectIf(len(keys) > 0, path, "can only be set together with labelSelector")
		return
	}
	for i, key := range keys {
		c.reject(path.Index(i), validation.IsQualifiedName(key)...)
		c.rejectIf(isRepeated(key), path.Index(i), "is already in labelSelector or in the other list of keys")
	}
}

// repeatsKey reports whether a selector has a key twice, given whether the server adds it.
func repeatsKey(selector *metav1.LabelSelector, key string, isAdded bool) bool {
	_, isLabel := selector.MatchLabels[key]
	uses := count(isAdded, isLabel)
	for _, requirement := range selector.MatchExpressions {
		uses += count(requirement.Key == key)
	}
	return uses > 1
}

func (c *checker) operatorValues(path *field.Path, operator string, values []string) {
	switch operator {
	case "In", "NotIn":
		c.require(len(values) > 0, path)
	case "Exists", "DoesNotExist":
		c.rejectIf(len(values) > 0, path, "must be empty when operator is Exists or DoesNotExist")
	case "Gt", "Lt":
		c.rejectIf(len(values) != 1, path, "must have one value when operator is Gt or Lt")
	}
}

func (c *checker) nodeSelector(path *field.Path, selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	for i, term := range selector.NodeSelectorTerms {
		at := path.Child("nodeSelectorTerms").Index(i)
		c.nodeSelectorTerm(at, term)
		for j, requirement := range term.MatchExpressions {
			for k, value := range requirement.Values {
				if c.minor >= 33 {
					c.reject(at.Child("matchExpressions").Index(j).Child("values").Index(k), validation.IsValidLabelValue(value)...)
				}
			}
		}
	}
}

func (c *checker) nodeSelectorTerm(path *field.Path, term corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		c.format(at.Child("key"), requirement.Key, validation.IsQualifiedName)
		c.operatorValues(at.Child("values"), string(requirement.Operator), requirement.Values)
	}
	for i, requirement := range term.MatchFields {
		at := path.Child("matchFields").Index(i)
		c.oneOf(at.Child("key"), requirement.Key, "metadata.name")
		c.rejectIf(slices.Contains([]corev1.NodeSelectorOperator{"Exists", "DoesNotExist", "Gt", "Lt"}, requirement.Operator), at.Child("operator"), "must be In or NotIn")
		c.rejectIf(len(requirement.Values) != 1, at.Child("values"), "must have one value")
		for j, name := range requirement.Values {
			c.reject(at.Child("values").Index(j), validation.IsDNS1123Subdomain(name)...)
		}
	}
}

func (c *checker) podAffinity(path *field.Path, affinity corev1.PodAffinity, podLabels map[string]string) {
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		c.podAffinityTerm(path.Child(requiredTerms).Index(i), term, podLabels)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := path.Child(preferredTerms).Index(i)
		between(c, at.Child("weight"), &term.Weight, 1, 100)
		c.podAffinityTerm(at.Child("podAffinityTerm"), term.PodAffinityTerm, podLabels)
	}
}

func (c *checker) podAffinityTerm(path *field.Path, term corev1.PodAffinityTerm, podLabels map[string]string) {
	if c.minor >= 31 {
		c.labelKeys(path.Child("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector, func(key string) bool {
			_, isAdded := podLabels[key]
			return repeatsKey(term.LabelSelector, key, isAdded) || slices.Contains(term.MismatchLabelKeys, key)
		})
		c.labelKeys(path.Child("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector, func(string) bool { return false })
	}
	c.selector(path.Child("labelSelector"), term.LabelSelector)
	c.selector(path.Child("namespaceSelector"), term.NamespaceSelector)
	c.format(path.Child("topologyKey"), term.TopologyKey, validation.IsQualifiedName)
	for i, namespace := range term.Namespaces {
		c.reject(path.Child("namespaces").Index(i), validation.IsDNS1123Label(namespace)...)
	}
}
