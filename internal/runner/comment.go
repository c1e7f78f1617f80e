package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/remote/githost"
	"github.com/sluice-run/sluice/internal/report"
)

// CommentOptions are the flags of `sluice comment` and `sluice diff --comment`.
type CommentOptions struct {
	// PullRequest is 0 for the job's own.
	PullRequest int
	// Name tells the comment from those of other jobs.
	Name string
}

// DiffAndComment is Diff, and then posts the outcome. It posts a failure too, or the last push's comment would pass for this one's.
func DiffAndComment(ctx context.Context, o Options, diff DiffOptions, flags CommentOptions) error {
	job, err := readJob(o, flags)
	o.FlagError = cmp.Or(o.FlagError, err)
	var markdown []byte
	o.Reports.comment = &markdown
	outcome := Diff(ctx, o, diff)
	// A job is usually interrupted because a newer one has started.
	if err != nil || markdown == nil || ctx.Err() != nil {
		return outcome
	}
	text, _ := report.NamedComment(string(markdown), o.Console.Secrets.HideName(cmp.Or(flags.Name, o.selection())))
	return cmp.Or(outcome, postComment(ctx, o, job, text))
}

// Comment posts a file that `sluice diff --format markdown` wrote.
func Comment(ctx context.Context, o Options, flags CommentOptions, name string) error {
	job, err := readJob(o, flags)
	if err != nil {
		return err
	}
	markdown, err := readComment(o.path(name))
	if err != nil {
		return err
	}
	text, isComment := report.NamedComment(markdown, flags.Name)
	if !isComment {
		return fmt.Errorf("%s:1: this is not what \"sluice diff --format markdown\" writes, so it was not posted", name)
	}
	return postComment(ctx, o, job, o.Console.Secrets.HideKeepingURLs(text))
}

func readJob(o Options, flags CommentOptions) (githost.Job, error) {
	job, err := githost.ReadJob(githost.Environment{Getenv: os.Getenv, ReadFile: os.ReadFile}, flags.PullRequest)
	o.Console.Secrets.AddCredential(job.Token)
	return job, err
}

func readComment(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), githost.MaxBytes+1))
	if len(text) > githost.MaxBytes {
		return "", fmt.Errorf("%s is over a comment's limit of %d bytes", name, githost.MaxBytes)
	}
	return string(text), err
}

func postComment(ctx context.Context, o Options, job githost.Job, text string) error {
	said, err := githost.Post(ctx, job, text)
	if err != nil {
		o.Console.Error(fmt.Errorf("the comment was not posted: %w", err))
		return ErrFailed
	}
	o.Console.Info("%s", said)
	return nil
}

// selection returns the arguments that choose a part of the repository, so that each shard, say, has its own comment.
func (o Options) selection() string {
	var arguments []string
	add := func(flag string, values ...string) {
		if len(values) > 0 {
			arguments = append(arguments, flag+strings.Join(values, ","))
		}
	}
	if o.Pipeline != nil {
		add("", *o.Pipeline)
	}
	// A file outside the repository may have another path in each job.
	for _, file := range o.Files {
		if !filepath.IsLocal(file) {
			file = filepath.Base(file)
		}
		add("-f ", file)
	}
	add("--cluster ", o.Filter.Clusters...)
	add("--app ", o.Filter.Names...)
	if !o.Filter.Shard.IsWhole() {
		add("--shard ", o.Filter.Shard.String())
	}
	return strings.Join(arguments, " ")
}
