package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/runner"
)

func rootCommand(f *flags) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Render, check and publish what Argo CD will sync",
		Example: `  sluice check                    render and check the working tree
  sluice diff                     see what the working tree changes on the fleet
  sluice explain web-prod-east    see where an Application's values come from
  sluice run --push               publish HEAD`,
		Long: `Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
New here? Try "sluice demo".

Exit status: 0 success, even with warnings; 1 an error was found or a task failed; 2 the command could not start.`,
		Version:       runner.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
	})
	f.addGlobalFlags(root)
	root.AddCommand(
		// render.go
		runCommand(f), checkCommand(f), renderCommand(f), diffCommand(f), reproduceCommand(f),
		// inspect.go
		explainCommand(f), listCommand(f), graphCommand(f), modulesCommand(f), policyCommand(f),
		// edit.go
		initCommand(f), demoCommand(f), fmtCommand(f), waiveCommand(f), vendorCommand(f), schemasCommand(f),
		// plugin.go
		pluginCommand(f),
		// system.go
		cacheCommand(), versionCommand(), workerCommand(), podCommand(), batchCommand(),
	)
	return root
}

// withSubcommands makes parent fail on a misspelt subcommand. By default, cobra would print the help and succeed.
func withSubcommands(parent *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	parent.Args, parent.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	parent.AddCommand(subcommands...)
	return parent
}
