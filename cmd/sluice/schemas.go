package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
)

func schemasCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schemas",
		Short:   "Record what a cluster's API server serves",
		Example: "  sluice schemas pull prod-east",
		// Without these two, a misspelt subcommand would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(pullCommand(o))
	return cmd
}

func pullCommand(o *options) *cobra.Command {
	var kubeconfig, kubeContext string
	cmd := &cobra.Command{
		Use:   "pull CLUSTER",
		Short: "Write a cluster's version, APIs and schemas into the repository",
		Long: `Asks an API server for its version, its APIs and their schemas, and writes them to schemas/clusters/CLUSTER.json.
Charts for that cluster then render with its version and APIs, and their objects are checked against its schemas.
It reads only discovery and OpenAPI, as any signed-in user may.`,
		Example: "  sluice schemas pull prod-eu --context admin@prod-eu",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" || strings.HasPrefix(args[0], ".") || strings.ContainsAny(args[0], `/\`) {
				return errors.New(`name one cluster, as "sluice list" shows it`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := o.root(cmd.Context())
			if err != nil {
				return err
			}
			if kubeconfig != "" {
				kubeconfig = o.path(kubeconfig)
			}
			config, contextName, err := loadKubeconfig(kubeconfig, kubeContext)
			if err != nil {
				return err
			}
			name := pulled.Path(args[0])
			captured, unavailable, err := pull(cmd.Context(), config, from(root, name))
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "sluice: nothing was pulled from the context %q: %s\n", contextName, redact.URLs(err.Error()))
				return exitFailed
			}
			if len(unavailable) > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: the server lists %s but gave no answer about them. Charts won't see them until you pull again.\n", strings.Join(unavailable, ", "))
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s: Kubernetes %s, %s, from the context %q. Commit it.\n",
				name, captured.Version(), words.Count(len(captured.Kinds()), "kind"), contextName)
			return nil
		},
	}
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "read `FILE`, not $KUBECONFIG or ~/.kube/config")
	cmd.Flags().StringVar(&kubeContext, "context", "", "ask the cluster of the context `NAME`, not of the current one")
	return cmd
}

// loadKubeconfig never falls back to the cluster that it runs in, which is unlikely to be the one that was meant.
func loadKubeconfig(file, contextName string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = file
	loaded, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	contextName = cmp.Or(contextName, loaded.CurrentContext)
	if contextName == "" {
		return nil, "", errors.New("there is no kubeconfig with a current context; give --kubeconfig or --context")
	}
	if loaded.Contexts[contextName] == nil {
		return nil, "", fmt.Errorf("the kubeconfig has no context named %q", contextName)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("read the context %q: %w", contextName, err)
	}
	// There is one request for each API version, and a cluster may have hundreds.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, contextName, nil
}

func pull(ctx context.Context, config *rest.Config, file string) (*catalog.Catalog, []string, error) {
	captured, unavailable, err := catalog.Capture(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := captured.Encode()
	if err != nil {
		return nil, nil, err
	}
	return captured, unavailable, writeFile(file, encoded)
}
