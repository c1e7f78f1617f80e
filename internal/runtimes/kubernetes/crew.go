package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	mostPods = 1024
	// mostLosses in a row are no longer bad luck.
	mostLosses = 3
)

// crew is the Pods of one shape. It asks for one for each unit in flight, but a unit takes
// whichever is free first, so a run goes on with as many as the cluster has room for.
type crew struct {
	runtime   *Runtime
	container runtimes.Container
	template  corev1.PodTemplateSpec
	checked   sync.Once

	idle chan *pod
	// hopeless ends when there is no Pod and none can be started.
	hopeless context.Context
	giveUp   context.CancelCauseFunc

	mu sync.Mutex
	// size counts the Pods that are starting too.
	demand, size, room int
	hasStarted         bool
	imageID            string
}

func newCrew(r *Runtime, c runtimes.Container, template corev1.PodTemplateSpec) *crew {
	w := &crew{runtime: r, container: c, template: template, idle: make(chan *pod, mostPods), room: mostPods}
	w.hopeless, w.giveUp = context.WithCancelCause(r.ctx)
	return w
}

// Image implements runtimes.Workers.
func (w *crew) Image() string {
	if _, digest, pinned := strings.Cut(w.container.Image, "@"); pinned || w.container.Image == "" {
		return digest
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.imageID
}

// Reserve implements runtimes.Scarce.
func (w *crew) Reserve(ctx context.Context) (worker.Runtime, func(), error) {
	w.adjust(+1, 0)
	s := &seat{crew: w}
	p, err := w.take(ctx)
	s.held.Store(p)
	return s, s.release, err
}

// Exchange implements worker.Runtime.
func (w *crew) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	s, release, err := w.Reserve(ctx)
	defer release()
	if err != nil {
		return nil, err
	}
	return s.Exchange(ctx, op, input, files)
}

// seat is one unit's claim on a crew.
type seat struct {
	crew *crew
	held atomic.Pointer[pod]
}

func (s *seat) release() {
	if p := s.held.Swap(nil); p != nil {
		s.crew.idle <- p
	}
	s.crew.adjust(-1, 0)
}

// Exchange does the work again on another Pod if its own is lost.
func (s *seat) Exchange(ctx context.Context, op string, input []byte, files worker.Files) (_ []byte, err error) {
	w := s.crew
	for losses := 1; ; losses++ {
		p := s.held.Swap(nil)
		if p == nil {
			if p, err = w.take(ctx); err != nil {
				return nil, err
			}
		}
		output, err := p.workers.Exchange(ctx, op, input, files)
		if err != nil && ctx.Err() == nil {
			p.examine()
		}
		isLost := p.ctx.Err() != nil
		w.idle <- p
		if err == nil || ctx.Err() != nil || !isLost {
			return output, err
		}
		if losses == mostLosses {
			reason := strings.TrimPrefix(context.Cause(p.ctx).Error(), errLost.Error()+": ")
			return nil, finding.Errorf("kubernetes-pod-lost", "%d Pods in a row were lost during the same work (the last: %s)", losses, reason).
				Fix("Raise memory in the task's container block, or find out what evicts the Pods.").OfRuntime()
		}
	}
}

func (w *crew) take(ctx context.Context) (*pod, error) {
	for {
		select {
		case p := <-w.idle:
			if p.ctx.Err() == nil {
				return p, nil
			}
			w.adjust(0, -1)
		case <-w.hopeless.Done():
			return nil, context.Cause(w.hopeless)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// adjust counts units and Pods, and starts the Pods that are then lacking.
func (w *crew) adjust(demand, size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.demand += demand
	for w.size += size; w.size < min(w.demand, w.room); w.size++ {
		w.runtime.tend(w.recruit)
	}
}

func (w *crew) recruit() {
	if !w.container.Network {
		w.checked.Do(func() { w.runtime.checkIsolation(w.template.Labels) })
	}
	for losses := 1; ; losses++ {
		p := w.runtime.newPod(w.container)
		err := p.start(w.template)
		if err == nil {
			err = w.admit(p)
		}
		if err == nil {
			w.idle <- p
			return
		}
		p.end(err)
		if !errors.Is(err, errLost) || losses == mostLosses {
			w.shrink(err)
			return
		}
	}
}

// admit refuses a Pod on whose node the tag means something else, since results are keyed by the first one's.
func (w *crew) admit(p *pod) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.hasStarted {
		w.hasStarted, w.imageID = true, p.imageID
	}
	if image := w.container.Image; image != "" && !strings.Contains(image, "@") && p.imageID != w.imageID {
		return fmt.Errorf("image %s differs between nodes; name it by digest", image)
	}
	return nil
}

// shrink gives up a place for good, so that one cause is waited out once and not for every unit.
func (w *crew) shrink(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isFirst := w.room == mostPods
	w.size--
	w.room = w.size
	switch {
	case w.runtime.ctx.Err() != nil:
	case w.room == 0:
		w.giveUp(finding.Errorf(ruleStart, "no worker can start in namespace %s: %v", w.runtime.Namespace, cause).
			Fix("Check the image, the task's container block, and the namespace's quota and policies.").OfRuntime())
	case isFirst && w.hasStarted:
		w.runtime.Warn(finding.Warningf(ruleStart, "the run went on with fewer workers, as one could not start: %v", cause).
			Fix("Lower --jobs, or make room in the cluster."))
	}
}

const ruleStart = "kubernetes-start"
