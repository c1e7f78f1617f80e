package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks"
	"github.com/sluice-run/sluice/tasks/argocd"
	"github.com/sluice-run/sluice/tasks/declared"
	"github.com/sluice-run/sluice/tasks/publish"
)

// session is one command's repository, compiled pipelines and record of what happens.
type session struct {
	*options
	cmd       *cobra.Command
	workspace *workspace
	plans     map[string]*pipelines.Graph
	ledger    *report.Ledger
	started   time.Time
	// These are set as they become known.
	configRead []hcl.File
	config     *hcl.Config
	pipeline   string
	// chartVendor is vendored, unless copies are being made.
	vendored    *vendored.Store
	chartVendor helm.Vendor
	// warmed is the local runtime, if it was started early and has not been used yet.
	warmed runtimes.Runtime
	// shelf, if set, is where earlier results are looked for. diff is what the run would change, if that was asked.
	shelf reuse.Backend
	diff  *diff.Diff
}

// withSession fills in w from the flags, loads the configuration, and calls use if that has no mistakes.
func (o *options) withSession(cmd *cobra.Command, w *workspace, use func(*session) error) (err error) {
	s := &session{options: o, cmd: cmd, workspace: w, ledger: report.NewLedger(), started: time.Now()}
	defer func() {
		// An earlier run's report must not be taken for this one's.
		if _, said := errors.AsType[exitStatus](err); err != nil && !said {
			s.ledger.AddFailure(finding.From(err, "config-invalid"))
			if info, missing := os.Stat(o.dir); missing == nil && info.IsDir() {
				err = errors.Join(err, s.writeReports(s.ledger.Report()))
			}
		}
	}()
	if err := o.validate(cmd); err != nil {
		return err
	}
	w.Revision, w.Filter, w.Version = o.revision, o.filter, version()
	if w.Cache, err = cache.Default(); err != nil {
		return err
	}
	w.Cache.Refresh = o.noCache
	if o.verbose {
		w.Tools.Log = currentStderr{cmd}
	}

	defer s.warmRuntime()()
	defer w.Close()
	if o.served != nil {
		if err := s.openServed(); err != nil {
			return err
		}
		return use(s)
	}
	if w.Dir, w.Checkout, err = o.openRepository(cmd.Context()); err != nil {
		return err
	}
	if err := s.openRepositories(); err != nil {
		return err
	}
	if w.Tree, err = s.readTree(cmd.Context()); err != nil {
		return err
	}
	if err := s.compile(cmd.Context()); err != nil {
		return err
	}
	return use(s)
}

// openRepository returns the folder that -C names, and its repository if it is in one.
func (o *options) openRepository(ctx context.Context) (string, *git.Repo, error) {
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return "", nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", nil, fmt.Errorf("-C %s: no such folder", o.dir)
	}
	repo, err := git.Open(ctx, dir)
	if errors.Is(err, git.ErrNoRepository) {
		return dir, nil, nil
	}
	return dir, repo, err
}

func (s *session) readTree(ctx context.Context) (*source.Tree, error) {
	repo := s.workspace.Checkout
	switch {
	case s.replay != nil:
		return s.replay.readTree(ctx, s.workspace)
	case repo == nil:
		return source.NewTree(nil, nil), nil
	case s.revision != "":
		// A CI clone has branches only as origin's.
		for _, name := range []string{s.revision, git.Origin + "/" + s.revision} {
			if commit, found := repo.Commit(ctx, name); found {
				return repo.Tree(ctx, commit)
			}
		}
		return nil, fmt.Errorf("--revision %s: this clone has no such commit; check the name, or fetch it", s.revision)
	case !s.workspace.Publishing && repo.Root != "":
		return repo.WorkingTree(ctx)
	}
	commit, found := repo.Commit(ctx, "HEAD")
	if !found {
		return nil, errors.New("the repository has no commit yet; commit the sources, or try them with \"sluice check\"")
	}
	return repo.Tree(ctx, commit)
}

func (s *session) compile(ctx context.Context) error {
	files, err := s.configFiles(ctx)
	if err != nil {
		return err
	}
	vars, err := s.variables()
	if err != nil {
		return err
	}
	stockVariables, stockPipelines := pipelines.Stock()
	input := hcl.Input{
		Files: files, Stock: []hcl.File{stockVariables, stockPipelines},
		Vars: vars, Getenv: os.LookupEnv, Discover: discoveries(ctx, s.workspace.Checkout), Tree: s.workspace.Tree,
	}
	if s.served != nil {
		s.served.amend(&input)
	}
	today := s.started
	if s.configRead = files; s.replay != nil {
		s.replay.amend(&input)
		today = s.replay.Started
	}
	// Nested for expressions can run for hours, and must not outlast Ctrl-C.
	config, err := worker.Detached(ctx, func() (*hcl.Config, error) { return hcl.Load(input), nil })
	if err != nil {
		return err
	}
	s.config, s.workspace.Sensitive = config, config.Given().Secrets()
	s.ledger.Secrets = redact.NewValues(slices.Collect(maps.Values(s.workspace.Sensitive))...)
	// The variable's own validation reports a version that is none.
	s.workspace.ArgoCD, _ = argoversion.Parse(config.Var("argocd_version"))
	s.workspace.Helm = helm.ChooseEngine(config.Var("helm_version"), s.workspace.ArgoCD)
	s.configureRepositories(config)
	s.workspace.Waivers = runner.DecodeWaivers(config.Blocks("waiver"), today)
	s.ledger.Waivers = s.workspace.Waivers
	s.workspace.Removals = publish.DecodeRemovals(config.Blocks("removal"))
	s.workspace.Roots = argocd.DecodeRoots(config.Blocks("root"))
	s.workspace.Plugins = tool.DecodePlugins(config.Blocks("plugin"))
	if s.served != nil {
		s.workspace.Served = s.served.copy.Source(s.workspace.Repositories, config.Var("source_branch"))
	}
	s.workspace.wire(declared.DecodeBlocks(config, s.workspace.Tree, s.workspace.OnlyFiles))
	s.plans = pipelines.Compile(config, tasks.Kinds(s.workspace.deps))
	mistakes := config.Findings()
	if err := s.loadCredentials(config.Var("credentials")); err != nil {
		mistakes = append(mistakes, finding.From(err, "config-invalid"))
	}
	if err := s.openVendor(); err != nil {
		mistakes = append(mistakes, finding.From(err, "config-invalid"))
	}
	if s.ledger.Add(application.ID{}, finding.Finalize(mistakes)...) {
		result := s.ledger.Report()
		s.terminal().Findings(result)
		if err := s.writeReports(result); err != nil {
			return err
		}
		return exitNoStartup
	}
	return nil
}

// plan returns the pipeline that args names, or else the first of defaults that exists, or else the only one.
func (s *session) plan(args []string, defaults ...string) (*pipelines.Graph, error) {
	names := slices.Sorted(maps.Keys(s.plans))
	wanted := args
	if len(args) == 0 {
		wanted = defaults
		if len(names) == 1 {
			wanted = names
		}
	}
	for _, name := range wanted {
		if plan := s.plans[name]; plan != nil {
			s.pipeline = name
			return plan, nil
		}
	}
	return nil, fmt.Errorf("there is no pipeline named %q.%s The pipelines are: %s", wanted[0], suggest.Hint(wanted[0], names), strings.Join(names, ", "))
}

// execute runs a plan to its end.
func (s *session) execute(plan *pipelines.Graph) (*report.Report, error) {
	runtime, err := s.openRuntime(s.cmd.Context())
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	defer s.openMemory(plan, runtime)()
	board, stopShowing := s.showProgress()
	plan.Run(s.cmd.Context(), pipelines.Options{Watcher: board, Jobs: s.jobs, Runtime: runtime, Ledger: s.ledger})
	stopShowing()

	result := s.ledger.Report()
	if s.filter.MustMatch() && len(result.Applications) == 0 && !result.Failed() {
		s.ledger.AddFailure(s.filter.Unmatched())
	} else if !result.Failed() {
		var ids []application.ID
		for _, a := range result.Applications {
			ids = append(ids, application.ID{Cluster: a.Cluster, Name: a.Name})
		}
		s.ledger.Add(application.ID{}, s.filter.Idle(ids)...)
	}
	if s.workspace.Checking {
		s.ledger.Add(application.ID{}, s.workspace.Waivers.Expired()...)
		if s.filter.IsZero() && result.Complete() {
			s.ledger.Add(application.ID{}, s.workspace.Waivers.Unused(result.Held())...)
		}
	}
	return s.ledger.Report(), nil
}

// runAndReport runs a plan, and tells people and programs how it went.
func (s *session) runAndReport(plan *pipelines.Graph) error {
	result, err := s.execute(plan)
	if err != nil {
		return err
	}
	return s.conclude(result)
}

func statusOf(result *report.Report) error {
	if result.Failed() {
		return exitFailed
	}
	return nil
}
