package argocd

import (
	"cmp"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// This file keeps what stops or orders a change under plain Argo CD, and holds the Applications that would lose it.

// addSetParent gives an ApplicationSet in a file an Application that syncs it, if its controller has work left to do.
// Any other set is replaced by the Applications that it generates.
func (d *discovery) addSetParent(def *definition, in scope) {
	if def.set == nil || def.isSkipped || !argoapp.ReadSetPolicy(def.set.Document).NeedsController() || d.handedOver.Match(def.set.Name) {
		return
	}
	name := def.set.Name
	if namespace := def.set.Namespace; namespace != "" && namespace != in.argoNamespace {
		name = namespace + "." + name
	}
	parent := &foundApp{scope: in, file: def.set.File, line: def.set.Line, app: &application.Application{
		Name: argoapp.SetParentName(name), File: def.set.File,
		Destination: application.Destination{Server: inventory.LocalServer, Namespace: cmp.Or(def.set.Namespace, in.argoNamespace)},
		ArgoCD: application.ArgoCD{
			Finalizers: []string{application.ResourcesFinalizer},
			SyncPolicy: json.RawMessage(`{"automated":{"prune":true,"selfHeal":true}}`),
		},
	}}
	parent.invalid, def.setParent = d.resolveCluster(parent), parent
}

// enqueueSetParent returns the Request for the Application that addSetParent made. The caller holds d.mu.
func (d *discovery) enqueueSetParent(def *definition) []task.Request {
	parent := def.setParent
	d.run.List(ownership.Owner{}, ownership.Listing{Applications: []*application.Application{parent.app}})
	d.run.List(ownership.Parent(parent.app.ID()), ownership.Listing{})
	request, ok := d.newRequest(parent)
	if !ok {
		return nil
	}
	request.Inline = []manifest.Object{{Document: def.set.Document, File: def.set.File}}
	request.RendersChild = func(string) bool { return true }
	return []task.Request{request}
}

// checkGates returns an error for each gate that an Application would lose on the branch. text is its manifest.
func (d *discovery) checkGates(found *foundApp, text []byte) (lost []finding.Finding) {
	if staging := argoapp.StagingBranch(text); staging != "" && !d.deps.IsStaged() {
		lost = append(lost, finding.Errorf(argoapp.RuleGate, "hydrateTo makes each change wait on the branch %s, and on the rendered branch it would go out at once", staging).
			Fix("Set staging_suffix in the publish task, so that changes wait for a pull request. Or leave the Application to Argo CD with skip in the argocd task."))
	}
	if argoapp.HasImageUpdaterAnnotation(found.app) {
		lost = append(lost, argoapp.ImageUpdaterError())
	}
	for i, f := range lost {
		lost[i] = f.At(found.file, found.line)
	}
	return lost
}

// checkOwner returns an error if what lists an Application lets people change its live source. parent may be nil.
func checkOwner(def *definition, found, parent *foundApp) []finding.Finding {
	var owner []byte
	if def.set != nil {
		owner = def.set.JSON
	} else if parent != nil {
		owner = parent.app.ArgoCD.Manifest
	}
	if !argoapp.IgnoresSource(owner, found.app.Name) {
		return nil
	}
	return []finding.Finding{finding.Errorf(argoapp.RuleGate, "its parent or ApplicationSet ignores differences in its source, and on the branch it would get the source that is in git").
		At(found.file, found.line).Fix("Commit what is set only on the live Application, and stop ignoring its source. Or leave it to Argo CD with skip in the argocd task.")}
}

// checkGenerated returns an error if the settings ask for something that can't be done with one Application of a set on the branch.
func (d *discovery) checkGenerated(def *definition, found *foundApp) error {
	switch {
	case d.skip.Match(found.app.Name):
		return finding.Errorf(argoapp.RuleInvalid, "skip names this Application, but not the ApplicationSet %s that generates it", def.set.Name).
			Fix("Name the ApplicationSet in skip, or move the Application to a set or a file of its own.")
	case d.handedOver.Match(def.set.Name) && argoapp.ReadSetPolicy(def.set.Document).IsRollingSync:
		return finding.Errorf(argoapp.RuleGate, "handed_over replaces the ApplicationSet %s with plain Applications, which would sync at once and not in the steps of its RollingSync", def.set.Name).
			Fix("Take the set out of handed_over, or remove its strategy.")
	}
	return nil
}
