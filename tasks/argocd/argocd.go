// Package argocd is the task that lists the Applications of an Argo CD repository: those in its files, those that its
// ApplicationSets generate, and those that other Applications render.
//
// An Application's children are known only after it is rendered, so this task works together with the render task.
// Run emits a Request for each root block, or if there are none, for the topmost manifests in files. A Request for a
// possible parent carries a task.Expander. The render task passes the rendered objects to the Expander, which returns
// a Request for each child, and those are rendered in turn. Most Applications are therefore found after Run has returned.
//
// A manifest in a file may also be part of some parent's source, and must then be used once, as that parent renders it.
// So such manifests wait until no possible parent is left to render. Those that a parent includes are then dropped,
// and the topmost of the rest are queued. This repeats until none is waiting. Once a parent has been found, only roots
// and named files are queued, and the rest are left out: see strays.go.
package argocd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleNothing = "argocd-nothing"

// Deps is what an argocd task needs from the command that runs it.
type Deps struct {
	// Dir is the folder that the command runs in.
	Dir    string
	Filter application.Filter
	// ArgoCD is the release whose behaviour is matched.
	ArgoCD argoversion.Version
	// Roots are the configuration's root blocks. Without any, a root is guessed if MayGuessRoot is set.
	Roots        []argoapp.Root
	MayGuessRoot bool
	// Repositories are read by the git generators of ApplicationSets.
	Repositories *repository.Set
	// Published lists the Applications on the rendered branch, if the command reads it. They keep their clusters' folders.
	Published func() []application.ID
	// IsStaged reports whether what is published waits on a staging branch.
	IsStaged func() bool
}

// Kind returns the argocd task kind.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "argocd", Output: task.Applications, Ops: []worker.Handler{appset.Op()}, Decode: func(s task.Settings) task.Task {
		return &argocd{deps: deps, settings: decode(s)}
	}}
}

type argocd struct {
	deps Deps
	settings
}

// discovery is one run of the task. The expanders keep using it after Run has returned.
type discovery struct {
	*argocd
	run         task.Run
	source      *source.Source
	files       *argoapp.Files
	clusterInfo *pulled.Files
	schemas     *argoapp.Schemas
	// parameters were read from parametersText.
	parameters     appset.Supplied
	parametersText []byte
	// inFiles is the scope of the manifests in files.
	inFiles scope
	folders folders

	inventories memo.Map[string, knownClusters]
	clusters    memo.Map[clusterKey, *application.Cluster]

	mu sync.Mutex
	// waiting are the manifests in files that a parent may still turn out to render.
	waiting []*candidate
	// openExpanders counts the queued Applications whose children aren't known yet, and queued counts all Requests.
	openExpanders, queued int
	// includedFiles are in the sources of some Application, and inParents are the Applications and sets that parents rendered.
	includedFiles map[string]bool
	inParents     map[objectKey]bool
	// parentless are the queued Applications from files that no parent has rendered so far.
	parentless map[objectKey]*foundApp
	// instanceOf maps a cluster to the Argo CD instance that manages its topmost Applications.
	instanceOf map[string]string
	// topLevel are the manifests that have stopped waiting, because no parent had rendered them.
	topLevel []*candidate
	// unreadableAside has the errors of files that look like examples. How much they matter depends on the parents.
	unreadableAside []finding.Finding
	// inLeftOut has the files in the sources of the manifests that are left out.
	inLeftOut map[string]bool
	// knownParents are the queued Applications that have proved to be parents. parentFailed is true if a likely one has failed.
	knownParents []*foundApp
	parentFailed bool
}

// objectKey identifies an Application or ApplicationSet within an Argo CD instance.
type objectKey struct {
	instance, name string
	isSet          bool
}

func (a *argocd) Run(ctx context.Context, run task.Run) error {
	src := run.Sources()[0]
	d := &discovery{
		argocd: a, run: run, source: src, clusterInfo: pulled.In(src.Tree),
		includedFiles: map[string]bool{}, inParents: map[objectKey]bool{}, parentless: map[objectKey]*foundApp{}, instanceOf: map[string]string{},
		inLeftOut: map[string]bool{},
	}
	if err := d.searchRepo(); err != nil {
		return err
	}
	d.readFiles(ctx)
	roots := a.deps.Roots
	if len(roots) == 0 {
		roots = d.guessRoot()
	}
	run.Summarize("%s", d.summary(len(roots)))

	d.mu.Lock()
	var requests []task.Request
	for _, root := range roots {
		found := d.decodeRoot(root)
		requests = append(requests, d.enqueue(&definition{apps: []*foundApp{found}, described: &task.Definition{Root: &root}}, nil)...)
	}
	requests = append(requests, d.enqueueTopmost()...)
	d.mu.Unlock()
	for _, request := range requests {
		if err := run.EmitRequest(ctx, request); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (d *discovery) searchRepo() (err error) {
	d.files, err = argoapp.Search(d.source.Tree, d.paths, d.exclude)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return finding.Errorf(ruleNothing, "%s is not in the repository", missing.Path).Fix("Correct argocd_paths, or the argocd task's paths.")
	}
	if err != nil {
		return err
	}
	d.schemas = argoapp.NewSchemas(d.files, d.clusterInfo, d.deps.ArgoCD)
	// With root blocks, the task's own instance may be none that the setting knows.
	if d.inFiles, err = d.scopeOf(d.instance, d.files.Namespace()); err != nil && len(d.deps.Roots) == 0 {
		return err
	}
	d.folders = newFolders(d.deps.Published, d.files.Manifests)
	d.run.List(ownership.Owner{}, ownership.Listing{Opaque: d.files.Opaque, CheckIntact: d.files.CheckIntact, ProjectFiles: d.schemas.ProjectFiles()})
	for _, f := range d.files.Unreadable {
		if argoapp.IsSetAside(f.File, d.paths) {
			d.unreadableAside = append(d.unreadableAside, f)
		} else {
			d.reportUnreadable(f)
		}
	}
	if len(d.files.Unreadable)+len(d.files.Manifests)+len(d.deps.Roots) == 0 {
		d.run.ExplainEmpty(d.noApplicationsError())
	}
	if _, err := d.inventoryOf(d.instance); err != nil && len(d.files.Manifests) > 0 {
		return err
	}
	if d.generatorParameters == "" {
		return nil
	}
	if err := d.source.AllowFile(d.deps.Dir, d.generatorParameters); err != nil {
		return err
	}
	text, err := d.readFromRepoOrDisk(d.generatorParameters)
	if err != nil {
		return d.invalidSetting("generator_parameters", "%v.", err)
	}
	d.source.RecordFile("the generator parameters", d.deps.Dir, d.generatorParameters, input.Digest(text), func() (string, error) {
		now, err := d.readFromRepoOrDisk(d.generatorParameters)
		return input.Digest(now), err
	})
	d.parametersText = text
	d.parameters, err = appset.ParseSupplied(d.generatorParameters, text)
	return err
}

func (d *discovery) reportUnreadable(f finding.Finding) {
	if d.run.Report(application.ID{}, finding.Finalize([]finding.Finding{f})...) {
		d.run.List(ownership.Owner{}, ownership.Listing{Failed: true, MayHideApplications: true})
	}
}

// readFromRepoOrDisk falls back to the disk, because parameters that a CI job gets from a live service are seldom committed.
func (d *discovery) readFromRepoOrDisk(name string) ([]byte, error) {
	if inTree := path.Clean(filepath.ToSlash(name)); fs.ValidPath(inTree) {
		if content, err := d.source.Tree.Reader().ReadFile(inTree); !errors.Is(err, fs.ErrNotExist) {
			return content.Data, err
		}
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(d.deps.Dir, name)
	}
	return os.ReadFile(name)
}

func (d *discovery) invalidSetting(setting, format string, args ...any) finding.Finding {
	return finding.Errorf("config-invalid", `Invalid "`+setting+`": `+format, args...).At(d.position(setting))
}

func (d *discovery) noApplicationsError() finding.Finding {
	where := "the repository"
	if len(d.paths) > 0 {
		where = words.ShortList(d.paths, 3)
	}
	f := finding.Errorf(ruleNothing, "there is no Argo CD Application or ApplicationSet in %s", where)
	unrendered := d.files.TopLevelSources()
	if len(unrendered) == 0 {
		unrendered = d.files.Candidates
	}
	if len(unrendered) > 0 {
		return f.Fix("No Application renders %s, which may contain Applications. Declare your topmost Application in a root block.", words.ShortList(unrendered, 3))
	}
	return f.Fix(`Add an Application manifest, or add a root or application block to sluice.hcl. A fleet needs both fleet/ and stack/; "sluice demo" makes an example.`)
}

func (d *discovery) summary(roots int) string {
	sets := 0
	for _, m := range d.files.Manifests {
		if argoapp.IsSet(m.Document) {
			sets++
		}
	}
	var parts []string
	if roots > 0 {
		parts = append(parts, words.Count(roots, "root"))
	}
	if all := len(d.files.Manifests); all > 0 || parts == nil {
		parts = append(parts, words.Count(all-sets, "Application")+" and "+words.Count(sets, "ApplicationSet")+" in files")
	}
	return strings.Join(parts, "; ")
}
