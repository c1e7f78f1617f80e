package cascade

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

const (
	lifecycleElement = "lifecycle"
	// Helm rejects a longer name. That is left for rendering to report, so that it holds only that Application.
	maxReleaseName = 53
	// An element that is turned off renders nothing, and only allowEmpty lets Argo CD prune what it had.
	elementSyncPolicy   = `{"automated":{"allowEmpty":true,"prune":true,"selfHeal":true},"syncOptions":["RespectIgnoreDifferences=true"]}`
	lifecycleSyncPolicy = `{"automated":{"prune":true,"selfHeal":true}}`
)

// evaluation evaluates the deferred settings for one Application.
type evaluation struct {
	*settings
	*fleet.Evaluation
}

// applications returns one Application for each element, and a lifecycle Application if the cluster has a hub.
func (s *settings) applications(c *fleet.Cluster, elements []element) (apps []*application.Application, err error) {
	add := func(elem element, isLifecycle bool) {
		e := evaluation{s, c.Evaluate(elem.name, isLifecycle)}
		app := &application.Application{Name: appset.Normalize(elem.name) + "-" + c.Name, Cluster: c.Info, Element: elem.name, Lifecycle: isLifecycle, File: c.Path}
		if app.Sources = []application.Source{{Path: elem.dir}}; elem.isChart {
			app.Sources[0].Helm = e.helm(c, app, elem.dir)
		}
		app.Destination, app.ArgoCD = e.destinationOf(c, app), e.argoCD(app)
		apps, err = append(apps, app), cmp.Or(err, e.Err)
	}
	for _, elem := range elements {
		add(elem, false)
	}
	if c.Hub != "" {
		add(element{lifecycleElement, s.lifecycle, true}, true)
	}
	return apps, err
}

func (e evaluation) helm(c *fleet.Cluster, app *application.Application, chart string) *application.Helm {
	helm := &application.Helm{
		ReleaseName: app.Name,
		// Helm reads values.yaml anyway. Passing it as a layer too makes a null in it delete its key.
		Layers:   slices.Insert(e.Layers(), 0, application.Layer{Path: path.Join(chart, "values.yaml"), Optional: true}),
		SkipCRDs: e.skipCRDs.Eval(e.Bindings, false), SkipSchemaValidation: e.skipSchemaValidation.Eval(e.Bindings, false),
	}
	if app.Lifecycle {
		helm.ValuesObject = e.Object("lifecycle_values", e.lifecycleValues, c.LifecycleValues())
	} else {
		helm.ValuesObject = e.InjectedValues()
	}
	return helm
}

func (e evaluation) destinationOf(c *fleet.Cluster, app *application.Application) application.Destination {
	target := c.Name
	if app.Lifecycle {
		// The cluster doesn't exist until these objects have built it.
		target = c.Hub
	}
	destination := application.Destination{Name: e.destination.Eval(e.Bindings, target), Namespace: e.namespace.Eval(e.Bindings, strings.ReplaceAll(appset.Normalize(app.Element), ".", "-"))}
	if destination.Namespace != "" && len(validation.IsDNS1123Label(destination.Namespace)) > 0 && len(app.Name) <= maxReleaseName {
		e.Invalid("namespace", "%q is not the name of a namespace.", destination.Namespace)
	}
	if destination.Name == "" {
		e.Invalid("destination", "it can't be empty.")
	}
	if strings.Contains(destination.Name, "://") {
		destination.Name, destination.Server = "", destination.Name
	}
	return destination
}

func (e evaluation) argoCD(app *application.Application) application.ArgoCD {
	policy := elementSyncPolicy
	if app.Lifecycle {
		policy = lifecycleSyncPolicy
	}
	argo := application.ArgoCD{
		Project:           e.project.Eval(e.Bindings, "default"),
		Labels:            e.labels.Eval(e.Bindings, nil),
		Annotations:       e.annotations.Eval(e.Bindings, nil),
		Finalizers:        e.finalizers.Eval(e.Bindings, []string{application.ResourcesFinalizer}),
		SyncPolicy:        e.Object("sync_policy", e.syncPolicy, json.RawMessage(policy)),
		IgnoreDifferences: e.ignoreDifferences.Eval(e.Bindings, nil),
	}
	if argo.IgnoreDifferences != nil && argo.IgnoreDifferences[0] != '[' {
		e.Invalid("ignore_differences", "it must be a list.")
	}
	return argo
}

// element is a folder of the stack.
type element struct {
	name, dir string
	// isChart is false for a kustomization, or a folder of manifests or Jsonnet.
	isChart bool
}

// elements lists the stack, once for each tree. An unreadable element is listed too, so that it is held and not removed.
func (c *cascade) elements(tree *source.Tree) ([]element, error) {
	return c.stacks.Get(tree, func() (elements []element, err error) {
		reader := tree.Reader()
		entries, err := reader.ReadDir(c.stack)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range entries {
			dir := path.Join(c.stack, name)
			if entry, err := reader.Stat(dir); !strings.HasPrefix(name, ".") && (err != nil || entry.Kind == source.Dir) {
				files, _ := reader.ReadDir(dir)
				elements = append(elements, element{name, dir, isChart(files)})
			}
		}
		if len(elements) == 0 {
			missing := finding.Errorf(fleet.RuleMissing, "there are no charts in %s/", c.stack).At(c.stack, 0).
				Fix("Add a folder for each element, pin another revision, or set stack_dir in the cascade task.")
			missing.Revision = tree.Pin
			return nil, missing
		}
		return elements, nil
	})
}

// isChart returns true when in doubt. A chart that lost its Chart.yaml must fail, because as a folder of manifests it would
// render nothing and Argo CD would prune its objects.
func isChart(files []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return slices.Contains(names, strings.ToLower(file)) })
	}
	switch {
	case slices.Contains(files, "Chart.yaml"):
		return true
	case has("kustomization.yaml", "kustomization.yml", "kustomization"):
		return has("templates", "chart.lock")
	case has("chart.yaml", "chart.yml", "chart.lock", "templates", "charts", "values.yaml", "values.schema.json", ".helmignore"):
		return true
	}
	return !slices.ContainsFunc(files, func(file string) bool {
		return !strings.HasPrefix(file, ".") && slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(file))
	})
}
