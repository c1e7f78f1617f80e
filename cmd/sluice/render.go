package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/runner"
)

// This file has the commands that render the whole pipeline and report the outcome.

func runCommand(f *flags) *cobra.Command {
	var publish runner.PublishOptions
	cmd := &cobra.Command{
		Use:   "run [PIPELINE]",
		Short: "Render and check a commit, and publish the rendered branch",
		Long: `Runs a pipeline, hydrate by default, on HEAD. Uncommitted changes are ignored.
It updates the local branch. It updates the remote branch only with --push.`,
		Example: `  sluice run
  sluice run --push --report report.json
  sluice run --cluster 'prod-*' --var branch=rendered-prod`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.Run(cmd.Context(), f.options(cmd, args...), publish)
		},
	}
	f.addReportFlags(cmd)
	cmd.Flags().BoolVar(&publish.Push, "push", false, "push the branch")
	cmd.Flags().BoolVar(&publish.AllowRemoval, "allow-removal", false, "consent to every removal and move in this run, and to overwriting hand edits")
	cmd.Flags().BoolVar(&publish.AllowOffBranch, "allow-off-branch", false, "push even from a commit that is not on the source branch")
	cmd.Flags().BoolVar(&publish.DryRun, "dry-run", false, "say what would be published, without updating any branch")
	return cmd
}

func checkCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PIPELINE]",
		Short: "Render and check the working tree, without publishing",
		Long:  "Runs the pipeline named check, or else hydrate, on the working tree. Publish tasks are skipped.\nIf there is a rendered branch, it says what a sync will do, and fails for a change that a run would hold.",
		Example: `  sluice check
  sluice check --app 'ingress-*'
  sluice check --sarif sluice.sarif --github-annotations`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.Check(cmd.Context(), f.options(cmd, args...))
		},
	}
	f.addReportFlags(cmd)
	return cmd
}

func renderCommand(f *flags) *cobra.Command {
	var out string
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "render [PIPELINE]",
		Short: "Print the working tree's manifests",
		Long:  "Renders the working tree to stdout, or to a folder with the layout of the rendered branch. Nothing is checked.\nSecrets are printed too. Their values are hidden only on a terminal.",
		Example: `  sluice render --app ingress-prod-east
  sluice render --revision main --out /tmp/before`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := notEmpty(cmd, "out", len(out)); err != nil {
				return err
			}
			if out == "" && f.Reports.UsesStdout() {
				return errors.New("the manifests are printed to stdout, so a report can't go there too; write the report to a file, or use --out")
			}
			return runner.Render(cmd.Context(), f.options(cmd, args...), out, showSecrets)
		},
	}
	f.addReportFlags(cmd)
	cmd.Flags().StringVar(&out, "out", "", "write the manifests to `DIR`")
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values even to a terminal")
	return cmd
}

func diffCommand(f *flags) *cobra.Command {
	var diff runner.DiffOptions
	var comment runner.CommentOptions
	var posts bool
	cmd := &cobra.Command{
		Use:   "diff [PIPELINE]",
		Short: "Show what the working tree changes on the fleet",
		Long: `Renders and checks the working tree, and compares it with the published branch, or with --base REV.
A change that many clusters or Applications share is shown once. Only the errors that the change brings make it fail.
Nothing is published.`,
		Example: `  sluice diff
  sluice diff --base origin/main --cluster 'prod-*'
  sluice diff --comment --html report.html    # in a pull request's job`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := notEmpty(cmd, "base", len(diff.Base)); err != nil {
				return err
			}
			if f.Reports.UsesStdout() {
				return errors.New("the diff is printed to stdout, so a report can't go there too; write the report to a file")
			}
			if err := checkCommentFlags(cmd, comment, posts); err != nil {
				return err
			} else if posts {
				return runner.DiffAndComment(cmd.Context(), f.options(cmd, args...), diff, comment)
			}
			return runner.Diff(cmd.Context(), f.options(cmd, args...), diff)
		},
	}
	f.addReportFlags(cmd)
	cmd.Flags().StringVar(&diff.Base, "base", "", "compare with the commit `REV` instead of the published branch")
	addFormatFlag(cmd, &diff.Format, "text", "json", "markdown")
	cmd.Flags().BoolVar(&diff.ExitCode, "exit-code", false, "exit with status 1 if there are changes")
	cmd.Flags().BoolVar(&posts, "comment", false, "post the result on this CI job's pull request, or update the comment that is there")
	addCommentFlags(cmd, &comment)
	cmd.Flag("verbose").Usage = "don't truncate the output, list existing findings, and say why each Application was rendered"
	return cmd
}

func reproduceCommand(f *flags) *cobra.Command {
	var onWorkingTree bool
	setByRecord := []string{"revision", "cluster", "app", "shard"}
	cmd := &cobra.Command{
		Use:   "reproduce RECORD",
		Short: "Rerun what failed in a recorded run, and compare the outcomes",
		Long: `Reads a file that --record wrote, and reruns what failed with the same source, pins, charts and variables.
It never publishes. Without --trust or a container, it runs only the commands that the source branch has.`,
		Example: `  sluice reproduce record.json
  sluice reproduce record.json --working-tree    # does the fix work?`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if i := slices.IndexFunc(setByRecord, cmd.Flags().Changed); i >= 0 {
				return fmt.Errorf("--%s can't be used here, because the record decides what to run", setByRecord[i])
			}
			reproduce := runner.ReproduceOptions{OnWorkingTree: onWorkingTree, HasRuntime: cmd.Flags().Changed("runtime")}
			return runner.Reproduce(cmd.Context(), f.options(cmd), reproduce, args[0])
		},
	}
	f.addReportFlags(cmd)
	cmd.Flags().BoolVar(&onWorkingTree, "working-tree", false, "rerun on the working tree instead of the recorded source")
	for _, name := range setByRecord {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}
