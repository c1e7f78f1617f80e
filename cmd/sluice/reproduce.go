package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/record"
	"github.com/sluice-run/sluice/internal/task"
)

// replay makes a session repeat a recorded one.
type replay struct {
	*record.Record
	onWorkingTree bool
	// rerun describes the last session that reported.
	rerun *record.Record
}

// recordedFlags are those that a record decides.
var recordedFlags = []string{"revision", "cluster", "app", "shard"}

func reproduceCommand(o *options) *cobra.Command {
	r := &replay{}
	cmd := &cobra.Command{
		Use:   "reproduce RECORD",
		Short: "Rerun what failed in a recorded run, and say whether it ends the same",
		Long: `Reads a file that --record wrote, and reruns what failed with the same source, pins, charts and variables.
It never publishes. It runs that source's pipeline, exec tasks included, so trust a record as you would its commit.`,
		Example: `  sluice reproduce record.json
  sluice reproduce record.json --working-tree    # does the fix work?`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.Record, err = record.Read(o.path(args[0])); err != nil {
				return err
			}
			if o.replay = r; len(r.Images) > 0 && !cmd.Flags().Changed("runtime") {
				o.runtime = "container"
			}
			status := r.run(o, cmd)
			if _, said := errors.AsType[exitStatus](status); r.rerun != nil && (said || status == nil) && cmd.Context().Err() == nil {
				out := cmd.OutOrStdout()
				if o.reportsToStdout() {
					out = cmd.ErrOrStderr()
				}
				r.judge(out)
			}
			return status
		},
	}
	o.addPipelineFlags(cmd)
	o.addReportFlags(cmd)
	cmd.Flags().BoolVar(&r.onWorkingTree, "working-tree", false, "run the same case on the working tree")
	for _, name := range recordedFlags {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

// run widens the selection until the result is the recorded one, or nothing wider is left.
func (r *replay) run(o *options, cmd *cobra.Command) error {
	for _, name := range recordedFlags {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s doesn't apply: the record says what to run", name)
		}
	}
	if !r.onWorkingTree && r.Source.Commit == "" && len(r.Config) == 0 {
		return errors.New("the record has no files, since its run had no commit or didn't start; try it with --working-tree")
	}
	selections := r.Selections()
	for i, last := 0, len(selections)-1; ; i++ {
		o.filter = application.Filter{Clusters: selections[i].Clusters, Names: selections[i].Applications}
		if shard := selections[i].Shard; shard != "" {
			if err := o.filter.Shard.Set(shard); err != nil {
				return err
			}
		}
		widen := false
		err := o.withSession(cmd, &workspace{Checking: r.Command != "render"}, func(s *session) error {
			result, err := r.execute(s)
			if err != nil {
				return err
			}
			// A fix may be to remove or rename the cluster that failed.
			if r.onWorkingTree && i == last && matchedNothing(result) {
				selections = append(selections, r.Selection)
			}
			if widen = i+1 < len(selections) && cmd.Context().Err() == nil && !r.Compare(s.describeRun(result)).IsSame(); widen {
				return nil
			}
			return s.conclude(result)
		})
		if !widen {
			return err
		}
	}
}

func matchedNothing(result *report.Report) bool {
	return slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Rule == "filter-empty" && f.Severity == finding.Error })
}

func (r *replay) execute(s *session) (*report.Report, error) {
	var name []string
	if r.Pipeline != "" {
		name = []string{r.Pipeline}
	}
	plan, err := s.checkPlan(name)
	if err != nil {
		return nil, err
	}
	if !s.workspace.Checking {
		if plan = plan.Into(task.Manifests, "output", discard{}); plan == nil {
			return nil, errors.New("the pipeline has no render task")
		}
	}
	if r.Command == "diff" {
		overlookGuards(s.ledger)
	}
	// A result from this machine's cache would prove nothing.
	s.noCache = true
	return s.execute(plan)
}

// discard is a task that takes what it is given, and does nothing.
type discard struct{}

func (discard) Run(context.Context, task.Run) error { return nil }

// readTree also has revisions resolve as they did.
func (r *replay) readTree(ctx context.Context, w *workspace) (*source.Tree, error) {
	if w.Checkout == nil && (r.onWorkingTree || r.Source.Commit != "") {
		return nil, errors.New("reproduce needs a clone of the repository that the record is from")
	}
	w.Commits.Forced = map[source.Revision]string{}
	for _, pin := range r.Pins {
		if w.Commits.Forced[source.Revision{URL: pin.URL, Name: pin.Revision}] = pin.Commit; pin.URL != "" {
			w.Repositories.Force([]repository.Resolution{{URL: pin.URL, Revision: pin.Revision, Commit: pin.Commit}})
		}
	}
	if r.onWorkingTree {
		return w.Checkout.WorkingTree(ctx)
	}
	return r.Source.Tree(ctx, w.Checkout)
}

func (r *replay) configFiles(w *workspace) (files []hcl.File, err error) {
	if len(r.Config) == 0 {
		return configInTree(w.Tree.Reader())
	}
	for _, file := range r.Config {
		content, err := w.Tree.Reader().ReadFile(path.Clean(filepath.ToSlash(file.Name)))
		switch {
		case file.InSource && err != nil:
			return nil, err
		case file.InSource || r.onWorkingTree && err == nil:
			files = append(files, hcl.File{Name: file.Name, Text: content.Data})
		case file.Text == "":
			return nil, fmt.Errorf("the record leaves out %s, which may have secrets in it; name a copy with -f", file.Name)
		default:
			files = append(files, hcl.File{Name: file.Name, Text: []byte(file.Text)})
		}
	}
	return files, nil
}

// amend gives variables their recorded values. --var outranks them, and this machine's environment gives only those that were withheld.
func (r *replay) amend(input *hcl.Input) {
	input.Getenv = func(key string) (string, bool) {
		name := strings.TrimPrefix(key, hcl.EnvironmentPrefix)
		if value, isSet := os.LookupEnv(key); isSet && slices.Contains(r.Withheld, name) {
			return value, true
		}
		value, given := r.Variables[name]
		return value, given
	}
	for name, value := range r.Discovered {
		input.Discover[name] = func() string { return value }
	}
}

func (r *replay) judge(out io.Writer) {
	v := r.Compare(r.rerun)
	switch {
	case r.onWorkingTree && len(v.Gone) > 0 && !r.rerun.Outcome.Failed:
		fmt.Fprintln(out, "Fixed: the working tree has none of the recorded errors.")
	case r.onWorkingTree && r.rerun.Outcome.Failed:
		fmt.Fprintln(out, "Not fixed: the working tree fails too.")
	case r.onWorkingTree:
		fmt.Fprintln(out, "The working tree passes.")
	case v.IsSame() && len(v.Repeated) > 0:
		fmt.Fprintf(out, "The same result: %s, as recorded.\n", words.Count(len(v.Repeated), "error"))
	case v.IsSame() && r.Outcome.Failed:
		fmt.Fprintln(out, "Not reproduced: all passes but publishing, which is never rerun, or the recorded run was interrupted.")
	case v.IsSame():
		fmt.Fprintln(out, "The same result: no errors, as recorded.")
	case v.OtherInputs:
		fmt.Fprintln(out, "A different result: neither run fails, but they rendered from different inputs.")
	default:
		fmt.Fprintln(out, "A different result.")
	}
	list := func(label string, findings []record.Finding) {
		for _, f := range findings {
			fmt.Fprintf(out, "  %s %s\n", label, report.Printable(f.String()))
		}
	}
	if !v.IsSame() {
		list("still:", v.Repeated)
	}
	list("gone: ", v.Gone)
	list("new:  ", v.New)
	list("gone, or hidden by a new error:", v.Unmet)
	list("only when publishing:", v.OfPublishing)
	for _, note := range r.Drift(r.rerun) {
		fmt.Fprintln(out, report.Printable(note))
	}
}
