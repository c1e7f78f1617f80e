package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/runner"
)

func commentCommand(f *flags) *cobra.Command {
	var comment runner.CommentOptions
	cmd := &cobra.Command{
		Use:   "comment FILE",
		Short: "Post the Markdown of another job's diff on its pull request",
		Long: `Posts what "sluice diff --format markdown" wrote, or updates the comment that is there. It needs no clone.
Use it for a fork, whose own job must not get a token that can write.`,
		Example: `  sluice comment comment.md
  sluice comment comment.md --pull-request 123`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkCommentFlags(cmd, comment, true); err != nil {
				return err
			}
			return runner.Comment(cmd.Context(), f.options(cmd), comment, args[0])
		},
	}
	addCommentFlags(cmd, &comment)
	return cmd
}

func addCommentFlags(cmd *cobra.Command, comment *runner.CommentOptions) {
	cmd.Flags().IntVar(&comment.PullRequest, "pull-request", 0, "comment on pull request `NUMBER` instead of the job's own")
	cmd.Flags().StringVar(&comment.Name, "comment-name", "", "keep a separate comment under this `NAME`, for one job of several")
}

func checkCommentFlags(cmd *cobra.Command, comment runner.CommentOptions, posts bool) error {
	hasNumber := cmd.Flags().Changed("pull-request")
	switch {
	case !posts && (hasNumber || cmd.Flags().Changed("comment-name")):
		return errors.New("--pull-request and --comment-name need --comment")
	case hasNumber && comment.PullRequest < 1:
		return errors.New("--pull-request must be 1 or more")
	}
	return notEmpty(cmd, "comment-name", len(comment.Name))
}
