package lookup

import (
	"errors"
	"time"

	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-run/sluice/internal/render/helm"
)

var errOffline = errors.New("--offline forbids the network")

// openCluster reads a live cluster with Helm's own function, which only ever gets and lists.
func openCluster(p place) (finder, error) {
	config, err := restConfig(p)
	if err != nil {
		return nil, err
	}
	config.Timeout, config.WarningHandler = 30*time.Second, rest.NoWarnings{}
	lookUp := engine.NewLookupFunction(config)
	return func(q helm.Query) (map[string]any, error) { return lookUp(q.APIVersion, q.Kind, q.Namespace, q.Name) }, nil
}

func restConfig(p place) (*rest.Config, error) {
	if p.inCluster {
		return rest.InClusterConfig()
	}
	// The usual deferred loading would fall back on the Pod's own service account.
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if kubeconfig.Contexts[p.context] == nil {
		return nil, errors.New("the kubeconfig has no such context")
	}
	return clientcmd.NewNonInteractiveClientConfig(*kubeconfig, p.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}
