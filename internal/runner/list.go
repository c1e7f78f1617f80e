package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// List prints the Applications as a table or as JSON.
func List(ctx context.Context, o Options, asJSON bool) error {
	return withSession(ctx, o, mode{listing: true}, func(s *session) error {
		result, err := s.listInto(ctx, func(ctx context.Context, run task.Run) error {
			rows := []listRow{}
			if err := eachApplication(ctx, run, func(r task.Result) { rows = append(rows, newListRow(r)) }); err != nil {
				return err
			}
			return printList(s.Console.Stdout, s.maskedRows(rows), asJSON)
		})
		if err != nil {
			return err
		}
		s.Console.Findings(result)
		return errIfFailed(result)
	})
}

// KnownApplications lists the Applications of the clusters that match, for shell completion and for suggestions.
// It prints nothing, ignores errors and uses no network, because the user is waiting at a prompt.
func KnownApplications(ctx context.Context, o Options, clusters []string) (ids []application.ID) {
	o = o.quiet()
	o.Pipeline, o.Filter, o.Offline, o.Console.Stderr = nil, application.Filter{Clusters: clusters}, true, io.Discard
	_ = withSession(ctx, o, mode{listing: true, noTools: true}, func(s *session) error {
		// Pressing Tab must never run a repository's own commands.
		if listingMayRunTools(s.config) {
			return nil
		}
		_, err := s.listInto(ctx, func(ctx context.Context, run task.Run) error {
			return eachApplication(ctx, run, func(r task.Result) { ids = append(ids, r.App.ID()) })
		})
		return err
	})
	return ids
}

func listingMayRunTools(config *hcl.Config) bool {
	for _, blocks := range config.Pipelines {
		if slices.ContainsFunc(blocks, func(t *hcl.Task) bool { return t.Kind == "exec" && !t.Settings.Has("manifests") }) {
			return true
		}
	}
	return len(config.Blocks("plugin")) > 0
}

// listInto sends every Application to sink. In a session with mode.listing, only possible parents are rendered.
func (s *session) listInto(ctx context.Context, sink taskFunc) (*report.Report, error) {
	// Include the render task if there is one, because only rendering a parent finds its children.
	output := task.Manifests
	if len(s.graph.Tasks(output)) == 0 {
		output = task.Applications
	}
	graph := s.graph.UpTo(output).Into(output, "list", sink)
	if graph == nil {
		return nil, fmt.Errorf("the pipeline %q has no task that lists Applications", s.graph.Name)
	}
	return s.execute(ctx, graph)
}

// eachApplication calls handle once for each Application, even if two render tasks pass it on.
func eachApplication(ctx context.Context, run task.Run, handle func(task.Result)) error {
	seen := map[*application.Application]bool{}
	return run.Receive(ctx, func(event task.Event) error {
		if event.Result != nil && !seen[event.Result.App] {
			seen[event.Result.App] = true
			handle(*event.Result)
		}
		return nil
	})
}

// listRow is a row of `list --format json`. Other programs read it, so fields may be added but never changed.
type listRow struct {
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

func newListRow(result task.Result) listRow {
	app, reader := result.App, result.Tree.Reader()
	row := listRow{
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

func printList(out io.Writer, rows []listRow, asJSON bool) error {
	slices.SortFunc(rows, func(a, b listRow) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name)) })
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(rows)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	heading := "CLUSTER\tAPPLICATION\tCHART\tREVISION"
	hasDescriptions := slices.ContainsFunc(rows, func(row listRow) bool { return row.Description != "" })
	if hasDescriptions {
		heading += "\tDESCRIPTION"
	}
	fmt.Fprintln(table, heading)
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s", row.Cluster, row.Name, row.Chart, row.Revision)
		if hasDescriptions {
			fmt.Fprintf(table, "\t%s", report.Printable(cmp.Or(strings.Join(strings.Fields(row.Description), " "), "-")))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}
