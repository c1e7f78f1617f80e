package rules

import (
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) autoscalerV1(autoscaler *autoscalingv1.HorizontalPodAutoscaler) {
	spec := &autoscaler.Spec
	// In autoscaling/v1, other metrics are stored in an annotation.
	_, otherMetrics := autoscaler.Annotations["autoscaling.alpha.kubernetes.io/metrics"]
	c.scaleTarget(autoscalingv2.CrossVersionObjectReference(spec.ScaleTargetRef))
	c.replicaRange(spec.MinReplicas, spec.MaxReplicas, otherMetrics)
	atLeast(c, specPath().Child("targetCPUUtilizationPercentage"), spec.TargetCPUUtilizationPercentage, 1)
}

func (c *checker) autoscaler(autoscaler *autoscalingv2.HorizontalPodAutoscaler) {
	path, spec := specPath(), &autoscaler.Spec
	c.scaleTarget(spec.ScaleTargetRef)
	c.replicaRange(spec.MinReplicas, spec.MaxReplicas, slices.ContainsFunc(spec.Metrics, func(metric autoscalingv2.MetricSpec) bool {
		return metric.Object != nil || metric.External != nil
	}))
	for i := range spec.Metrics {
		c.metric(path.Child("metrics").Index(i), &spec.Metrics[i])
	}
	if spec.Behavior != nil {
		c.scalingRules(path.Child("behavior", "scaleUp"), spec.Behavior.ScaleUp)
		c.scalingRules(path.Child("behavior", "scaleDown"), spec.Behavior.ScaleDown)
	}
}

func (c *checker) scaleTarget(target autoscalingv2.CrossVersionObjectReference) {
	path := specPath().Child("scaleTargetRef")
	c.scaledObject(path, target)
	c.rejectIf(c.minor >= 34 && target.Kind != "ReplicationController" && strings.Index(target.APIVersion, "/") < 1,
		path.Child("apiVersion"), `must have a group, as in "apps/v1"`)
}

func (c *checker) scaledObject(path *field.Path, ref autoscalingv2.CrossVersionObjectReference) {
	c.objectReference(path, nil, ref.Kind, ref.Name)
	c.rejectIf(c.minor >= 34 && strings.Count(ref.APIVersion, "/") > 1, path.Child("apiVersion"), `must be a group and a version, such as "apps/v1"`)
}

func (c *checker) metricName(source *field.Path, metric autoscalingv2.MetricIdentifier) {
	c.format(source.Child("metric", "name"), metric.Name, content.IsPathSegmentName)
}

// Scaling to zero needs a metric that exists without pods. It also needs a feature gate, which can't be checked offline.
func (c *checker) replicaRange(minReplicas *int32, maxReplicas int32, mayReachZero bool) {
	path := specPath()
	floor := int32(1)
	if mayReachZero {
		floor = 0
	}
	atLeast(c, path.Child("minReplicas"), minReplicas, floor)
	c.rejectIf(maxReplicas < max(1, ptr.Deref(minReplicas, 1)), path.Child("maxReplicas"), "must be at least 1, and no less than minReplicas")
}

func (c *checker) metric(path *field.Path, metric *autoscalingv2.MetricSpec) {
	c.oneOf(path.Child("type"), string(metric.Type), "ContainerResource", "External", "Object", "Pods", "Resource")
	c.rejectIf(countSetFields(metric) > 1, path, "must have only the source that its type names")
	switch metric.Type {
	case autoscalingv2.ResourceMetricSourceType:
		if c.require(metric.Resource != nil, path.Child("resource")); metric.Resource != nil {
			c.resourceTarget(path.Child("resource", "target"), metric.Resource.Target)
		}
	case autoscalingv2.ContainerResourceMetricSourceType:
		if c.require(metric.ContainerResource != nil, path.Child("containerResource")); metric.ContainerResource != nil {
			c.resourceTarget(path.Child("containerResource", "target"), metric.ContainerResource.Target)
			c.containerResourceName(path.Child("containerResource", "name"), metric.ContainerResource.Name)
			c.format(path.Child("containerResource", "container"), metric.ContainerResource.Container, validation.IsDNS1123Label)
		}
	case autoscalingv2.PodsMetricSourceType:
		if c.require(metric.Pods != nil, path.Child("pods")); metric.Pods != nil {
			c.metricTarget(path.Child("pods", "target"), metric.Pods.Target)
			c.metricName(path.Child("pods"), metric.Pods.Metric)
			c.require(metric.Pods.Target.AverageValue != nil, path.Child("pods", "target", "averageValue"))
		}
	case autoscalingv2.ObjectMetricSourceType:
		if c.require(metric.Object != nil, path.Child("object")); metric.Object != nil {
			c.valueTarget(path.Child("object", "target"), metric.Object.Target)
			c.metricName(path.Child("object"), metric.Object.Metric)
			c.scaledObject(path.Child("object", "describedObject"), metric.Object.DescribedObject)
		}
	case autoscalingv2.ExternalMetricSourceType:
		if c.require(metric.External != nil, path.Child("external")); metric.External != nil {
			c.valueTarget(path.Child("external", "target"), metric.External.Target)
			c.metricName(path.Child("external"), metric.External.Metric)
			c.rejectIf(metric.External.Target.Value != nil && metric.External.Target.AverageValue != nil, path.Child("external", "target"), "cannot have both value and averageValue")
		}
	}
}

func (c *checker) resourceTarget(path *field.Path, target autoscalingv2.MetricTarget) {
	c.metricTarget(path, target)
	c.rejectIf(count(target.AverageUtilization != nil, target.AverageValue != nil) != 1, path, "must have exactly one of averageUtilization and averageValue")
}

func (c *checker) valueTarget(path *field.Path, target autoscalingv2.MetricTarget) {
	c.metricTarget(path, target)
	c.rejectIf(target.Value == nil && target.AverageValue == nil, path, "must have value or averageValue")
}

func (c *checker) metricTarget(path *field.Path, target autoscalingv2.MetricTarget) {
	c.oneOf(path.Child("type"), string(target.Type), "AverageValue", "Utilization", "Value")
	atLeast(c, path.Child("averageUtilization"), target.AverageUtilization, 1)
	c.rejectIf(target.Value != nil && target.Value.Sign() <= 0, path.Child("value"), "must be greater than 0")
	c.rejectIf(target.AverageValue != nil && target.AverageValue.Sign() <= 0, path.Child("averageValue"), "must be greater than 0")
}

func (c *checker) scalingRules(path *field.Path, rules *autoscalingv2.HPAScalingRules) {
	if rules == nil {
		return
	}
	between(c, path.Child("stabilizationWindowSeconds"), rules.StabilizationWindowSeconds, 0, 3600)
	oneOfIfSet(c, path.Child("selectPolicy"), rules.SelectPolicy, "Disabled", "Max", "Min")
	c.rejectIf(rules.Policies != nil && len(rules.Policies) == 0, path.Child("policies"), "must have an entry, or be left out")
	for i, policy := range rules.Policies {
		at := path.Child("policies").Index(i)
		c.oneOf(at.Child("type"), string(policy.Type), "Percent", "Pods")
		atLeast(c, at.Child("value"), &policy.Value, 1)
		between(c, at.Child("periodSeconds"), &policy.PeriodSeconds, 1, 1800)
	}
}
