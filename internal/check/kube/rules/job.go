package rules

import (
	"slices"
	"strings"
	"time"
	// Time zones must not depend on the machine that checks them.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) job(job *batchv1.Job) {
	path, spec := specPath(), &job.Spec
	c.jobSpec(path, spec)
	if ptr.Deref(spec.ManualSelector, false) {
		c.require(spec.Selector != nil, path.Child("selector"))
		c.selects(path, spec.Selector, &spec.Template)
		return
	}
	c.rejectIf(len(job.Name) > validation.LabelValueMaxLength, field.NewPath("metadata", "name"), "must be no more than 63 characters, as it becomes a label of the pods")
	if spec.Selector != nil {
		for key := range spec.Selector.MatchLabels {
			generated := strings.HasSuffix(key, "job-name") || strings.HasSuffix(key, "controller-uid")
			c.rejectIf(!generated, path.Child("selector"), "can only be set when manualSelector is true")
		}
	}
}

func (c *checker) jobSpec(path *field.Path, spec *batchv1.JobSpec) {
	atLeast(c, path.Child("parallelism"), spec.Parallelism, 0)
	atLeast(c, path.Child("completions"), spec.Completions, 0)
	atLeast(c, path.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 0)
	atLeast(c, path.Child("backoffLimit"), spec.BackoffLimit, 0)
	atLeast(c, path.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished, 0)
	indexed := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
	// With neither set, both default to 1.
	c.rejectIf(indexed && spec.Completions == nil && spec.Parallelism != nil, path.Child("completions"), "must be set when completionMode is Indexed")
	c.rejectIf(!indexed && spec.BackoffLimitPerIndex != nil, path.Child("backoffLimitPerIndex"), "can only be set when completionMode is Indexed")

	c.podTemplate(path.Child("template"), &spec.Template, nil)
	at, policy := path.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy
	c.rejectIf(policy == "" || policy == corev1.RestartPolicyAlways, at, "must be set to OnFailure or Never")
	c.rejectIf(spec.PodFailurePolicy != nil && policy == corev1.RestartPolicyOnFailure, at, "must be Never when podFailurePolicy is set")
	for i, rule := range ptr.Deref(spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		c.failureRule(path.Child("podFailurePolicy", "rules").Index(i), rule, &spec.Template.Spec)
	}
}

func (c *checker) failureRule(path *field.Path, rule batchv1.PodFailurePolicyRule, pod *corev1.PodSpec) {
	codes := rule.OnExitCodes
	c.rejectIf(count(codes != nil, len(rule.OnPodConditions) > 0) != 1, path, "must have exactly one of onExitCodes and onPodConditions")
	if codes == nil {
		return
	}
	at := path.Child("onExitCodes")
	c.rejectIf(codes.ContainerName != nil && !slices.ContainsFunc(slices.Concat(pod.Containers, pod.InitContainers), func(container corev1.Container) bool {
		return container.Name == *codes.ContainerName
	}), at.Child("containerName"), "names none of the pod's containers")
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
