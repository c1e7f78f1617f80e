package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/publish"
	"github.com/sluice-run/sluice/tasks/render"
)

func renderCommand(o *options) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "render [PIPELINE]",
		Short: "Print the working tree's manifests",
		Long:  "Renders the working tree to stdout, or to a folder laid out as the branch is. Nothing is checked, so Secrets are printed too.",
		Example: `  sluice render --app ingress-prod-east
  sluice render --revision main --out /tmp/before`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" && cmd.Flags().Changed("out") {
				return errors.New("--out is empty")
			}
			if out == "" && o.reportsToStdout() {
				return errors.New("the manifests go to stdout, so a report can't; name a file, or use --out")
			}
			return o.withSession(cmd, &workspace{}, func(s *session) error {
				plan, err := s.plan(args, "hydrate", "check")
				if err != nil {
					return err
				}
				sink := render.ToStream(cmd.OutOrStdout())
				if out != "" {
					sink = publish.ToFolder(s.workspace.deps.Publish, publisher(plan), from(s.workspace.Dir, out))
				}
				trimmed := plan.Into(task.Manifests, "output", sink)
				if trimmed == nil {
					return fmt.Errorf("the pipeline %q has no render task", plan.Name)
				}
				return s.runAndReport(trimmed)
			})
		},
	}
	o.addPipelineFlags(cmd)
	o.addReportFlags(cmd)
	cmd.Flags().StringVar(&out, "out", "", "write to `DIR`")
	return cmd
}
