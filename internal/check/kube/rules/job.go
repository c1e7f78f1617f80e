package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	// Time zones must not depend on the machine that checks them.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) job(job *batchv1.Job) {
	path, spec := specPath(), &job.Spec
	if spec.Completions == nil && spec.Parallelism == nil {
		spec.Completions = new(int32(1))
	}
	c.jobSpec(path, spec)
	if completions := ptr.Deref(spec.Completions, 0); isIndexed(spec) && completions > 0 && job.Name != "" {
		c.rejectIf(len(validation.IsDNS1123Label(fmt.Sprintf("%s-%d", job.Name, completions-1))) > 0,
			field.NewPath("metadata", "name"), "must have no dot, and at most 63 characters with the last index, as it becomes the pods' host name")
	}
	if ptr.Deref(spec.ManualSelector, false) {
		c.require(spec.Selector != nil, path.Child("selector"))
		c.selects(path, spec.Selector, &spec.Template)
		return
	}
	c.rejectIf(len(job.Name) > validation.LabelValueMaxLength, field.NewPath("metadata", "name"), "must be no more than 63 characters, as it becomes a label of the pods")
	for _, key := range []string{"job-name", batchv1.JobNameLabel} {
		name, isSet := spec.Template.Labels[key]
		c.rejectIf(isSet && name != job.Name, path.Child("template", "metadata", "labels").Key(key), "must be the Job's name unless manualSelector is true")
	}
	if spec.Selector != nil {
		c.selector(path.Child("selector"), spec.Selector)
		for _, requirement := range spec.Selector.MatchExpressions {
			needsLabel := requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpExists
			c.rejectIf(needsLabel && !isGeneratedLabel(requirement.Key), path.Child("selector"), "can only be set when manualSelector is true")
		}
		for key := range spec.Selector.MatchLabels {
			c.rejectIf(!isGeneratedLabel(key), path.Child("selector"), "can only be set when manualSelector is true")
		}
	}
}

func isGeneratedLabel(key string) bool {
	return strings.HasSuffix(key, "job-name") || strings.HasSuffix(key, "controller-uid")
}

func isIndexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (c *checker) jobSpec(path *field.Path, spec *batchv1.JobSpec) {
	atLeast(c, path.Child("parallelism"), spec.Parallelism, 0)
	atLeast(c, path.Child("completions"), spec.Completions, 0)
	atLeast(c, path.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 0)
	atLeast(c, path.Child("backoffLimit"), spec.BackoffLimit, 0)
	atLeast(c, path.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished, 0)
	c.indexes(path, spec)
	if spec.ManagedBy != nil && c.minor >= 32 {
		c.add(validation.IsDomainPrefixedPath(path.Child("managedBy"), *spec.ManagedBy))
		c.maxLength(path.Child("managedBy"), *spec.ManagedBy, 63)
	}
	if spec.SuccessPolicy != nil && c.minor >= 31 {
		c.successPolicy(path.Child("successPolicy"), spec)
	}

	c.podTemplate(path.Child("template"), &spec.Template, nil)
	at, policy := path.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy
	c.rejectIf(policy == "" || policy == corev1.RestartPolicyAlways, at, "must be set to OnFailure or Never")
	c.rejectIf(spec.PodFailurePolicy != nil && policy == corev1.RestartPolicyOnFailure, at, "must be Never when podFailurePolicy is set")
	if spec.PodFailurePolicy == nil {
		return
	}
	c.rejectIf(ptr.Deref(spec.PodReplacementPolicy, "") == batchv1.TerminatingOrFailed, path.Child("podReplacementPolicy"), "must be Failed when podFailurePolicy is set")
	at = path.Child("podFailurePolicy", "rules")
	c.maxItems(at, len(spec.PodFailurePolicy.Rules), 20)
	for i, rule := range spec.PodFailurePolicy.Rules {
		c.rejectIf(rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil, at.Index(i).Child("action"), "can only be FailIndex when backoffLimitPerIndex is set")
		c.failureRule(at.Index(i), rule, &spec.Template.Spec)
	}
}

func (c *checker) indexes(path *field.Path, spec *batchv1.JobSpec) {
	const many, fewer = 100_000, 10_000
	perIndex, failed := spec.BackoffLimitPerIndex, spec.MaxFailedIndexes
	atLeast(c, path.Child("backoffLimitPerIndex"), perIndex, 0)
	c.rejectIf(failed != nil && perIndex == nil, path.Child("maxFailedIndexes"), "can only be set together with backoffLimitPerIndex")
	if !isIndexed(spec) {
		c.rejectIf(perIndex != nil, path.Child("backoffLimitPerIndex"), "can only be set when completionMode is Indexed")
		return
	}
	c.rejectIf(spec.Completions == nil, path.Child("completions"), "must be set when completionMode is Indexed")
	completions, limit := ptr.Deref(spec.Completions, many), int32(many)
	if completions > many && perIndex != nil {
		limit = fewer
		c.require(failed != nil, path.Child("maxFailedIndexes"))
	}
	c.rejectIf(ptr.Deref(spec.Parallelism, 1) > limit, path.Child("parallelism"), fmt.Sprintf("must be at most %d in this indexed Job", limit))
	between(c, path.Child("maxFailedIndexes"), failed, 0, limit)
	c.rejectIf(ptr.Deref(failed, 0) > max(completions, 0), path.Child("maxFailedIndexes"), "must not exceed completions")
}

func (c *checker) successPolicy(path *field.Path, spec *batchv1.JobSpec) {
	c.rejectIf(!isIndexed(spec), path, "can only be set when completionMode is Indexed")
	c.require(len(spec.SuccessPolicy.Rules) > 0, path.Child("rules"))
	c.maxItems(path.Child("rules"), len(spec.SuccessPolicy.Rules), 20)
	for i, rule := range spec.SuccessPolicy.Rules {
		at, indexes := path.Child("rules").Index(i), int(ptr.Deref(spec.Completions, math.MaxInt32))
		c.rejectIf(rule.SucceededCount == nil && rule.SucceededIndexes == nil, at, "must have succeededCount or succeededIndexes")
		if rule.SucceededIndexes != nil {
			if listed, ok := countIndexes(*rule.SucceededIndexes, indexes); ok {
				indexes = listed
			} else {
				c.reject(at.Child("succeededIndexes"), `must be indexes below completions in rising order, such as "0,2-4"`)
			}
		}
		atLeast(c, at.Child("succeededCount"), rule.SucceededCount, 0)
		c.rejectIf(rule.SucceededCount != nil && int(*rule.SucceededCount) > indexes, at.Child("succeededCount"), "must not exceed completions, or the number of succeededIndexes")
	}
}

// countIndexes counts the indexes in a list such as "0,2-4".
func countIndexes(list string, completions int) (total int, ok bool) {
	if list == "" {
		return 0, true
	}
	previous := -1
	for interval := range strings.SplitSeq(list, ",") {
		for i, bound := range strings.SplitN(interval, "-", 2) {
			index, err := strconv.Atoi(bound)
			if err != nil || index <= previous || index >= completions {
				return 0, false
			}
			if total++; i == 1 {
				total += index - previous - 1
			}
			previous = index
		}
	}
	return total, true
}

func (c *checker) failureRule(path *field.Path, rule batchv1.PodFailurePolicyRule, pod *corev1.PodSpec) {
	codes := rule.OnExitCodes
	c.rejectIf(count(codes != nil, len(rule.OnPodConditions) > 0) != 1, path, "must have exactly one of onExitCodes and onPodConditions")
	c.maxItems(path.Child("onPodConditions"), len(rule.OnPodConditions), 20)
	for i, condition := range rule.OnPodConditions {
		at := path.Child("onPodConditions").Index(i)
		c.format(at.Child("type"), string(condition.Type), validation.IsQualifiedName)
		c.oneOf(at.Child("status"), string(condition.Status), "False", "True", "Unknown")
	}
	if codes == nil {
		return
	}
	at := path.Child("onExitCodes")
	c.rejectIf(codes.ContainerName != nil && !hasContainer(pod, *codes.ContainerName), at.Child("containerName"), "names none of the pod's containers")
	c.maxItems(at.Child("values"), len(codes.Values), 255)
	c.rejectIf(codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn && slices.Contains(codes.Values, 0), at.Child("values"), "cannot have 0 when operator is In")
	c.rejectIf(!slices.IsSorted(codes.Values) || len(slices.Compact(slices.Clone(codes.Values))) < len(codes.Values), at.Child("values"), "must be in rising order")
}

func (c *checker) cronJob(job *batchv1.CronJob) {
	path, spec := specPath(), &job.Spec
	c.format(path.Child("schedule"), spec.Schedule, isSchedule)
	if spec.TimeZone != nil {
		_, err := time.LoadLocation(*spec.TimeZone)
		c.rejectIf(err != nil || *spec.TimeZone == "" || strings.EqualFold(*spec.TimeZone, "Local"), path.Child("timeZone"), `must be a time zone such as "Europe/Paris"`)
	}
	atLeast(c, path.Child("startingDeadlineSeconds"), spec.StartingDeadlineSeconds, 0)
	atLeast(c, path.Child("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit, 0)
	atLeast(c, path.Child("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit, 0)

	at, template := path.Child("jobTemplate", "spec"), &spec.JobTemplate.Spec
	c.jobSpec(at, template)
	c.rejectIf(template.Selector != nil, at.Child("selector"), "cannot be set in a CronJob")
	c.rejectIf(ptr.Deref(template.ManualSelector, false), at.Child("manualSelector"), "cannot be true in a CronJob")
}

func isSchedule(schedule string) []string {
	if strings.Contains(schedule, "TZ") {
		return []string{"cannot have TZ or CRON_TZ; set timeZone"}
	}
	if _, err := cron.ParseStandard(schedule); err != nil {
		return []string{err.Error()}
	}
	return nil
}
