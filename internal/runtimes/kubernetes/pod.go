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

// A Job's deadline is a lease that the run keeps renewing. So the cluster clears up after a run that is killed, whatever state its Pods are in.
const (
	lease        = 45 * time.Second
	renewalEvery = 5 * time.Second
	// keptSeconds is time enough to read why a Pod failed.
	keptSeconds = int32(10)
)

var errLost = errors.New("the Pod was lost")

// pod is a Job and its one Pod. A Job of many would replace lost Pods with a back-off that grows to minutes.
type pod struct {
	runtime *Runtime
	job     string
	program string
	workers *worker.Pool

	// ctx ends when the Pod is lost or no longer wanted. Then its Job is deleted.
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

// start returns once the Pod can take work. The caller must end it after an error.
func (p *pod) start(template corev1.PodTemplateSpec) error {
	// A request that is cut short may still make the Job, after its deletion.
	ctx, cancel := lingering(p.ctx)
	defer cancel()
	created := time.Now()
	_, err := p.runtime.jobs.Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: p.job, Labels: template.Labels},
		Spec: batchv1.JobSpec{
			Template: template, BackoffLimit: new(int32(0)),
			ActiveDeadlineSeconds: new(int64(lease.Seconds())), TTLSecondsAfterFinished: new(keptSeconds),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return p.anonymous(err)
	}
	// The goroutine that calls start is counted already, so Close is still waiting.
	p.runtime.tending.Go(func() { p.renew(created) })
	if err := p.awaitReady(); err != nil {
		return p.anonymous(err)
	}
	p.runtime.tend(p.watch)
	return p.checkBuild()
}

// lingering is for a request that should finish though ctx has ended, if it is quick.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	spare := context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, cancel) })
	return detached, func() { spare(); cancel() }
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

// renew ignores failures: if they last, the lease runs out, and the Pod goes and is replaced.
func (p *pod) renew(created time.Time) {
	p.every(renewalEvery, func() {
		ctx, cancel := context.WithTimeout(p.ctx, lease/3)
		defer cancel()
		// Round drops the monotonic reading, which stands still while a laptop sleeps.
		age := max(time.Since(created), time.Since(created.Round(0)))
		patch := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%.0f}}`, (age + lease).Seconds())
		_, _ = p.runtime.jobs.Patch(ctx, p.job, types.MergePatchType, patch, metav1.PatchOptions{})
	})
	p.workers.Close()
	ctx, cancel := lingering(p.ctx)
	defer cancel()
	_ = p.runtime.jobs.Delete(ctx, p.job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// watch notices a node that has gone silent, whose streams would only hang.
func (p *pod) watch() { p.every(2*renewalEvery, p.examine) }

// examine ends a Pod that the cluster says is no longer running.
func (p *pod) examine() {
	if found, err := p.find(); err == nil && (found == nil || !isReady(found)) {
		p.end(cmp.Or(fate(found), fmt.Errorf("%w: its node doesn't answer", errLost)))
	}
}

// lose ends a Pod in which no worker starts. The cluster's reason, such as OOMKilled, says more than the symptom, but comes a moment later.
func (p *pod) lose(symptom error) {
	giveUp := time.AfterFunc(5*time.Second, func() { p.end(p.anonymous(fmt.Errorf("%w: %w", errLost, symptom))) })
	defer giveUp.Stop()
	p.every(250*time.Millisecond, p.examine)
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

// jobIsOver tells a Pod that has come and gone from one that is yet to be made.
func (p *pod) jobIsOver() bool {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	job, err := p.runtime.jobs.Get(ctx, p.job, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && job.Status.Failed+job.Status.Succeeded > 0
}

func (p *pod) checkBuild() error {
	ctx, cancel := context.WithTimeout(p.ctx, 2*time.Minute)
	defer cancel()
	var said strings.Builder
	if err := p.exec(ctx, nil, &said, "pod", "build"); err != nil {
		return p.anonymous(fmt.Errorf("%w: %w", errLost, err))
	}
	if theirs := strings.TrimSpace(said.String()); theirs != p.runtime.Build {
		return fmt.Errorf("image %s has Sluice %.80q, and this is %q; name an image of the same build", p.runtime.Image, theirs, p.runtime.Build)
	}
	return nil
}

// anonymous takes the random names out of an error, so that one cause makes one finding.
func (p *pod) anonymous(err error) error {
	return renamed{err, regexp.MustCompile(p.job+`(-\w{5})?`).ReplaceAllString(err.Error(), "sluice-worker")}
}

type renamed struct {
	error
	text string
}

func (r renamed) Error() string { return r.text }
func (r renamed) Unwrap() error { return r.error }
