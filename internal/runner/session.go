// Package runner implements Sluice's commands. Each is an exported function, which cmd/sluice calls with the flags.
//
// Most commands open a session (this file). It opens the repository, loads the configuration (config.go), gives each
// kind of task its dependencies (wiring.go) and chooses a pipeline. The command then runs all or part of that
// pipeline's graph (execute.go), and prints or writes the outcome (reports.go).
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/runner/sidecar"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks"
	"github.com/sluice-run/sluice/tasks/publish"
)

// A command returns one of these errors after it has printed the reason itself.
var (
	// ErrFailed means that the command ran, and that a task failed or reported an error.
	ErrFailed = errors.New("the command failed")
	// ErrNotStarted means that the command could not start, usually because the configuration has mistakes.
	ErrNotStarted = errors.New("the command could not start")
)

// IsReported reports whether the reason for err has already been printed.
func IsReported(err error) bool { return errors.Is(err, ErrFailed) || errors.Is(err, ErrNotStarted) }

// Options are the flags and arguments that commands share.
type Options struct {
	// Command is the command's full name, such as "sluice check".
	Command string
	Console console.Console
	// FlagError is a mistake in the flags. The command fails with it, and still replaces the report files of an earlier run.
	FlagError error

	// Dir, Files, Vars and Clones are the values of -C, -f, --var and --repository.
	Dir                 string
	Files, Vars, Clones []string
	Revision            string
	// Pipeline is nil for the command's default pipeline.
	Pipeline *string
	Filter   application.Filter
	// Runtime is empty if the command has no --runtime flag. Jobs is zero for the runtime's default.
	Runtime                   string
	Jobs                      int
	Offline, NoCache, Verbose bool
	Reports                   Reports

	// Trust lets the revision run and read whatever it asks for, as if it were merged.
	Trust bool

	// namedPaths are the local repositories among the command's arguments.
	namedPaths []string
	// credentials is shared by all the sessions of one command, because the file may be a pipe that can be read only once.
	credentials *credentialsByPath
	// secrets are those that any session of the command has seen.
	secrets *redact.Set
	// sops decrypts each file once for all of them.
	sops *sops.Program
}

type credentialsByPath = memo.Map[string, *credentials.Set]

// quiet returns the options for a second session, which prints only errors and writes no reports.
func (o Options) quiet() Options {
	o.Reports, o.Verbose, o.Console.Quiet = Reports{}, false, true
	return o
}

// path resolves a path from the command line against -C.
func (o Options) path(name string) string { return resolve(o.Dir, name) }

func (o Options) validate() error {
	for _, glob := range slices.Concat(o.Filter.Clusters, o.Filter.Names) {
		if _, err := path.Match(glob, ""); err != nil && o.FlagError == nil {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return o.FlagError
}

// mode is what a command asks of its session.
type mode struct {
	// checking is true if the tasks look for mistakes. It is false for commands such as `render` and `list`.
	checking bool
	// listing is true if Applications are rendered only to find their children.
	listing bool
	// publishing is true for `run`, which reads HEAD and asks the remote where each branch is.
	publishing bool
	publish    PublishOptions
	// defaultPipelines are tried in order if the user names none. If it is nil, they are hydrate and then check.
	defaultPipelines []string
	// noPipeline is true if the command needs only the configuration.
	noPipeline bool
	// noResultCache turns off the result cache. Unlike --no-cache, it leaves the cached downloads in use.
	noResultCache bool
	// noCIOutput leaves out the CI job's summary and the hint about `sluice reproduce`.
	noCIOutput bool
	// exporting is true for `render`, whose output is the manifests themselves.
	exporting bool
	// showSecrets is the --show-secrets flag of `render`.
	showSecrets bool
	// runsAnyTool is true for the commands that exist to run the revision's own tools. The others run only those of the source branch.
	// noTools is true if none may run.
	runsAnyTool, noTools bool
	// onMissingSchema is set by `schemas fetch`. See validate.Deps.
	onMissingSchema func(kind, kubeVersion string)
	// baseline is set for a session that finds out what the source branch asks for.
	baseline *baseline
	// readFlagFiles, if set, reads the -f files from a commit instead of the disk.
	readFlagFiles func(*source.Tree) []hcl.File
	// pendingWaivers is added to the configuration by `waive`, to try them before it writes them.
	pendingWaivers *hcl.File
	// replay is set by `reproduce`, and plugin by `plugin generate`.
	replay *replay
	plugin *sidecar.Call
}

// session is one revision of a repository with its configuration, ready to run a pipeline once.
type session struct {
	Options
	mode
	location
	started time.Time
	// collector collects the findings and statuses for the report.
	collector   *report.Collector
	cacheFolder cache.Folder
	toolLog     console.HeldLog
	// prestarted is the local runtime, if it was started early.
	prestarted runtimes.Runtime

	// tree is the revision that the command reads. It is empty outside a git repository.
	tree         *source.Tree
	repositories *repository.Set
	remotes      git.ScratchSet
	commits      source.Commits
	// trust says what tree may ask of this machine. It is nil if it may ask anything.
	trust trust.Check

	// These are set by loadConfig.
	configFiles []hcl.File
	// originURL includes any credentials. It is set only if it is the default of repo_url.
	originURL  string
	config     *hcl.Config
	vendored   *vendored.Store
	charts     *helm.Packer
	sealingKey seal.Key
	deps       tasks.Deps
	// graph is the pipeline that was chosen from graphs.
	graph  *pipelines.Graph
	graphs map[string]*pipelines.Graph

	// results is the result cache. execute opens it, because its backend depends on the graph that runs.
	results reuse.Cache
	// These are set by `diff`: the published branch as a backend for results, and the changes for the reports.
	branchBackend reuse.Backend
	// preview is set by the commands that compare with a branch or a base, and publish nothing.
	preview *publish.Preview
	diff    *diff.Diff
}

// withSession opens a session, and calls use unless the configuration has mistakes.
func withSession(ctx context.Context, o Options, m mode, use func(*session) error) (err error) {
	o.credentials = cmp.Or(o.credentials, &credentialsByPath{})
	o.secrets = cmp.Or(o.secrets, o.Console.Secrets, secret.NewSet())
	o.sops = cmp.Or(o.sops, &sops.Program{Offline: o.Offline})
	s := &session{Options: o, mode: m, collector: report.NewCollector(), started: time.Now()}
	s.collector.Secrets = o.secrets
	defer func() {
		// Write the reports even now, so that those of an earlier run aren't mistaken for this one's.
		if err != nil && !IsReported(err) {
			s.collector.AddFailure(finding.From(err, "config-invalid"))
			if info, missing := os.Stat(o.Dir); missing == nil && info.IsDir() {
				err = errors.Join(err, s.writeReports(ctx, s.collector.Report()))
			}
		}
	}()
	if err := o.validate(); err != nil {
		return err
	}
	if s.cacheFolder, err = cache.Default(); err != nil {
		return err
	}
	s.cacheFolder.Refresh = o.NoCache
	defer s.prestartRuntime(ctx)()
	defer s.close()
	if err := s.openRepositories(ctx); err != nil {
		return err
	}
	if s.tree, err = s.readTree(ctx); err != nil {
		return err
	}
	s.trust = s.newTrust(ctx)
	s.repositories.Trust, s.remotes.Trust = s.trust, s.trust
	if err := s.loadConfig(ctx); err != nil {
		return err
	}
	return use(s)
}

func (s *session) close() {
	s.remotes.Close()
	if s.repositories != nil {
		s.repositories.Close()
	}
	s.location.close()
}

// openRepositories comes before the configuration is loaded, because the default of a variable may need to ask origin.
func (s *session) openRepositories(ctx context.Context) (err error) {
	if s.plugin != nil {
		s.workDir = s.plugin.ConfigRoot.Dir
	} else if s.location, err = openLocation(ctx, s.Dir); err != nil {
		return err
	}
	if s.Offline && s.checkout != nil {
		s.checkout.GoOffline()
	}
	s.remotes.Dir, s.remotes.Offline = s.workDir, s.Offline
	clones, err := repository.ParseClones(s.Clones, s.workDir)
	s.repositories = repository.New(repository.Options{
		Dir: s.workDir, Checkout: s.checkout, Clones: clones, Cache: s.cacheFolder, Offline: s.Offline, Publishing: s.publishing,
	})
	return err
}

func (s *session) readTree(ctx context.Context) (*source.Tree, error) {
	switch {
	case s.baseline != nil:
		return s.baseline.tree, nil
	case s.plugin != nil:
		return s.plugin.Copy.Tree, nil
	case s.replay != nil:
		return s.replay.readTree(ctx, s)
	case s.checkout == nil:
		return source.NewTree(nil, nil), nil
	case s.Revision != "":
		// A clone in CI has only remote-tracking branches.
		for _, name := range []string{s.Revision, git.Origin + "/" + s.Revision} {
			if commit, found := s.checkout.Commit(ctx, name); found {
				return s.checkout.Tree(ctx, commit)
			}
		}
		return nil, fmt.Errorf("--revision %s: this clone has no such commit; check the name, or fetch the commit", s.Revision)
	case !s.publishing && s.hasWorkingTree():
		return s.checkout.WorkingTree(ctx)
	}
	commit, found := s.checkout.Commit(ctx, "HEAD")
	if !found {
		return nil, errors.New("the repository has no commit yet; commit your files, or check them first with \"sluice check\"")
	}
	return s.checkout.Tree(ctx, commit)
}

// addFindings records findings about the run as a whole. It returns true if one is an error that no waiver covers.
func (s *session) addFindings(findings ...finding.Finding) (failed bool) {
	return s.collector.Add(application.ID{}, findings...)
}
