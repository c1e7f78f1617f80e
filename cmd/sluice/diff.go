package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/publish"
)

// comparison is one `sluice diff`.
type comparison struct {
	base, format string
	exitCode     bool

	preview publish.Preview
}

func diffCommand(o *options) *cobra.Command {
	c := &comparison{}
	cmd := &cobra.Command{
		Use:   "diff [PIPELINE]",
		Short: "Show what the working tree changes on the fleet",
		Long: `Renders and checks the working tree, and compares it with the published branch, or with --base REV.
A change that many clusters share is shown once. Nothing is published.`,
		Example: `  sluice diff
  sluice diff --base origin/main --cluster 'prod-*'
  sluice diff --format markdown --html report.html > comment.md`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains([]string{"text", "json", "markdown"}, c.format):
				return fmt.Errorf("--format %q is not text, json or markdown", c.format)
			case c.base == "" && cmd.Flags().Changed("base"):
				return errors.New("--base is empty")
			case o.reportsToStdout():
				return errors.New("the changes go to stdout, so a report can't; name a file")
			}
			if c.format == "markdown" {
				// A mistake in the configuration belongs in the comment too.
				o.markdown = "-"
			}
			return o.withSession(cmd, &workspace{Checking: true}, func(s *session) error { return c.run(s, args) })
		},
	}
	o.addPipelineFlags(cmd)
	o.addReportFlags(cmd)
	cmd.Flags().StringVar(&c.base, "base", "", "compare with the commit `REV`, not with the published branch")
	cmd.Flags().StringVar(&c.format, "format", "text", "text, json or markdown")
	cmd.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit with status 1 if there are changes")
	cmd.Flags().Lookup("verbose").Usage = "cut nothing short, and say why each Application was rendered"
	return cmd
}

func (c *comparison) run(s *session, args []string) error {
	if s.workspace.Checkout == nil {
		return errors.New("diff needs a git repository")
	}
	plan, err := s.plan(args, "hydrate", "check")
	if err != nil {
		return err
	}
	against := c.base
	c.preview.Secrets = s.ledger.Secrets
	if c.base != "" {
		err = c.renderBase(s, args)
	} else {
		s.shelf, err = c.preview.ReadBranch(s.cmd.Context(), s.workspace.deps.Publish, publisher(plan))
		against = "the branch " + c.preview.Branch
	}
	if err != nil {
		return err
	}
	trimmed := plan.Instead("diff", c.preview.Head(s.workspace.deps.Publish, publisher(plan)))
	if trimmed == nil {
		return fmt.Errorf("the pipeline %q has no render task", plan.Name)
	}
	overlookGuards(s.ledger)
	result, err := s.execute(trimmed)
	if err != nil {
		return err
	}
	// A run that failed before it met any Application or cluster has compared nothing.
	if c.preview.Changes != nil && (!result.Failed() || len(result.Applications)+len(result.Held()) > 0) {
		s.diff = &diff.Diff{
			Version: 1, Base: against, Changes: c.preview.Changes, Pinned: c.preview.Pinned,
			Held: diff.Refs(result.Held()), Unknown: diff.Refs(c.preview.Unknown),
		}
	}
	if err := c.print(s); err != nil {
		return err
	}
	if err := s.conclude(result); err != nil || !c.exitCode || len(c.preview.Changes) == 0 {
		return err
	}
	return exitFailed
}

// overlookGuards lets what the guards hold be compared all the same. Nothing is published, and Secrets are hidden.
func overlookGuards(ledger *report.Ledger) {
	ledger.Overlooked = []string{waiver.RuleSecret, "nondeterministic"}
}

// publisher returns the first task that publishes, or nil.
func publisher(plan *pipelines.Graph) task.Task {
	if publications := plan.Tasks(task.Publication); len(publications) > 0 {
		return publications[0]
	}
	return nil
}

// renderBase renders --base with its own configuration. Its findings are not this change's, so they are shown only if they stop it.
func (c *comparison) renderBase(head *session, args []string) error {
	o := head.aside()
	o.revision = c.base
	err := o.withSession(head.cmd, &workspace{Checking: true}, func(s *session) error {
		plan, err := s.plan(args, "hydrate", "check")
		if err != nil {
			return err
		}
		trimmed := plan.Into(task.Manifests, "base", c.preview.Base(head.workspace.deps.Publish, publisher(plan)))
		if trimmed == nil {
			return fmt.Errorf("the pipeline %q has no render task", plan.Name)
		}
		overlookGuards(s.ledger)
		result, err := s.execute(trimmed)
		if err == nil && !result.Complete() {
			s.terminal().Findings(result)
			return exitFailed
		}
		c.preview.Unknown = s.ledger.Unrendered()
		return err
	})
	if _, said := errors.AsType[exitStatus](err); said {
		return fmt.Errorf("--base %s can't be rendered, so there is nothing to compare with", c.base)
	} else if err != nil {
		return fmt.Errorf("at --base %s: %w", c.base, err)
	}
	return nil
}

// print writes nothing that could pass for "no changes" if the comparison wasn't made.
func (c *comparison) print(s *session) (err error) {
	out := s.cmd.OutOrStdout()
	switch {
	case s.diff == nil || c.format == "markdown":
	case c.format == "json":
		err = writeJSON(out, s.diff)
	default:
		terminalOn(out).Diff(s.diff, s.verbose)
		s.say(s.cmd, "")
	}
	return err
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
