package main

import "github.com/spf13/cobra"

func runCommand(o *options) *cobra.Command {
	w := &workspace{Checking: true, Publishing: true}
	cmd := &cobra.Command{
		Use:   "run [PIPELINE]",
		Short: "Render and check a commit, and publish the branch",
		Long: `Runs a pipeline, hydrate by default, on HEAD. Changes that aren't committed are left out.
It writes the local branch, and the remote one only with --push.`,
		Example: `  sluice run
  sluice run --push --report report.json
  sluice run --cluster 'prod-*' --var branch=rendered-prod`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withSession(cmd, w, func(s *session) error {
				plan, err := s.plan(args, "hydrate")
				if err != nil {
					return err
				}
				return s.runAndReport(plan)
			})
		},
	}
	o.addPipelineFlags(cmd)
	o.addReportFlags(cmd)
	cmd.Flags().BoolVar(&w.Push, "push", false, "push the branch")
	cmd.Flags().BoolVar(&w.AllowRemoval, "allow-removal", false, "consent to every removal in this run")
	cmd.Flags().BoolVar(&w.AllowOffBranch, "allow-off-branch", false, "push even from a commit that is not on the source branch")
	cmd.Flags().BoolVar(&w.DryRun, "dry-run", false, "say what would be published, and move no branch")
	return cmd
}
