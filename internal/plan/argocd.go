package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// annotations are those of an object.
type annotations map[string]string

// isHook is true for Argo CD's and Helm's hooks, and for objects that Argo CD is told to skip. It prunes none of them.
func (a annotations) isHook() bool {
	_, isArgoHook := a["argocd.argoproj.io/hook"]
	helmHook, isHelmHook := a["helm.sh/hook"]
	return isArgoHook || isHelmHook && helmHook != "crd-install"
}

// isOnlyDeleteHook is true for a hook that no sync creates, so that it is not on the cluster until its Application is deleted.
func (a annotations) isOnlyDeleteHook() bool {
	helm, argo := a["helm.sh/hook"], a["argocd.argoproj.io/hook"]
	return manifest.NamesDeleteHook(helm, argo) && !manifest.NamesHook(argo, "PreSync", "Sync", "PostSync", "SyncFail") &&
		!manifest.NamesHook(helm, "pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install")
}

// option returns the value of a sync option, such as Prune, or "".
func (a annotations) option(name string) string {
	return optionIn(strings.Split(a["argocd.argoproj.io/sync-options"], ","), name)
}

func optionIn(options []string, name string) string {
	for _, option := range options {
		if value, found := strings.CutPrefix(strings.TrimSpace(option), name+"="); found {
			return value
		}
	}
	return ""
}

// argoApplication is what the plan needs of an Argo CD Application.
type argoApplication struct {
	Metadata argoMetadata
	Spec     struct {
		Project                       string
		Destination                   application.Destination
		SyncPolicy, IgnoreDifferences json.RawMessage
	}
	digest string
}

type argoMetadata struct {
	Name, Namespace string
	Annotations     annotations
	Finalizers      []string
}

// decodeApplication returns nil for nil.
func decodeApplication(document *manifest.Document) *argoApplication {
	if document == nil {
		return nil
	}
	app := &argoApplication{digest: document.Digest}
	_ = json.Unmarshal(document.JSON, app) // A field of the wrong type is skipped, and the others are still read.
	return app
}

func (a *argoApplication) key() branch.ObjectKey {
	return branch.ObjectKey{Group: argoGroup, Kind: "Application", Namespace: a.Metadata.Namespace, Name: a.Metadata.Name}
}

const argoGroup = "argoproj.io"

func isArgoKind(key branch.ObjectKey, kind string) bool {
	return key.Kind == kind && key.Group == argoGroup
}

// withFinalizer returns an Application that has the resources finalizer, and no sync options.
func withFinalizer() *argoApplication {
	return &argoApplication{Metadata: argoMetadata{Finalizers: []string{application.ResourcesFinalizer}}}
}

// cascades reports whether deleting the Application deletes its objects.
func (a *argoApplication) cascades() bool {
	return slices.ContainsFunc(a.Metadata.Finalizers, func(finalizer string) bool {
		name, _, _ := strings.Cut(finalizer, "/")
		return name == application.ResourcesFinalizer
	})
}

// deletion is how an object that has left the manifests ends.
type deletion int

const (
	// kept means that the object stays on the cluster.
	kept deletion = iota
	// deletedIfConfirmed means that Argo CD waits for a person to confirm.
	deletedIfConfirmed
	deleted
)

func deletionBy(option string) deletion {
	switch option {
	case "false":
		return kept
	case "confirm":
		return deletedIfConfirmed
	}
	return deleted
}

// option returns an object's sync option, or else its Application's. Before 3.4, Argo CD ignores the Application's Prune and Delete.
func (in inputs) option(name string, object annotations, app *argoApplication) string {
	var defaults []string
	if app != nil && in.ArgoCD.AtLeast(3, 4) {
		defaults = update.SyncOptions(string(app.Spec.SyncPolicy))
	}
	return cmp.Or(object.option(name), optionIn(defaults, name))
}

// pruning says what becomes of an object that leaves an Application which stays. That is the same whether or not
// pruning is automatic, since the next sync that prunes deletes it. Either version of the Application may be the one that syncs.
func (in inputs) pruning(object annotations, versions ...*argoApplication) (result deletion) {
	for _, app := range versions {
		if !object.isHook() {
			result = max(result, deletionBy(in.option("Prune", object, app)))
		}
	}
	return result
}

// cascade says what becomes of an object when its Application is deleted. Any of versions may be the one that is deleted.
func (in inputs) cascade(key branch.ObjectKey, object annotations, versions ...*argoApplication) (result deletion) {
	for _, app := range versions {
		if app != nil && app.cascades() && !isDefinition(key) && object["helm.sh/resource-policy"] != "keep" {
			result = max(result, deletionBy(in.option("Delete", object, app)))
		}
	}
	return result
}

// writtenChild returns the digest of a child's Argo CD Application as Sluice last wrote it, or "".
func (in inputs) writtenChild(id application.ID) string {
	if child, found := in.publishedParent(in.published.Owners.ParentOf(id)).Child(id); found {
		return child.Digest
	}
	return ""
}

// changesArgoApplication reports whether a step changes the Argo CD Application that Sluice last wrote.
func (in inputs) changesArgoApplication(s step) bool {
	switch {
	case s.Before == nil || s.isRemoval() || s.oldOwner != s.newOwner:
		return true
	case s.Before.HasArgoFile():
		return !in.published.Snapshot.SameArgoFile(s.Replacement)
	}
	return in.writtenChild(s.ID) != s.After.ArgoApplication.Digest
}

// syncedApplication returns the Argo CD Application that the branch has for id, hand edits included.
// It is nil if nothing on the branch leads Argo CD to it, as for the child of a parent that isn't published yet.
func (in inputs) syncedApplication(id application.ID) *argoApplication {
	return once(in.read.synced, id, func() *argoApplication {
		// This ends the search if the parents form a cycle.
		in.read.synced[id] = nil
		app, parent := in.published.Find(id), in.published.Owners.ParentOf(id)
		if app != nil && app.HasArgoFile() {
			files, _ := in.published.Snapshot.PresentArgoFile(app)
			if objects := in.read.parsedObjects(in.published.Blobs, files, ""); len(objects) > 0 {
				return decodeApplication(objects[0].document)
			}
		} else if child, found := in.presentParent(parent).Child(id); found && in.syncedApplication(parent) != nil {
			return decodeApplication(child.Document)
		}
		return nil
	})
}

// sameDestination reports whether two destinations are one cluster. sameFolder is true if Sluice has itself worked out
// the same folder from both, which is the only way to know that a name and a URL agree.
func sameDestination(a, b application.Destination, sameFolder bool) bool {
	return a.Cluster() == b.Cluster() || sameFolder && (a.Server == "") != (b.Server == "")
}
