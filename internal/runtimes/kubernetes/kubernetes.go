// Package kubernetes is the runtime whose workers run in Pods. It reaches them by exec through the
// API server, so they need no network and no token, and nothing that they say gets into a log.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingclient "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// DefaultJobs stands in for the number of this machine's cores, which says nothing of a cluster.
const DefaultJobs = 16

// Options say where the Pods go and what they run.
type Options struct {
	// Image has this Sluice on its PATH.
	Image string
	// Version is what a worker greets with. Build also tells apart binaries that have no version of their own.
	Version, Build string
	// Namespace is empty for that of the kubeconfig's context.
	Namespace string
	// Patch is YAML to merge over the Pods' template, or empty.
	Patch []byte
	Warn  func(finding.Finding)
}

// Runtime is one run's Pods.
type Runtime struct {
	Options
	config   *rest.Config
	core     *coreclient.CoreV1Client
	jobs     batchclient.JobInterface
	policies networkingclient.NetworkPolicyInterface

	// ctx bounds every Pod, and tending waits for their removal.
	ctx     context.Context
	cancel  context.CancelFunc
	tending sync.WaitGroup

	mu    sync.Mutex
	crews map[string]*crew
}

// New finds the cluster as kubectl does. It starts no Pod.
func New(ctx context.Context, options Options) (*Runtime, error) {
	r := &Runtime{Options: options, crews: map[string]*crew{}}
	if _, err := r.template(runtimes.Container{}); err != nil {
		return nil, err
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	if err := r.checkAccess(ctx); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(quiet(ctx))
	return r, nil
}

func (r *Runtime) connect() (err error) {
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = r.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if r.config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; set KUBECONFIG")
	} else if err != nil {
		return err
	}
	if r.Namespace, _, err = loader.Namespace(); err != nil {
		return err
	}
	// The server does its own throttling, and the client's would hold back the renewal of leases.
	r.config.QPS, r.config.WarningHandler, r.config.UserAgent = -1, rest.NoWarnings{}, "sluice/"+r.Version
	core, badCore := coreclient.NewForConfig(r.config)
	batch, badBatch := batchclient.NewForConfig(r.config)
	networking, badNetworking := networkingclient.NewForConfig(r.config)
	if err := cmp.Or(badCore, badBatch, badNetworking); err != nil {
		return err
	}
	r.core, r.jobs, r.policies = core, batch.Jobs(r.Namespace), networking.NetworkPolicies(r.Namespace)
	return nil
}

// Workers implements runtimes.Runtime.
func (r *Runtime) Workers(ctx context.Context, c runtimes.Container) (runtimes.Workers, error) {
	if len(c.Mounts) > 0 {
		return nil, finding.Errorf("kubernetes-mount", "a Pod can't mount %s, which is on this machine", c.Mounts[0].Source).
			Fix("Put the files in the task's image or among its inputs, or use --runtime container.")
	}
	workers, err := r.crew(c)
	if err != nil {
		return nil, err
	}
	if c.Image != "" && !strings.Contains(c.Image, "@") {
		// Only a node can say what a tag stands for there.
		_, release, err := workers.Reserve(ctx)
		if release(); err != nil {
			return nil, err
		}
	}
	return workers, nil
}

func (r *Runtime) crew(c runtimes.Container) (*crew, error) {
	// Secrets cross with units of work, so they make no difference to a Pod.
	c.Secrets = nil
	key := fmt.Sprintf("%#v", c)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.crews[key] == nil {
		template, err := r.template(c)
		if err != nil {
			return nil, err
		}
		r.crews[key] = newCrew(r, c, template)
	}
	return r.crews[key], nil
}

// Close implements runtimes.Runtime.
func (r *Runtime) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.tending.Wait()
}

// tend runs work in the background, unless Close has begun.
func (r *Runtime) tend(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() == nil {
		r.tending.Go(work)
	}
}

// quiet keeps client-go from logging each stream that is cut on purpose.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }
