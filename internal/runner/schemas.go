package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
)

// PullSchemas writes an API server's version, APIs and schemas to the repository, under the name cluster.
// kubeconfig and kubeContext may be empty, and then default as they do for kubectl.
func PullSchemas(ctx context.Context, o Options, cluster, kubeconfig, kubeContext string) error {
	root, err := findRoot(ctx, o.Dir)
	if err != nil {
		return err
	}
	if kubeconfig != "" {
		kubeconfig = o.path(kubeconfig)
	}
	config, kubeContext, err := loadKubeconfig(kubeconfig, kubeContext)
	if err != nil {
		return err
	}
	name := pulled.Path(cluster)
	var encoded []byte
	captured, unavailable, err := catalog.Capture(ctx, config)
	if err == nil {
		encoded, err = captured.Encode()
	}
	if err == nil {
		err = writeFile(resolve(root, name), encoded)
	}
	if err != nil {
		o.Console.Print("sluice: nothing was pulled from the context %q: %v", kubeContext, err)
		return ErrFailed
	}
	if len(unavailable) > 0 {
		o.Console.Print("warning: the server lists %s but didn't return their details. Charts won't see them until you pull again.", strings.Join(unavailable, ", "))
	}
	o.Console.Print("Wrote %s: Kubernetes %s, %s, from the context %q. Commit it.", name, captured.Version(), words.Count(len(captured.Kinds()), "kind"), kubeContext)
	return nil
}

// loadKubeconfig never falls back to in-cluster credentials, because that cluster is unlikely to be the intended one.
func loadKubeconfig(file, contextName string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = file
	loaded, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	contextName = cmp.Or(contextName, loaded.CurrentContext)
	if contextName == "" {
		return nil, "", errors.New("there is no kubeconfig with a current context; pass --kubeconfig or --context")
	}
	if loaded.Contexts[contextName] == nil {
		return nil, "", fmt.Errorf("the kubeconfig has no context named %q", contextName)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("read the context %q: %w", contextName, err)
	}
	// Turn off rate limiting: there is one request for each API version, and a cluster may have hundreds.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, contextName, nil
}
