package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/pipelines"
)

func graphCommand(o *options) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "graph [PIPELINE]",
		Short:   "Draw a pipeline's tasks",
		Example: "  sluice graph --format dot | dot -Tsvg > pipeline.svg",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			draw := map[string]func(*pipelines.Graph) string{
				"text": (*pipelines.Graph).Text, "mermaid": (*pipelines.Graph).Mermaid, "dot": (*pipelines.Graph).DOT,
			}[format]
			if draw == nil {
				return fmt.Errorf("--format %q is not text, mermaid or dot", format)
			}
			return o.withSession(cmd, &workspace{}, func(s *session) error {
				plan, err := s.plan(args, "hydrate")
				if err != nil {
					return err
				}
				_, err = io.WriteString(cmd.OutOrStdout(), draw(plan))
				return err
			})
		},
	}
	o.addConfigFlags(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "text, mermaid or dot")
	return cmd
}
