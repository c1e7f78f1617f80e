package branch

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Namespaces decides which namespace each hub's Argo CD runs in. The hub "" stands for the clusters that have none.
type Namespaces struct {
	// Configured returns what the settings say of a hub, or "". It may be nil.
	Configured func(hub string) string
	// Published has the hubs that are on the branch.
	Published map[string]string
}

func (n Namespaces) configured(hub string) string {
	if n.Configured == nil {
		return ""
	}
	return n.Configured(hub)
}

// of takes the namespace that the hub's own Applications suggest, or "". That decides only for a new hub, because Argo CD
// deletes the Applications of one that moves.
func (n Namespaces) of(hub, suggested string) string {
	return cmp.Or(n.configured(hub), n.Published[hub], suggested, n.Published[""])
}

// NamespaceOf returns the namespace of the Argo CD that manages a cluster.
func (l Layout) NamespaceOf(c *application.Cluster) string {
	return cmp.Or(l.Namespaces.of(c.Instance, c.ArgoNamespace), l.Namespace)
}

// NamespaceOf returns the namespace of a hub's own Applications.
func (s State) NamespaceOf(hub string) string {
	return cmp.Or(s.HubNamespaces[hub], s.Bootstrap.Namespace)
}

// Namespaces returns the value for Namespaces.Published.
func (s *Snapshot) Namespaces() map[string]string {
	published := map[string]string{"": s.State.Bootstrap.Namespace}
	for at := range s.Written {
		if hub := locate(at.Path).hub; hub != "" {
			published[hub] = s.State.NamespaceOf(hub)
		}
	}
	return published
}

// noteNamespace records what a rendered Application says about its hub's namespace.
func (f *Fleet) noteNamespace(app *application.Application, namespace string) {
	hub := app.Cluster.Instance
	if app.Parent == "" {
		f.hubNamespaces[hub] = f.Layout.NamespaceOf(app.Cluster)
	}
	// An Application may be outside Argo CD's namespace on purpose, but only a setting shows that.
	isOutsideOnPurpose := app.ArgoCD.Namespace != "" && f.Layout.Namespaces.configured(hub) != ""
	if namespace != f.Layout.NamespaceOf(app.Cluster) && !isOutsideOnPurpose {
		f.otherNamespaces[hub] = max(f.otherNamespaces[hub], namespace)
	}
}

// recordNamespaces sets the namespaces in a state that has the run's other bootstrap settings.
func (o *ordering) recordNamespaces(state *State) {
	known, rendered := o.rendered.Layout.Namespaces, o.rendered.hubNamespaces
	hubs := sortedUnion(maps.Keys(rendered), maps.Keys(known.Published))
	suggested := ""
	for _, hub := range hubs {
		suggested = cmp.Or(suggested, rendered[hub])
	}
	state.Bootstrap.Namespace, state.HubNamespaces = cmp.Or(known.of("", suggested), state.Bootstrap.Namespace), map[string]string{}
	for _, hub := range hubs {
		if namespace := cmp.Or(rendered[hub], known.of(hub, "")); hub != "" && namespace != "" && namespace != state.Bootstrap.Namespace {
			state.HubNamespaces[hub] = namespace
		}
	}
}

func (u *updater) warnAboutNamespaces() {
	f := u.Rendered
	for _, hub := range slices.Sorted(maps.Keys(f.otherNamespaces)) {
		if ours, hasRoots := f.hubNamespaces[hub]; hasRoots {
			u.report(application.ID{}, finding.Warningf("publish-namespace", "Argo CD seems to be in the namespace %s, and the bootstrap file is for %s", f.otherNamespaces[hub], ours).
				Fix("Set argocd_namespace in the argocd and publish tasks to the namespace that Argo CD runs in. If you have several instances, it may read instance."))
		}
	}
}

// RecoverBootstrap reads the state's BootstrapSettings from the bootstrap files of the main branch, if the state lacks them.
func (s *Snapshot) RecoverBootstrap(blobs Reader, main string) (err error) {
	if s.State.Bootstrap != (BootstrapSettings{}) {
		return nil
	}
	if s.State.Bootstrap, err = readBootstrap(blobs, s.Written[FilePath{main, bootstrapPath}]); err != nil {
		return err
	}
	s.State.HubNamespaces = map[string]string{}
	for hub := range s.Namespaces() {
		settings, err := readBootstrap(blobs, s.Written[FilePath{main, hubPath(hub)}])
		if err != nil {
			return err
		}
		if settings.Namespace != "" && settings.Namespace != s.State.Bootstrap.Namespace {
			s.State.HubNamespaces[hub] = settings.Namespace
		}
	}
	return nil
}

// readBootstrap returns no settings for a file that is missing, or that someone has broken. The run's own then apply.
func readBootstrap(blobs Reader, blob string) (settings BootstrapSettings, err error) {
	if blob == "" {
		return settings, nil
	}
	content, err := blobs.Get(blob)
	documents, _ := manifest.ParseStream(content)
	var a argoApplication
	if len(documents) == 1 && json.Unmarshal(documents[0].JSON, &a) == nil && a.Spec.Source.RepoURL != "" {
		settings = BootstrapSettings{RepoURL: a.Spec.Source.RepoURL, Namespace: a.Metadata.Namespace, Project: a.Spec.Project}
	}
	return settings, err
}
