package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/publish"
)

// execute runs graph, which is all or part of the session's pipeline.
// It accepts the nil that Graph.Into and its like return for a pipeline that renders nothing.
func (s *session) execute(ctx context.Context, graph *pipelines.Graph) (*report.Report, error) {
	if graph == nil {
		return nil, fmt.Errorf("the pipeline %q has no render task", s.graph.Name)
	}
	runtime, jobs, err := s.openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	s.repositories.NetworkContainer = graph.DownloadContainer(runtime)
	s.charts.DownloadFrom(ctx, s.repositories.NetworkContainer)
	defer s.openResultCache(ctx, graph, runtime)()

	// A command that checks nothing prints its output as it goes, so it shows no progress.
	tracker, stopProgress := progress.NewTracker(0), func(int) {}
	if s.checking {
		tracker, stopProgress = s.Console.ShowProgress(s.Command, s.cacheFolder, reuse.Digest("size", s.workDir, fmt.Sprint(s.Filter)))
	}
	graph.Run(ctx, pipelines.Options{Progress: tracker, Jobs: cmp.Or(s.Jobs, jobs), Runtime: runtime, Collector: s.collector})
	result := s.collector.Report()
	stopProgress(len(result.Applications))
	s.toolLog.PrintTo(&s.Console)
	s.checkFilterAndWaivers(graph, result)
	return s.collector.Report(), nil
}

// checkFilterAndWaivers reports the globs and the waivers that matched nothing, and the waivers that have expired.
func (s *session) checkFilterAndWaivers(graph *pipelines.Graph, result *report.Report) {
	if s.Filter.MustMatch() && len(result.Applications) == 0 && !result.Failed() {
		s.collector.AddFailure(s.Filter.NoMatchError())
	} else if !result.Failed() {
		var ids []application.ID
		for _, a := range result.Applications {
			ids = append(ids, application.ID{Cluster: a.Cluster, Name: a.Name})
		}
		s.addFindings(s.Filter.UnusedGlobWarnings(ids)...)
	}
	if s.checking {
		s.addFindings(s.collector.Waivers.ExpiredWarnings()...)
		if s.Filter.IsZero() && result.Complete() {
			s.addFindings(s.unusedWaivers(graph, result)...)
		}
	}
}

func matchedNothing(result *report.Report) bool {
	return slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Rule == "filter-empty" && f.Severity == finding.Error })
}

// openResultCache chooses the backend: the branch for a graph that publishes and for `diff`, and otherwise the cache folder.
func (s *session) openResultCache(ctx context.Context, graph *pipelines.Graph, runtime runtimes.Runtime) (closeCache func()) {
	options := reuse.Options{Build: BuildID(), Folder: s.cacheFolder, NoCache: s.NoCache || s.noResultCache, Filter: s.Filter, Secrets: s.secrets}
	if !s.collector.ContinueOnWaivable {
		options.Waivers = s.collector.Waivers.Digest()
	}
	folder := reuse.FolderBackend{Folder: s.cacheFolder, Checkout: fmt.Sprint(s.root(), s.checking)}
	if s.plugin != nil {
		// Argo CD makes a new folder for each call, so the path identifies nothing.
		folder.Checkout = s.plugin.Request.CallerID()
	}
	publisher := firstPublicationTask(graph)
	if publisher != nil {
		options.Backend = publish.CacheBackend(graph.GitContext(ctx, runtime, publisher), publisher)
	} else {
		options.Backend, options.KeepObjects = func() reuse.Backend { return cmp.Or[reuse.Backend](s.branchBackend, folder) }, true
	}
	s.results.Open(options)
	go s.results.Backend()
	return func() {
		// Wait for the backend to open, because its git commands must end before the repository is closed.
		s.results.Backend()
		if publisher == nil && s.branchBackend == nil {
			folder.Save(&s.results)
		}
		s.cacheFolder.TrimIfNeeded()
	}
}

// firstPublicationTask returns the first task of any kind whose output is a Publication, or nil.
func firstPublicationTask(graph *pipelines.Graph) task.Task {
	if found := graph.Tasks(task.Publication); len(found) > 0 {
		return found[0]
	}
	return nil
}

// continuePastSecretsAndRandomFields passes on the Applications that are held for a secret, a random field or an unknown API, so that they
// can still be compared or explained. That is safe because nothing is published, and secrets are masked in the output.
func (s *session) continuePastSecretsAndRandomFields() {
	s.collector.ContinueOnRules = append([]string{waiver.RuleSecret, "nondeterministic", helm.RuleUnknownAPI}, guardRules...)
}

// taskFunc makes a function into a task.
type taskFunc func(context.Context, task.Run) error

func (f taskFunc) Run(ctx context.Context, run task.Run) error { return f(ctx, run) }

// renderOnly returns the part of the pipeline that renders, with the output discarded.
func (s *session) renderOnly() *pipelines.Graph {
	return s.graph.Into(task.Manifests, "output", taskFunc(func(context.Context, task.Run) error { return nil }))
}

// PublishOptions are the flags that only `sluice run` has.
type PublishOptions struct{ Push, AllowRemoval, AllowOffBranch, DryRun bool }

// Run runs a whole pipeline on a commit, including its publish tasks.
func Run(ctx context.Context, o Options, flags PublishOptions) error {
	m := mode{checking: true, publishing: true, runsAnyTool: true, publish: flags, defaultPipelines: []string{"hydrate"}}
	return withSession(ctx, o, m, func(s *session) error { return s.executeAndReport(ctx, s.graph) })
}

// Render writes the unchecked manifests to the folder out, or to stdout if out is empty.
func Render(ctx context.Context, o Options, out string, showSecrets bool) error {
	return withSession(ctx, o, mode{exporting: true, showSecrets: showSecrets, runsAnyTool: true}, func(s *session) error {
		sink := s.toStdout()
		if out != "" {
			sink = publish.ToFolder(s.deps.Publish, firstPublicationTask(s.graph), resolve(s.workDir, out))
		}
		return s.executeAndReport(ctx, s.graph.Into(task.Manifests, "output", sink))
	})
}

// Graph prints a pipeline as draw formats it.
func Graph(ctx context.Context, o Options, draw func(*pipelines.Graph) string) error {
	return withSession(ctx, o, mode{defaultPipelines: []string{"hydrate"}}, func(s *session) error {
		_, err := io.WriteString(s.Console.Stdout, s.secrets.HideName(draw(s.graph)))
		return err
	})
}
