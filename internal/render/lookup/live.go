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
