package rules

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) deployment(deployment *appsv1.Deployment) {
	path, spec := specPath(), &deployment.Spec
	c.controller(spec.Selector, &spec.Template, spec.Replicas, spec.MinReadySeconds, nil)
	atLeast(c, path.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	c.rejectIf(ptr.Deref(spec.ProgressDeadlineSeconds, 600) <= spec.MinReadySeconds, path.Child("progressDeadlineSeconds"), "must be greater than minReadySeconds")
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		at := path.Child("strategy", "rollingUpdate")
		c.rejectIf(spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType, at, "cannot be set when type is Recreate")
		c.countOrPercentUpTo100(at.Child("maxUnavailable"), rolling.MaxUnavailable)
		c.countOrPercent(at.Child("maxSurge"), rolling.MaxSurge)
		c.rejectIf(isZero(rolling.MaxUnavailable) && isZero(rolling.MaxSurge), at.Child("maxUnavailable"), "cannot be 0 when maxSurge is 0")
	}
}

func (c *checker) daemonSet(set *appsv1.DaemonSet) {
	path, spec := specPath(), &set.Spec
	c.controller(spec.Selector, &spec.Template, nil, spec.MinReadySeconds, nil)
	atLeast(c, path.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		at := path.Child("updateStrategy", "rollingUpdate")
		c.countOrPercentUpTo100(at.Child("maxUnavailable"), rolling.MaxUnavailable)
		c.countOrPercentUpTo100(at.Child("maxSurge"), rolling.MaxSurge)
		surges := rolling.MaxSurge != nil && !isZero(rolling.MaxSurge)
		c.rejectIf(surges != isZero(rolling.MaxUnavailable), at, "exactly one of maxUnavailable (1 by default) and maxSurge (0 by default) must be 0")
	}
}

func (c *checker) statefulSet(set *appsv1.StatefulSet) {
	path, spec := specPath(), &set.Spec
	claims := make([]string, len(spec.VolumeClaimTemplates))
	for i := range spec.VolumeClaimTemplates {
		claims[i] = spec.VolumeClaimTemplates[i].Name
		c.requireFormat(path.Child("volumeClaimTemplates").Index(i).Child("metadata", "name"), claims[i], validation.IsDNS1123Label)
		c.claimSpec(path.Child("volumeClaimTemplates").Index(i).Child("spec"), &spec.VolumeClaimTemplates[i].Spec)
	}
	// The controller sets these two in every pod.
	spec.Template.Spec.Hostname, spec.Template.Spec.Subdomain = "", ""
	c.controller(spec.Selector, &spec.Template, spec.Replicas, spec.MinReadySeconds, claims)
	if c.minor >= 33 {
		c.format(path.Child("serviceName"), spec.ServiceName, validation.IsDNS1123Label)
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		at := path.Child("updateStrategy", "rollingUpdate")
		c.rejectIf(spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, at, "cannot be set when type is OnDelete")
		atLeast(c, at.Child("partition"), rolling.Partition, 0)
	}
	if policy := spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		at := path.Child("persistentVolumeClaimRetentionPolicy")
		c.oneOf(at.Child("whenDeleted"), string(policy.WhenDeleted), "Delete", "Retain")
		c.oneOf(at.Child("whenScaled"), string(policy.WhenScaled), "Delete", "Retain")
	}
	if spec.Ordinals != nil {
		atLeast(c, path.Child("ordinals", "start"), &spec.Ordinals.Start, 0)
	}
}

// FailsLater is true if the server accepts an object with a mistake at path, but the controller then fails to create pods or claims from
// it.
func FailsLater(kind, path string, minor int) bool {
	if kind != "StatefulSet" {
		return false
	}
	if within, inPod := strings.CutPrefix(path, "spec.template.spec"); inPod {
		return minor < 34 && within != ".restartPolicy" && within != ".activeDeadlineSeconds"
	}
	return minor < 34 && strings.HasPrefix(path, "spec.volumeClaimTemplates[")
}

func (c *checker) replicaSet(set *appsv1.ReplicaSet) {
	c.controller(set.Spec.Selector, &set.Spec.Template, set.Spec.Replicas, set.Spec.MinReadySeconds, nil)
}

func (c *checker) replicationController(controller *corev1.ReplicationController) {
	spec := &controller.Spec
	c.require(spec.Template != nil, specPath().Child("template"))
	if spec.Template == nil {
		return
	}
	selector := &metav1.LabelSelector{MatchLabels: spec.Selector}
	if len(spec.Selector) == 0 {
		selector.MatchLabels = spec.Template.Labels
	}
	c.controller(selector, spec.Template, spec.Replicas, spec.MinReadySeconds, nil)
}

// controller checks what all kinds that keep pods running have in common.
func (c *checker) controller(selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, replicas *int32, minReadySeconds int32, claims []string) {
	path := specPath()
	atLeast(c, path.Child("replicas"), replicas, 0)
	atLeast(c, path.Child("minReadySeconds"), &minReadySeconds, 0)
	c.require(selector != nil, path.Child("selector"))
	c.rejectIf(selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0, path.Child("selector"), "must not be empty")
	c.selects(path, selector, template)
	c.podTemplate(path.Child("template"), template, claims)
	pod := path.Child("template", "spec")
	c.oneOf(pod.Child("restartPolicy"), string(template.Spec.RestartPolicy), "Always")
	c.rejectIf(template.Spec.ActiveDeadlineSeconds != nil, pod.Child("activeDeadlineSeconds"), "cannot be set on pods that are kept running")
}

func (c *checker) selects(path *field.Path, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	if selector == nil {
		return
	}
	c.selector(path.Child("selector"), selector)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return
	}
	requirements, _ := parsed.Requirements()
	for _, requirement := range requirements {
		if !requirement.Matches(labels.Set(template.Labels)) {
			c.reject(path.Child("template", "metadata", "labels").Key(requirement.Key()), fmt.Sprintf("does not match %s", path.Child("selector")))
		}
	}
}

func (c *checker) disruptionBudget(budget *policyv1.PodDisruptionBudget) {
	path, spec := specPath(), &budget.Spec
	c.rejectIf(spec.MinAvailable != nil && spec.MaxUnavailable != nil, path, "cannot have both minAvailable and maxUnavailable")
	c.countOrPercentUpTo100(path.Child("minAvailable"), spec.MinAvailable)
	c.countOrPercentUpTo100(path.Child("maxUnavailable"), spec.MaxUnavailable)
	c.selector(path.Child("selector"), spec.Selector)
}

// countOrPercent checks a number of pods or a percentage.
func (c *checker) countOrPercent(path *field.Path, value *intstr.IntOrString) {
	switch {
	case value == nil:
	case value.Type == intstr.String:
		c.rejectIf(len(validation.IsValidPercent(value.StrVal)) > 0, path, `must be a number without quotes, or a percentage such as "25%"`)
	default:
		atLeast(c, path, &value.IntVal, 0)
	}
}

// countOrPercentUpTo100 is like countOrPercent, but also rejects more than 100%.
func (c *checker) countOrPercentUpTo100(path *field.Path, value *intstr.IntOrString) {
	c.countOrPercent(path, value)
	percent, ok := percentage(value)
	c.rejectIf(ok && percent > 100, path, "must not be more than 100%")
}

func percentage(value *intstr.IntOrString) (int, bool) {
	if value == nil {
		return 0, false
	}
	digits, ok := strings.CutSuffix(value.StrVal, "%")
	percent, err := strconv.Atoi(digits)
	return percent, ok && err == nil
}

func isZero(value *intstr.IntOrString) bool {
	if percent, ok := percentage(value); ok {
		return percent == 0
	}
	return value != nil && value.Type == intstr.Int && value.IntVal == 0
}
