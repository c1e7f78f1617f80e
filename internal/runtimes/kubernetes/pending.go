package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// How long to wait for a Pod that isn't ready.
const (
	// shortWait covers one retry by the kubelet or a controller, or the deletion of a Pod that is using the needed capacity.
	shortWait = 15 * time.Second
	// longWait covers pulling a large image or adding a node.
	longWait = 5 * time.Minute
)

// notReadyReason says why a Pod isn't ready, and how long to wait for that to change.
type notReadyReason struct {
	cause   error
	timeout time.Duration
}

func (p *pod) awaitReady() error {
	began := time.Now()
	since, timeout := began, longWait
	for pause := 100 * time.Millisecond; ; pause = min(pause*5/4, 2*time.Second) {
		select {
		case <-time.After(pause):
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
		found, err := p.find()
		reason := notReadyReason{err, shortWait}
		switch {
		case err != nil:
		case found == nil && p.jobHasFinished():
			return exitError(nil)
		case found == nil:
			reason = whyNotCreated(p.events(p.job))
		case isReady(found):
			p.name, p.imageID = found.Name, imageID(found)
			return nil
		default:
			reason = whyNotReady(found, p.events(found.Name))
		}
		if reason.timeout != timeout {
			since, timeout = time.Now(), reason.timeout
		}
		if time.Since(since) >= timeout || time.Since(began) > 2*longWait {
			return reason.cause
		}
	}
}

// events returns an object's events. They only add detail to messages, so errors are ignored.
func (p *pod) events(object string) []corev1.Event {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	list, err := p.runtime.core.Events(p.runtime.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + object})
	if err != nil {
		return nil
	}
	return list.Items
}

// lastEventMessage returns the message of the last event that has one of the reasons.
func lastEventMessage(events []corev1.Event, reasons ...string) string {
	for _, event := range slices.Backward(events) {
		if slices.Contains(reasons, event.Reason) {
			return event.Message
		}
	}
	return ""
}

func whyNotCreated(events []corev1.Event) notReadyReason {
	if failure := lastEventMessage(events, "FailedCreate"); failure != "" {
		return notReadyReason{errors.New(strings.TrimPrefix(failure, "Error creating: ")), shortWait}
	}
	return notReadyReason{errors.New("its Job has made no Pod"), longWait}
}

func whyNotReady(pod *corev1.Pod, events []corev1.Event) notReadyReason {
	if err := exitError(pod); err != nil {
		return notReadyReason{err, 0}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodScheduled || c.Reason != corev1.PodReasonUnschedulable {
			continue
		}
		reason := notReadyReason{fmt.Errorf("no node will take it: %s", c.Message), shortWait}
		// The cluster autoscaler and Karpenter use these reasons when they add a node.
		if lastEventMessage(events, "TriggeredScaleUp", "Nominated") != "" {
			reason.timeout = longWait
		}
		return reason
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "CreateContainerError":
			return notReadyReason{fmt.Errorf("image %s: %s", c.Image, cmp.Or(waiting.Message, waiting.Reason)), shortWait}
		case "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError":
			return notReadyReason{fmt.Errorf("image %s: %s", c.Image, cmp.Or(waiting.Message, waiting.Reason)), 0}
		}
	}
	return notReadyReason{fmt.Errorf("the Pod is not ready after %s: %s", longWait, cmp.Or(lastEventMessage(events, "FailedCreatePodSandBox", "FailedMount", "Pulling"), string(pod.Status.Phase))), longWait}
}

// exitError says how a Pod ended, or returns nil if it hasn't. The error wraps errLost if a new Pod might succeed.
func exitError(pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return fmt.Errorf("%w: it was deleted", errLost)
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return fmt.Errorf("%w: %s: %s", errLost, pod.Status.Reason, pod.Status.Message)
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if end := c.State.Terminated; end != nil && (end.ExitCode != 0 || c.Name == workerContainer) {
			return fmt.Errorf("image %s ended with status %d: %s", c.Image, end.ExitCode, cmp.Or(strings.Join(strings.Fields(end.Message), " "), end.Reason))
		}
	}
	return nil
}

func isReady(pod *corev1.Pod) bool {
	return exitError(pod) == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// imageID returns the digest without the repository, which a mirror may change.
func imageID(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == workerContainer {
			return c.ImageID[strings.LastIndex(c.ImageID, "@")+1:]
		}
	}
	return ""
}
