package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks"
)

const (
	configFile = "sluice.hcl"
	configDir  = "sluice.d"
)

// loadConfig evaluates the configuration, compiles its pipelines and chooses one. It reports all mistakes together.
func (s *session) loadConfig(ctx context.Context) error {
	input, err := s.configInput(ctx)
	if err != nil {
		return err
	}
	// Nested for expressions can run for hours, so Ctrl-C must not wait for them.
	config, err := worker.RunCancelable(ctx, func() (*hcl.Config, error) { return hcl.Load(input), nil })
	if err != nil {
		return err
	}
	if s.sealingKey, err = seal.ParseKey(os.Getenv(seal.KeyVariable)); err != nil {
		return err
	}
	s.secrets.Declare(os.Getenv(seal.KeyVariable))
	// Nothing else of this configuration is reported or recorded, because it could quote the variable.
	if refused := s.refusedVariables(config.Overrides()); len(refused) > 0 {
		return s.stopFor(ctx, refused)
	}
	s.config = config
	s.collector.Waivers = decodeWaivers(config.Blocks("waiver"), s.today())
	s.secrets.Declare(slices.Collect(maps.Values(config.Overrides().Secrets()))...)
	failures := s.configureSources()
	s.deps = s.taskDeps()
	s.graphs = pipelines.Compile(config, tasks.Kinds(s.deps))
	if s.baseline != nil {
		// The pipeline that the user names may be new.
		if s.graph, err = choosePipeline(s.graphs, s.Pipeline, s.defaultPipelines); err != nil {
			s.graph, _ = choosePipeline(s.graphs, nil, s.defaultPipelines)
		}
		// A --var for a variable that is new does no harm.
		s.baseline.canRun = s.graph != nil && !slices.ContainsFunc(config.Findings(), func(f finding.Finding) bool { return f.File != "" })
		return nil
	}
	if err := s.stopFor(ctx, append(config.Findings(), failures...)); err != nil || s.noPipeline {
		return err
	}
	if s.graph, err = choosePipeline(s.graphs, s.Pipeline, s.defaultPipelines); err != nil {
		return err
	}
	return s.stopFor(ctx, s.refusedContainers())
}

// stopFor records findings about the configuration. If one is an error, it reports them all and returns an error.
func (s *session) stopFor(ctx context.Context, findings []finding.Finding) error {
	if !s.addFindings(finding.Finalize(findings)...) {
		return nil
	}
	result := s.collector.Report()
	s.Console.Findings(result)
	return cmp.Or(s.writeReports(ctx, result), ErrNotStarted)
}

// today is when the run started, or the run that it repeats. Waivers and certificates must be valid then.
func (s *session) today() time.Time {
	if s.replay != nil {
		return s.replay.Started
	}
	return s.started
}

// choosePipeline returns the named pipeline. Without a name it returns the only pipeline, or else the first default that exists.
func choosePipeline(graphs map[string]*pipelines.Graph, name *string, defaults []string) (*pipelines.Graph, error) {
	available, wanted := slices.Sorted(maps.Keys(graphs)), defaults
	switch {
	case name != nil:
		wanted = []string{*name}
	case len(available) == 1:
		wanted = available
	case defaults == nil:
		wanted = []string{"hydrate", "check"}
	}
	for _, name := range wanted {
		if graph := graphs[name]; graph != nil {
			return graph, nil
		}
	}
	return nil, fmt.Errorf("there is no pipeline named %q.%s The pipelines are: %s", wanted[0], suggest.Hint(wanted[0], available), strings.Join(available, ", "))
}

// configureSources sets up how other repositories and charts are read: local clones, credentials and vendored copies.
func (s *session) configureSources() (failures []finding.Finding) {
	config, repositories := s.config, s.repositories
	repositories.OwnURL = config.Var("repo_url")
	// A submodule with a relative URL needs origin's credentials, which the variable leaves out.
	if s.originURL != "" && redact.URLs(s.originURL) == repositories.OwnURL {
		repositories.OwnURL = s.originURL
	}
	// The clones from --repository come first, so they take precedence.
	repositories.Clones = append(repositories.Clones, repository.DecodeClones(config.Blocks("repository"), s.root())...)
	var err error
	if name := config.Var("credentials"); name != "" {
		name = resolve(s.root(), name)
		if err := s.trust.Allow(trust.Access{Kind: trust.File, Name: name}); err != nil {
			// The sources that need no login can still be rendered.
			refusal := finding.From(err, trust.RuleAccess)
			refusal.Severity = finding.Warning
			s.addFindings(refusal)
		} else if repositories.Credentials, err = s.credentials.Get(name, func() (*credentials.Set, error) { return credentials.Load(name) }); err != nil {
			failures = append(failures, finding.From(err, "config-invalid"))
		}
	}
	repositories.Credentials.AddTo(s.secrets)
	s.charts = helm.NewPacker(s.cacheFolder, &s.results)
	s.charts.Engine = helm.ChooseEngine(config.Var("helm_version"), s.argoCDVersion())
	s.charts.Credentials, s.charts.Offline, s.charts.Trust = repositories.Credentials, s.Offline, s.trust
	if s.vendored, err = vendored.Open(s.tree); err != nil {
		return append(failures, finding.From(err, "config-invalid"))
	}
	repositories.Vendor, s.charts.Vendor, s.charts.Lock = s.vendored, s.vendored, s.vendored.Digest()
	if s.replay != nil {
		s.charts.Vendor = s.replay.PinCharts(s.vendored)
	}
	return failures
}

func (s *session) argoCDVersion() argoversion.Version {
	version, _ := argoversion.Parse(s.config.Var("argocd_version")) // The variable's own validation reports an invalid version.
	return version
}

func (s *session) configInput(ctx context.Context) (input hcl.Input, err error) {
	stockVariables, stockPipelines := pipelines.Stock()
	input = hcl.Input{Stock: []hcl.File{stockVariables, stockPipelines}, Getenv: os.LookupEnv, Tree: s.tree}
	if input.Files, err = s.readConfig(ctx); err != nil {
		return input, err
	}
	if input.Vars, err = parseVars(s.Vars); err != nil {
		return input, err
	}
	input.Discover = map[string]func() string{
		"repo_url": func() string {
			if s.checkout != nil {
				s.originURL = s.checkout.OriginURL(ctx)
			}
			// CI systems put a token in origin's URL, and an expression could print it in a form that no mask knows.
			return redact.URLs(s.originURL)
		},
		"source_branch": func() string {
			switch {
			case s.baseline != nil:
				return s.baseline.branch
			case s.checkout != nil:
				return s.checkout.DefaultBranch(ctx)
			}
			return ""
		},
	}
	if s.configFiles = input.Files; s.plugin != nil {
		s.plugin.AddToConfig(&input)
	} else if s.replay != nil {
		s.replay.restoreVariables(&input)
	} else if s.pendingWaivers != nil {
		input.Files = append(slices.Clip(input.Files), *s.pendingWaivers)
	}
	return input, nil
}

func parseVars(pairs []string) (map[string]string, error) {
	vars := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--var takes NAME=VALUE")
		}
		vars[name] = value
	}
	return vars, nil
}

// readConfig reads the files that -f names, or else the configuration of the revision that is being run.
func (s *session) readConfig(ctx context.Context) ([]hcl.File, error) {
	switch {
	case s.baseline != nil:
		return s.baseline.files, nil
	case len(s.Files) > 0 && s.readFlagFiles != nil:
		return s.readFlagFiles(s.tree), nil
	case len(s.Files) > 0:
		return readFiles(s.workDir, s.Files)
	case s.replay != nil && len(s.replay.Config) > 0:
		return s.replay.readConfig(s.tree)
	case s.replay != nil || s.plugin != nil:
		return configInTree(s.tree.Reader())
	case s.checkout == nil:
		return readFiles(s.workDir, configOnDisk(s.workDir))
	}
	files, err := configInTree(s.tree.Reader())
	if err != nil || s.Revision != "" || !s.hasWorkingTree() {
		return files, err
	}
	if onDisk := configOnDisk(s.root()); len(files) == 0 && len(onDisk) > 0 {
		if s.publish.Push {
			return nil, fmt.Errorf("%s is not committed, and --push publishes only what a commit defines; commit it, or name it with -f", onDisk[0])
		}
		// Use the uncommitted files, since running with the stock settings would be more surprising.
		s.addFindings(finding.Warningf(ruleUncommitted, "the configuration is not committed, so other clones will run without it").At(onDisk[0], 0).Fix("Commit it."))
		return readFiles(s.root(), onDisk)
	}
	if s.warnOfIgnoredConfig(ctx, files); s.publishing {
		changed, err := s.checkout.Changes(ctx, configFile, configDir)
		if err != nil {
			return nil, err
		}
		if len(changed) > 0 {
			s.addFindings(finding.Warningf(ruleUncommitted, "run reads HEAD, so it leaves out the changes to %s", words.ShortList(changed, 3)).
				Fix(`Commit them, or try them with "sluice check".`))
		}
	}
	return files, nil
}

func configInTree(reader *source.Reader) (files []hcl.File, err error) {
	names := []string{configFile}
	entries, err := reader.ReadDir(configDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if path.Ext(entry) == ".hcl" {
			names = append(names, path.Join(configDir, entry))
		}
	}
	for _, name := range names {
		content, err := reader.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) && name == configFile {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, hcl.File{Name: name, Text: content.Data})
	}
	return files, nil
}

// configOnDisk returns the names of the configuration files in a folder.
func configOnDisk(root string) []string {
	// Glob fails only on a malformed pattern.
	main, _ := fs.Glob(os.DirFS(root), configFile)
	more, _ := fs.Glob(os.DirFS(root), configDir+"/*.hcl")
	return append(main, more...)
}

func readFiles(dir string, names []string) (files []hcl.File, err error) {
	for _, name := range names {
		text, err := os.ReadFile(resolve(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, hcl.File{Name: name, Text: text})
	}
	return files, nil
}

// Format rewrites the files in o.Files, or else the repository's configuration, and prints the name of each that changed.
// If checkOnly is set, it writes nothing and returns ErrFailed if a file would change.
func Format(ctx context.Context, o Options, checkOnly bool) (err error) {
	dir, names := o.Dir, o.Files
	if len(names) == 0 {
		if dir, err = findRoot(ctx, o.Dir); err != nil {
			return err
		}
		names = configOnDisk(dir)
	}
	files, err := readFiles(dir, names)
	if err != nil {
		return err
	}
	collector := report.NewCollector()
	collector.Secrets = o.Console.Secrets
	for _, file := range files {
		formatted, mistakes := hcl.Format(file)
		if collector.Add(application.ID{}, mistakes...) || bytes.Equal(formatted, file.Text) {
			continue
		}
		fmt.Fprintln(o.Console.Stdout, file.Name)
		if checkOnly {
			err = ErrFailed
		} else if err := writeFile(resolve(dir, file.Name), formatted); err != nil {
			return err
		}
	}
	if result := collector.Report(); result.Failed() {
		console.Terminal(o.Console.Stderr).Findings(result)
		return ErrNotStarted
	}
	return err
}
