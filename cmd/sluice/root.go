package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Render, check and publish what Argo CD will sync",
		Example: `  sluice check                    render and check the working tree
  sluice diff                     see what it changes on the fleet
  sluice explain web-prod-east    see where its values come from
  sluice run --push               publish HEAD`,
		Long: `Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
New here? Try "sluice demo".

Exit status: 0 all well, warnings included; 1 an error finding or a failed task; 2 could not start.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
	})
	o := &options{}
	o.addRepositoryFlags(root)
	o.addFlags(root)
	root.AddCommand(
		runCommand(o),
		checkCommand(o),
		renderCommand(o),
		diffCommand(o),
		explainCommand(o),
		reproduceCommand(o),
		listCommand(o),
		graphCommand(o),
		modulesCommand(o),
		waiveCommand(o),
		vendorCommand(o),
		schemasCommand(o),
		policyCommand(o),
		pluginCommand(o),
		initCommand(o),
		fmtCommand(o),
		demoCommand(o),
		cacheCommand(),
		versionCommand(),
		workerCommand(),
		podCommand(),
		batchCommand(),
	)
	return root
}
