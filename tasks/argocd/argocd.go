// Package argocd is the task that says which Applications an Argo CD repository has:
// those in its files, those that its ApplicationSets generate, and those that any of them renders.
package argocd

import (
	"cmp"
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
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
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
}

// Kind is the row for the table of kinds.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "argocd", Output: task.Applications, Ops: []worker.Handler{appset.Op()}, Decode: func(s task.Settings) task.Task {
		return &argocd{deps: deps, settings: decode(s)}
	}}
}

type argocd struct {
	deps Deps
	settings
}

// discovery is one run of the task. It outlasts Run: most Applications are found as the render task calls back.
type discovery struct {
	*argocd
	run      task.Run
	source   *source.Source
	files    *argoapp.Files
	pulled   *pulled.Files
	supplied appset.Supplied
	// home is Argo CD's namespace.
	home string

	inventories memo.Map[string, inventory.Inventory]
	clusters    memo.Map[place, *application.Cluster]

	mu sync.Mutex
	// waiting are the manifests in files that may yet turn out to be some parent's.
	waiting []*candidate
	// rendering counts the Applications whose children aren't known yet, and admitted all so far.
	rendering, admitted int
	// taken are the files that some Application takes in, and given all that parents have rendered.
	taken map[string]bool
	given map[name]bool
	// orphans are the Applications from files that no parent has rendered so far.
	orphans map[name]*member
	// instanceOf has the Argo CD that each cluster's topmost Applications are in.
	instanceOf map[string]string
}

// name is what an Argo CD knows an Application or a set by.
type name struct {
	instance, name string
	isSet          bool
}

func (a *argocd) Run(ctx context.Context, run task.Run) error {
	src := run.Sources()[0]
	d := &discovery{
		argocd: a, run: run, source: src, pulled: pulled.In(src.Tree),
		taken: map[string]bool{}, given: map[name]bool{}, orphans: map[name]*member{}, instanceOf: map[string]string{},
	}
	if err := d.search(); err != nil {
		return err
	}
	d.gather(ctx)
	roots := a.deps.Roots
	if len(roots) == 0 {
		roots = d.implied()
	}
	run.Summarize("%s", d.summary(len(roots)))

	d.mu.Lock()
	var items []task.Request
	for _, root := range roots {
		m := d.member(root.JSON, scope{instance: cmp.Or(root.Instance, a.instance)}, root.File, root.Line)
		items = append(items, d.admit(&batch{members: []*member{m}}, nil)...)
	}
	items = append(items, d.release()...)
	d.mu.Unlock()
	for _, item := range items {
		if err := run.EmitRequest(ctx, item); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (d *discovery) search() (err error) {
	d.files, err = argoapp.Search(d.source.Tree, d.paths, d.exclude)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return finding.Errorf(ruleNothing, "%s is not in the repository", missing.Path).Fix("Correct argocd_paths, or the argocd task's paths.")
	}
	if err != nil {
		return err
	}
	d.home = cmp.Or(d.namespace, d.files.Namespace())
	if d.run.Report(application.ID{}, finding.Finalize(d.files.Unreadable)...) {
		d.run.List(ownership.Owner{}, ownership.Listing{Failed: true, Suspect: true})
	} else if len(d.files.Manifests)+len(d.deps.Roots) == 0 {
		d.run.ExplainEmpty(d.nothing())
	}
	if _, err := d.inventoryOf(d.instance); err != nil && len(d.files.Manifests) > 0 {
		return err
	}
	if d.generatorParameters == "" {
		return nil
	}
	text, err := d.readAnywhere(d.generatorParameters)
	if err != nil {
		return d.invalid("generator_parameters", "%v.", err)
	}
	d.supplied, err = appset.ParseSupplied(d.generatorParameters, text)
	return err
}

// readAnywhere reads a file of the repository, or else of the disk: what a job asks of a live service is seldom committed.
func (d *discovery) readAnywhere(name string) ([]byte, error) {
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

func (d *discovery) invalid(setting, format string, args ...any) finding.Finding {
	return finding.Errorf("config-invalid", `Invalid "`+setting+`": `+format, args...).At(d.position(setting))
}

func (d *discovery) nothing() finding.Finding {
	where := "the repository"
	if len(d.paths) > 0 {
		where = words.Some(d.paths, 3)
	}
	f := finding.Errorf(ruleNothing, "there is no Argo CD Application or ApplicationSet in %s", where)
	unrendered := d.files.Tops()
	if len(unrendered) == 0 {
		unrendered = d.files.Mentions
	}
	if len(unrendered) > 0 {
		return f.Fix("No Application renders %s, which may give some. Declare your topmost one in a root block.", words.Some(unrendered, 3))
	}
	return f.Fix(`Add one, or a root or application block to sluice.hcl. A fleet needs both fleet/ and stack/; "sluice demo" makes an example.`)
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
