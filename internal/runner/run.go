package runner

import (
	"context"
	"io"

	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/publish"
	"github.com/sluice-run/sluice/tasks/render"
)

// PublishOptions are the flags that only `sluice run` has.
type PublishOptions struct{ Push, AllowRemoval, AllowOffBranch, DryRun bool }

// Run runs a whole pipeline on a commit, including its publish tasks.
func Run(ctx context.Context, o Options, flags PublishOptions) error {
	m := mode{checking: true, publishing: true, publish: flags, defaultPipelines: []string{"hydrate"}}
	return withSession(ctx, o, m, func(s *session) error { return s.executeAndReport(ctx, s.graph) })
}

// Check runs a pipeline without its publish tasks.
func Check(ctx context.Context, o Options) error {
	return withSession(ctx, o, checkMode(), func(s *session) error { return s.executeAndReport(ctx, s.graph.Without(task.Publication)) })
}

func checkMode() mode { return mode{checking: true, defaultPipelines: []string{"check", "hydrate"}} }

// Render writes the unchecked manifests to the folder out, or to stdout if out is empty.
func Render(ctx context.Context, o Options, out string) error {
	return withSession(ctx, o, mode{}, func(s *session) error {
		sink := render.ToStream(s.Console.Stdout)
		if out != "" {
			sink = publish.ToFolder(s.deps.Publish, firstPublishTask(s.graph), resolve(s.workDir, out))
		}
		return s.executeAndReport(ctx, s.graph.Into(task.Manifests, "output", sink))
	})
}

// Graph prints a pipeline as draw formats it.
func Graph(ctx context.Context, o Options, draw func(*pipelines.Graph) string) error {
	return withSession(ctx, o, mode{defaultPipelines: []string{"hydrate"}}, func(s *session) error {
		_, err := io.WriteString(s.Console.Stdout, draw(s.graph))
		return err
	})
}
