package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/internal/runner/sidecar"
)

func pluginCommand(f *flags) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "plugin",
		Short: "Run as an Argo CD config management plugin",
		Long:  "These are the commands that argocd-cmp-server runs in a source's folder. See docs/plugin.md.",
		Example: `  sluice plugin discover
  sluice plugin generate`,
	}, discoverCommand(f), generateCommand(f))
}

func discoverCommand(f *flags) *cobra.Command {
	return &cobra.Command{
		Use:     "discover",
		Short:   "Tell Argo CD whether Sluice renders this folder",
		Example: "  sluice plugin discover -C clusters/prod",
		Long:    "Prints the paths of the configuration or the fleet in this folder or a parent.\nIt exits with status 1 if there is none, or if the source has no plugin block and should be left to Argo CD.",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runner.PluginDiscover(f.options(cmd), sidecar.NewEnv(os.Environ()))
		},
	}
}

func generateCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate [FILE...]",
		Short: "Print the checked manifests that Argo CD asks for",
		Long: `Renders and checks the named files, or the files in this folder. If there is any error, it prints no manifests.
Argo CD names files in ARGOCD_ENV_SLUICE_CMP_TEMPLATE_INPUT, or one of the repository's Applications in PARAM_APPLICATION.`,
		Example: `  ARGOCD_APP_NAMESPACE=web sluice plugin generate web.yaml
  PARAM_APPLICATION=ingress-prod-east sluice plugin generate`,
		RunE: func(cmd *cobra.Command, args []string) error {
			env, o := sidecar.NewEnv(os.Environ()), f.options(cmd)
			log, err := sidecar.OpenLog(env, o.Console.Stderr, o.Dir, runner.Version(), os.Args)
			if err != nil {
				return err
			}
			o.Console.Stderr = log
			// Print the error here, so that it reaches the log file before that is closed.
			if err = runner.PluginGenerate(cmd.Context(), o, env, args, log.Level); err != nil && !runner.IsReported(err) {
				o.Console.Error(err)
				err = runner.ErrNotStarted
			}
			log.Close(exitStatus(err))
			return err
		},
	}
	f.addOfflineFlag(cmd)
	f.addJobsFlag(cmd)
	return cmd
}
