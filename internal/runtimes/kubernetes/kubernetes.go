// Package kubernetes is the runtime that runs workers in Pods. It talks to them by exec through the API server,
// so they need no network and no token, and their output is never logged.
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

// DefaultJobs replaces the usual default, this machine's core count, which says nothing about a cluster.
const DefaultJobs = 16

// Options configure the Pods.
type Options struct {
	// Image contains this build of Sluice on its PATH.
	Image string
	// Version is checked when a worker connects. Build also distinguishes binaries that have no release version.
	Version, Build string
	// Namespace defaults to the namespace of the kubeconfig's context.
	Namespace string
	// Patch is optional YAML to merge into the Pod template.
	Patch []byte
	Warn  func(finding.Finding)
}

// Runtime manages the Pods of one run.
type Runtime struct {
	Options
	config   *rest.Config
	core     *coreclient.CoreV1Client
	jobs     batchclient.JobInterface
	policies networkingclient.NetworkPolicyInterface

	// Canceling ctx ends every Pod, and background waits until their Jobs are deleted.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	mu    sync.Mutex
	pools map[string]*podPool
}

// New finds the cluster as kubectl does. It starts no Pod.
func New(ctx context.Context, options Options) (*Runtime, error) {
	r := &Runtime{Options: options, pools: map[string]*podPool{}}
	if _, err := r.template(runtimes.Container{}); err != nil {
		return nil, err
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	if err := r.checkAccess(ctx); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(withoutClientLogs(ctx))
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
	// The server does its own throttling, and client-side throttling would delay lease renewals.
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
	workers, err := r.poolFor(c)
	if err != nil {
		return nil, err
	}
	if c.Image != "" && !strings.Contains(c.Image, "@") {
		// Only a node can resolve a tag to a digest, so start a Pod now.
		_, release, err := workers.Reserve(ctx)
		if release(); err != nil {
			return nil, err
		}
	}
	return workers, nil
}

func (r *Runtime) poolFor(c runtimes.Container) (*podPool, error) {
	// Secrets are sent with each unit, so Containers that differ only in Secrets can share Pods.
	c.Secrets = nil
	key := fmt.Sprintf("%#v", c)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pools[key] == nil {
		template, err := r.template(c)
		if err != nil {
			return nil, err
		}
		r.pools[key] = newPodPool(r, c, template)
	}
	return r.pools[key], nil
}

// Close implements runtimes.Runtime.
func (r *Runtime) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.background.Wait()
}

// goBackground runs work in the background, unless Close has begun.
func (r *Runtime) goBackground(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() == nil {
		r.background.Go(work)
	}
}

// withoutClientLogs stops client-go from logging an error for each stream that is closed on purpose.
func withoutClientLogs(ctx context.Context) context.Context {
	return klog.NewContext(ctx, klog.Logger{})
}
