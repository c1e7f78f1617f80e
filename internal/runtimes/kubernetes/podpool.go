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
	maxPods = 1024
	// maxLosses is how many Pods may be lost in a row before retrying stops.
	maxLosses = 3
)

// podPool manages the Pods for one Container. It starts a Pod for each concurrent unit, but a unit takes whichever Pod
// is free first. So a run continues with as many Pods as the cluster has room for.
type podPool struct {
	runtime        *Runtime
	container      runtimes.Container
	template       corev1.PodTemplateSpec
	isolationCheck sync.Once

	idle chan *pod
	// failed is canceled when there is no Pod and none can be started.
	failed context.Context
	fail   context.CancelCauseFunc

	mu sync.Mutex
	// demand counts units. size counts Pods, including those that are starting. capacity is the limit on size.
	demand, size, capacity int
	hasStarted             bool
	imageID                string
}

func newPodPool(r *Runtime, c runtimes.Container, template corev1.PodTemplateSpec) *podPool {
	pool := &podPool{runtime: r, container: c, template: template, idle: make(chan *pod, maxPods), capacity: maxPods}
	pool.failed, pool.fail = context.WithCancelCause(r.ctx)
	return pool
}

// Image implements runtimes.Workers.
func (pool *podPool) Image() string {
	if _, digest, pinned := strings.Cut(pool.container.Image, "@"); pinned || pool.container.Image == "" {
		return digest
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.imageID
}

// Reserve implements runtimes.SlowToStart.
func (pool *podPool) Reserve(ctx context.Context) (worker.Executor, func(), error) {
	pool.adjust(+1, 0)
	r := &reservation{pool: pool}
	p, err := pool.take(ctx)
	r.reserved.Store(p)
	return r, r.release, err
}

// Exchange implements worker.Executor.
func (pool *podPool) Exchange(ctx context.Context, op string, input []byte, files worker.Files) ([]byte, error) {
	r, release, err := pool.Reserve(ctx)
	defer release()
	if err != nil {
		return nil, err
	}
	return r.Exchange(ctx, op, input, files)
}

// reservation holds a Pod for one unit.
type reservation struct {
	pool     *podPool
	reserved atomic.Pointer[pod]
}

func (r *reservation) release() {
	if p := r.reserved.Swap(nil); p != nil {
		r.pool.idle <- p
	}
	r.pool.adjust(-1, 0)
}

// Exchange implements worker.Executor. It retries on another Pod if the Pod is lost.
func (r *reservation) Exchange(ctx context.Context, op string, input []byte, files worker.Files) (_ []byte, err error) {
	pool := r.pool
	for losses := 1; ; losses++ {
		p := r.reserved.Swap(nil)
		if p == nil {
			if p, err = pool.take(ctx); err != nil {
				return nil, err
			}
		}
		output, err := p.workers.Exchange(ctx, op, input, files)
		if err != nil && ctx.Err() == nil {
			p.checkAlive()
		}
		isLost := p.ctx.Err() != nil
		pool.idle <- p
		if err == nil || ctx.Err() != nil || !isLost {
			return output, err
		}
		if losses == maxLosses {
			reason := strings.TrimPrefix(context.Cause(p.ctx).Error(), errLost.Error()+": ")
			return nil, finding.Errorf("kubernetes-pod-lost", "%d Pods in a row were lost during the same work (the last: %s)", losses, reason).
				Fix("Raise memory in the task's container block, or find out what evicts the Pods.").AsRuntimeFailure()
		}
	}
}

func (pool *podPool) take(ctx context.Context) (*pod, error) {
	for {
		select {
		case p := <-pool.idle:
			if p.ctx.Err() == nil {
				return p, nil
			}
			pool.adjust(0, -1)
		case <-pool.failed.Done():
			return nil, context.Cause(pool.failed)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// adjust adds to the counts of units and Pods, and starts more Pods if they are needed.
func (pool *podPool) adjust(demand, size int) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.demand += demand
	for pool.size += size; pool.size < min(pool.demand, pool.capacity); pool.size++ {
		pool.runtime.goBackground(pool.addPod)
	}
}

func (pool *podPool) addPod() {
	if !pool.container.Network {
		pool.isolationCheck.Do(func() { pool.runtime.checkIsolation(pool.template.Labels) })
	}
	for losses := 1; ; losses++ {
		p := pool.runtime.newPod(pool.container)
		err := p.start(pool.template)
		if err == nil {
			err = pool.checkImage(p)
		}
		if err == nil {
			pool.idle <- p
			return
		}
		p.end(err)
		if !errors.Is(err, errLost) || losses == maxLosses {
			pool.shrink(err)
			return
		}
	}
}

// checkImage rejects a Pod whose node resolved the image tag differently, because cache keys use the first Pod's image.
func (pool *podPool) checkImage(p *pod) error {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if !pool.hasStarted {
		pool.hasStarted, pool.imageID = true, p.imageID
	}
	if image := pool.container.Image; image != "" && !strings.Contains(image, "@") && p.imageID != pool.imageID {
		return fmt.Errorf("image %s differs between nodes; name it by digest", image)
	}
	return nil
}

// shrink lowers the capacity for the rest of the run, so that later units don't each wait for the same failure.
func (pool *podPool) shrink(cause error) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	isFirst := pool.capacity == maxPods
	pool.size--
	pool.capacity = pool.size
	switch {
	case pool.runtime.ctx.Err() != nil:
	case pool.capacity == 0:
		pool.fail(finding.Errorf(ruleStart, "no worker can start in namespace %s: %v", pool.runtime.Namespace, cause).
			Fix("Check the image, the task's container block, and the namespace's quota and policies.").AsRuntimeFailure())
	case isFirst && pool.hasStarted:
		pool.runtime.Warn(finding.Warningf(ruleStart, "the run went on with fewer workers, as one could not start: %v", cause).
			Fix("Lower --jobs, or make room in the cluster."))
	}
}

const ruleStart = "kubernetes-start"
