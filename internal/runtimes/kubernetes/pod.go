package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// A Job's deadline works as a lease that the run keeps renewing. If the run is killed, the cluster deletes its Pods, in any state.
const (
	lease           = 45 * time.Second
	renewalInterval = 5 * time.Second
	// finishedTTLSeconds leaves time to read why a Pod failed.
	finishedTTLSeconds = int32(10)
)

var errLost = errors.New("the Pod was lost")

// pod is a Job with a single Pod. A Job with many Pods would replace lost ones with a back-off that grows to minutes.
type pod struct {
	runtime *Runtime
	job     string
	program string
	workers *worker.Pool

	// ctx is canceled when the Pod is lost or no longer needed. Its Job is then deleted.
	ctx context.Context
	end context.CancelCauseFunc

	// name and imageID are set by start.
	name, imageID string
}

func (r *Runtime) newPod(c runtimes.Container) *pod {
	p := &pod{runtime: r, job: "sluice-worker-" + strings.ToLower(rand.Text()[:12]), program: program(c)}
	p.ctx, p.end = context.WithCancelCause(r.ctx)
	p.workers = worker.NewPool(p.startWorker, worker.Options{Version: r.Version, Memory: c.Memory})
	return p
}

// start returns when the Pod is ready for work. After an error, the caller must call p.end.
func (p *pod) start(template corev1.PodTemplateSpec) error {
	// A canceled request could still create the Job, after the request to delete it.
	ctx, cancel := withGracePeriod(p.ctx)
	defer cancel()
	created := time.Now()
	_, err := p.runtime.jobs.Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: p.job, Labels: template.Labels},
		Spec: batchv1.JobSpec{
			Template: template, BackoffLimit: new(int32(0)),
			ActiveDeadlineSeconds: new(int64(lease.Seconds())), TTLSecondsAfterFinished: new(finishedTTLSeconds),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return p.withoutRandomNames(err)
	}
	// The WaitGroup already counts the goroutine that calls start, so Close is still waiting.
	p.runtime.background.Go(func() { p.renew(created) })
	if err := p.awaitReady(); err != nil {
		return p.withoutRandomNames(err)
	}
	p.runtime.goBackground(p.watch)
	return p.checkBuild()
}

// withGracePeriod returns a context that outlives ctx by a few seconds, so that a quick request can finish.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, cancel) })
	return detached, func() { stopWatching(); cancel() }
}

// every calls do until the Pod ends.
func (p *pod) every(interval time.Duration, do func()) {
	for {
		select {
		case <-time.After(interval):
			do()
		case <-p.ctx.Done():
			return
		}
	}
}

// renew extends the lease until the Pod ends, then deletes the Job. If renewals keep failing, the Pod expires and is replaced.
func (p *pod) renew(created time.Time) {
	p.every(renewalInterval, func() {
		ctx, cancel := context.WithTimeout(p.ctx, lease/3)
		defer cancel()
		// Round drops the monotonic clock reading, which doesn't advance while a laptop sleeps.
		age := max(time.Since(created), time.Since(created.Round(0)))
		patch := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%.0f}}`, (age + lease).Seconds())
		_, _ = p.runtime.jobs.Patch(ctx, p.job, types.MergePatchType, patch, metav1.PatchOptions{})
	})
	p.workers.Close()
	ctx, cancel := withGracePeriod(p.ctx)
	defer cancel()
	_ = p.runtime.jobs.Delete(ctx, p.job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// watch detects a node that has stopped responding. Its streams would otherwise hang.
func (p *pod) watch() { p.every(2*renewalInterval, p.checkAlive) }

// checkAlive ends the Pod if the cluster reports that it is no longer running.
func (p *pod) checkAlive() {
	if found, err := p.find(); err == nil && (found == nil || !isReady(found)) {
		p.end(cmp.Or(exitError(found), fmt.Errorf("%w: its node doesn't answer", errLost)))
	}
}

// endAfterFailedStart ends a Pod whose worker didn't start. It waits briefly for the cluster's reason, such as OOMKilled, which is more useful.
func (p *pod) endAfterFailedStart(symptom error) {
	fail := time.AfterFunc(5*time.Second, func() { p.end(p.withoutRandomNames(fmt.Errorf("%w: %w", errLost, symptom))) })
	defer fail.Stop()
	p.every(250*time.Millisecond, p.checkAlive)
}

// find returns nil if the Job has no Pod.
func (p *pod) find() (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	list, err := p.runtime.core.Pods(p.runtime.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + p.job})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0], nil
}

// jobHasFinished distinguishes a Pod that has ended and been deleted from one that has not been created yet.
func (p *pod) jobHasFinished() bool {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	job, err := p.runtime.jobs.Get(ctx, p.job, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && job.Status.Failed+job.Status.Succeeded > 0
}

func (p *pod) checkBuild() error {
	ctx, cancel := context.WithTimeout(p.ctx, 2*time.Minute)
	defer cancel()
	var output strings.Builder
	if err := p.exec(ctx, nil, &output, "pod", "build"); err != nil {
		return p.withoutRandomNames(fmt.Errorf("%w: %w", errLost, err))
	}
	if theirs := strings.TrimSpace(output.String()); theirs != p.runtime.Build {
		return fmt.Errorf("image %s has Sluice %.80q, and this is %q; name an image of the same build", p.runtime.Image, theirs, p.runtime.Build)
	}
	return nil
}

// withoutRandomNames removes the random Job and Pod names from an error, so that one cause produces one finding.
func (p *pod) withoutRandomNames(err error) error {
	return rewordedError{err, regexp.MustCompile(p.job+`(-\w{5})?`).ReplaceAllString(err.Error(), "sluice-worker")}
}

type rewordedError struct {
	error
	text string
}

func (r rewordedError) Error() string { return r.text }
func (r rewordedError) Unwrap() error { return r.error }
