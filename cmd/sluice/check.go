package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
)

func checkCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PIPELINE]",
		Short: "Render and check the working tree, and publish nothing",
		Long:  "Runs the pipeline named check, or else hydrate, on the working tree. Publish tasks are left out.",
		Example: `  sluice check
  sluice check --app 'ingress-*'
  sluice check --sarif sluice.sarif --github-annotations`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withSession(cmd, &workspace{Checking: true}, func(s *session) error {
				plan, err := s.checkPlan(args)
				if err != nil {
					return err
				}
				return s.runAndReport(plan)
			})
		},
	}
	o.addPipelineFlags(cmd)
	o.addReportFlags(cmd)
	return cmd
}

func (s *session) checkPlan(args []string) (*pipelines.Graph, error) {
	plan, err := s.plan(args, "check", "hydrate")
	if err != nil {
		return nil, err
	}
	return plan.Without(task.Publication), nil
}
