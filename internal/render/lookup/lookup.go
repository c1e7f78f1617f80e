// Package lookup implements Helm's lookup template function in the main process, because workers have no network.
// It reads a file of objects, a kube context, or the cluster that Sluice runs in. Results are never written to disk.
package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// maxRenders limits how often one Application is rendered. Each render gets the results of the previous one's lookups.
const maxRenders = 50

// Clusters makes each lookup once per run, so all Applications see the same result. It is safe for concurrent use.
type Clusters struct {
	Settings
	// Tree is the revision that lookup files are read from.
	Tree    *source.Tree
	Offline bool
	// Trust says which kube contexts may be used.
	Trust trust.Check
	// Seen gets the values of the Secrets that are looked up, so that outputs mask a copy of one.
	Seen *redact.Set

	finders memo.Map[target, finder]
	answers memo.Map[lookupKey, []byte]
}

// finder returns what Helm's lookup would: an object, a list, or an empty map if nothing is found.
type finder func(helm.Query) (map[string]any, error)

type lookupKey struct {
	target
	helm.Query
}

// Render calls render repeatedly, adding lookup results to the request, until the chart makes no new lookups.
func (c *Clusters) Render(ctx context.Context, cluster string, request helm.Request, render func(helm.Request) (helm.Result, error)) (helm.Result, error) {
	from := c.targetFor(cluster)
	for range maxRenders {
		result, err := render(request)
		if err != nil || len(result.Unanswered) == 0 {
			return result, err
		}
		for _, query := range result.Unanswered {
			// Helm's client can't be cancelled.
			answer, err := worker.RunCancelable(ctx, func() (helm.Answer, error) { return c.answer(lookupKey{from, query}), nil })
			if err != nil {
				return helm.Result{}, err
			}
			request.Answers = append(request.Answers, answer)
		}
	}
	return helm.Result{Findings: []finding.Finding{finding.Errorf(helm.RuleLookup, "the chart still makes new lookups after %d renders", maxRenders).
		Fix("Don't look up randomly generated names. To avoid a long chain of lookups, list all objects of the kind once.")}}, nil
}

// answer puts a failure in the Answer instead of returning an error. The chart may have made this lookup
// only because an earlier result was still missing, and then the next render won't repeat it.
func (c *Clusters) answer(q lookupKey) helm.Answer {
	object, err := c.answers.Get(q, func() ([]byte, error) {
		find, err := c.finders.Get(q.target, func() (finder, error) { return c.open(q.target) })
		if err != nil {
			return nil, err
		}
		found, err := find(q.Query)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		object, err := json.Marshal(found)
		if q.Kind == "Secret" {
			documents, _ := manifest.ParseStream(object) // A list may be empty.
			for _, d := range documents {
				secret.ScanDocument(d).AddTo(c.Seen, d)
			}
		}
		return object, err
	})
	if err != nil {
		return helm.Answer{Query: q.Query, Failure: redact.URLs(fmt.Sprintf("can't look up %s %s in %s: %v", q.APIVersion, q.Kind, q.describe(), err))}
	}
	return helm.Answer{Query: q.Query, Object: object}
}

func (c *Clusters) open(t target) (finder, error) {
	if t.file != "" {
		return openFile(c.Tree, t.file)
	}
	if t.context != "" {
		if err := c.Trust.Allow(trust.Access{Kind: trust.KubeContext, Name: t.written}); err != nil {
			return nil, fmt.Errorf("%w; if you trust this revision, pass --trust", err)
		}
	}
	if c.Offline {
		return nil, errOffline
	}
	return openCluster(t)
}

func (t target) describe() string {
	switch {
	case t.file != "":
		return t.file
	case t.inCluster:
		return "the cluster that Sluice runs in"
	}
	return fmt.Sprintf("the kube context %q", t.context)
}

var errOffline = errors.New("--offline forbids the network")

// openCluster reads a live cluster with Helm's own lookup function, which only makes get and list requests.
func openCluster(t target) (finder, error) {
	config, err := restConfig(t)
	if err != nil {
		return nil, err
	}
	config.Timeout, config.WarningHandler = 30*time.Second, rest.NoWarnings{}
	lookUp := engine.NewLookupFunction(config)
	return func(q helm.Query) (map[string]any, error) { return lookUp(q.APIVersion, q.Kind, q.Namespace, q.Name) }, nil
}

func restConfig(t target) (*rest.Config, error) {
	if t.inCluster {
		return rest.InClusterConfig()
	}
	// client-go's deferred loading is avoided, because it would fall back to the Pod's service account.
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if kubeconfig.Contexts[t.context] == nil {
		return nil, errors.New("the kubeconfig has no such context")
	}
	return clientcmd.NewNonInteractiveClientConfig(*kubeconfig, t.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}
