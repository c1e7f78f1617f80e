package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

func listCommand(o *options) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "list [PIPELINE]",
		Short: "List the Applications",
		Example: `  sluice list --cluster 'prod-*'
  sluice list --format json --app ingress-prod-east`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("--format %q is not text or json", format)
			}
			return o.withSession(cmd, &workspace{Listing: true}, func(s *session) error {
				result, err := s.listInto(args, listing{cmd.OutOrStdout(), format})
				if err != nil {
					return err
				}
				s.terminal().Findings(result)
				return statusOf(result)
			})
		},
	}
	o.addPipelineFlags(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "text or json")
	return cmd
}

// listInto hands sink each Application, and renders only what it must to find them. The workspace must be Listing.
func (s *session) listInto(args []string, sink task.Task) (*report.Report, error) {
	plan, err := s.plan(args, "hydrate", "check")
	if err != nil {
		return nil, err
	}
	// Only a render finds the children of an Application that may have some. It passes the others on as they are.
	product := task.Manifests
	if len(plan.Tasks(product)) == 0 {
		product = task.Applications
	}
	trimmed := plan.UpTo(product).Into(product, "list", sink)
	if trimmed == nil {
		return nil, fmt.Errorf("the pipeline %q has no task that gives Applications", plan.Name)
	}
	return s.execute(trimmed)
}

func eachApplication(ctx context.Context, run task.Run, handle func(task.Result)) error {
	// Two render tasks may pass on one Application.
	seen := map[*application.Application]bool{}
	return run.Receive(ctx, func(event task.Event) error {
		if event.Result != nil && !seen[event.Result.App] {
			seen[event.Result.App] = true
			handle(*event.Result)
		}
		return nil
	})
}

// listing is the task that prints the Applications it receives.
type listing struct {
	out    io.Writer
	format string
}

// listed is a row of `list --format json`. Its fields are a contract: add, never change.
type listed struct {
	Name        string                  `json:"name"`
	Cluster     string                  `json:"cluster"`
	Chart       string                  `json:"chart"`
	Revision    string                  `json:"revision"`
	Commit      string                  `json:"commit"`
	Destination application.Destination `json:"destination"`
	KubeVersion string                  `json:"kube_version"`
	Layers      []string                `json:"layers"`
	Description string                  `json:"description,omitempty"`
	Parent      string                  `json:"parent,omitempty"`
}

func (l listing) Run(ctx context.Context, run task.Run) error {
	rows := []listed{}
	err := eachApplication(ctx, run, func(item task.Result) { rows = append(rows, describe(&item)) })
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b listed) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name)) })
	if l.format == "json" {
		encoder := json.NewEncoder(l.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(rows)
	}
	table := tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	heading := "CLUSTER\tAPPLICATION\tCHART\tREVISION"
	described := slices.ContainsFunc(rows, func(row listed) bool { return row.Description != "" })
	if described {
		heading += "\tDESCRIPTION"
	}
	fmt.Fprintln(table, heading)
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s", row.Cluster, row.Name, row.Chart, row.Revision)
		if described {
			fmt.Fprintf(table, "\t%s", report.Printable(cmp.Or(strings.Join(strings.Fields(row.Description), " "), "-")))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func describe(item *task.Result) listed {
	app, reader := item.App, item.Tree.Reader()
	row := listed{
		Name: app.Name, Cluster: app.Cluster.Name, Chart: app.Origin(), Revision: app.Cluster.Revision, Commit: app.Cluster.Commit,
		Destination: app.Destination, KubeVersion: app.Cluster.KubeVersion, Layers: []string{},
		Description: app.Description, Parent: app.Parent,
	}
	for _, s := range app.Sources {
		if s.Name() == row.Chart && s.TargetRevision != "" && s.TargetRevision != row.Revision {
			row.Revision, row.Commit = s.TargetRevision, ""
		}
	}
	_, helm := app.Chart()
	for _, layer := range helm.Layers {
		if _, err := reader.Stat(layer.Path); err == nil {
			row.Layers = append(row.Layers, layer.Path)
		}
	}
	return row
}
