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

// How long an obstacle may stand.
const (
	// brief outlasts one retry by the kubelet or a controller, and the end of a Pod whose place is needed.
	brief = 15 * time.Second
	// long is for a large image, or a new node.
	long = 5 * time.Minute
)

// obstacle is why a Pod isn't ready.
type obstacle struct {
	cause    error
	patience time.Duration
}

func (p *pod) awaitReady() error {
	began := time.Now()
	since, patience := began, long
	for pause := 100 * time.Millisecond; ; pause = min(pause*5/4, 2*time.Second) {
		select {
		case <-time.After(pause):
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
		found, err := p.find()
		o := obstacle{err, brief}
		switch {
		case err != nil:
		case found == nil && p.jobIsOver():
			return fate(nil)
		case found == nil:
			o = whyNotMade(p.events(p.job))
		case isReady(found):
			p.name, p.imageID = found.Name, imageID(found)
			return nil
		default:
			o = whyNotReady(found, p.events(found.Name))
		}
		if o.patience != patience {
			since, patience = time.Now(), o.patience
		}
		if time.Since(since) >= patience || time.Since(began) > 2*long {
			return o.cause
		}
	}
}

// events only explain, so an error gives none.
func (p *pod) events(object string) []corev1.Event {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	list, err := p.runtime.core.Events(p.runtime.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + object})
	if err != nil {
		return nil
	}
	return list.Items
}

// said returns the message of the last event that has one of the reasons.
func said(events []corev1.Event, reasons ...string) string {
	for _, event := range slices.Backward(events) {
		if slices.Contains(reasons, event.Reason) {
			return event.Message
		}
	}
	return ""
}

func whyNotMade(events []corev1.Event) obstacle {
	if refusal := said(events, "FailedCreate"); refusal != "" {
		return obstacle{errors.New(strings.TrimPrefix(refusal, "Error creating: ")), brief}
	}
	return obstacle{errors.New("its Job has made no Pod"), long}
}

func whyNotReady(pod *corev1.Pod, events []corev1.Event) obstacle {
	if err := fate(pod); err != nil {
		return obstacle{err, 0}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodScheduled || c.Reason != corev1.PodReasonUnschedulable {
			continue
		}
		o := obstacle{fmt.Errorf("no node will take it: %s", c.Message), brief}
		// These are the words of the cluster autoscaler and of Karpenter.
		if said(events, "TriggeredScaleUp", "Nominated") != "" {
			o.patience = long
		}
		return o
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "CreateContainerError":
			return obstacle{fmt.Errorf("image %s: %s", c.Image, cmp.Or(waiting.Message, waiting.Reason)), brief}
		case "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError":
			return obstacle{fmt.Errorf("image %s: %s", c.Image, cmp.Or(waiting.Message, waiting.Reason)), 0}
		}
	}
	return obstacle{fmt.Errorf("the Pod is not ready after %s: %s", long, cmp.Or(said(events, "FailedCreatePodSandBox", "FailedMount", "Pulling"), string(pod.Status.Phase))), long}
}

// fate says how a Pod ended, and is nil if it hasn't. It is errLost if another might fare better.
func fate(pod *corev1.Pod) error {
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
	return fate(pod) == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// imageID leaves out the repository, which a mirror may change.
func imageID(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == workerContainer {
			return c.ImageID[strings.LastIndex(c.ImageID, "@")+1:]
		}
	}
	return ""
}
