package update

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// refusal is one reason for which the server refuses an update. Waivers match its path and reason, so their words must not change.
type refusal struct {
	path, reason string
	cause        cause
}

// cause decides the ways out of a refusal. The zero value is an immutable field.
type cause int

const (
	// leftover is a default of the earlier version that doesn't fit the new one.
	leftover cause = iota + 1
	storedVersion
	emptyField
)

const (
	annotate = "the annotation `" + syncOptionsKey + ": "
	recreate = "add " + annotate + "Force=true,Replace=true`, with which Argo CD deletes and recreates it at every sync"
	waive    = "add a waiver for " + RuleRefused
)

func (a *apply) describe(refusals []refusal) (findings []finding.Finding) {
	for _, r := range refusals {
		subject := strings.TrimSpace(a.kind.Kind + " " + r.path)
		findings = append(findings, finding.Errorf(RuleRefused, "the API server will refuse this update: %s %s", subject, r.reason).Fix("%s", a.waysOut(r)))
	}
	slices.SortFunc(findings, func(a, b finding.Finding) int { return cmp.Compare(a.Message, b.Message) })
	return slices.Compact(findings)
}

func (a *apply) waysOut(r refusal) string {
	switch {
	case r.cause == leftover:
		return "Add " + annotate + "Replace=true` for one sync, which drops the default. Or remove the field from the live object by hand, and " + waive + "."
	case r.cause == storedVersion:
		return "Keep the version, with `storage: false`. Remove it in a later change, once its objects are migrated and it has left status.storedVersions."
	case r.cause == emptyField:
		return "Leave the field out."
	case len(a.ignored) > 0 && !a.keepsIgnored():
		return a.waysToRecreate() + " If ignoreDifferences covers the field, add the sync option RespectIgnoreDifferences=true, or Argo CD still sends it."
	}
	return a.waysToRecreate()
}

func (a *apply) waysToRecreate() string {
	const byHand = " Or delete it by hand, and " + waive + "."
	if !catalog.IsBuiltinGroup(a.kind.Group) {
		return "Revert the change, rename the object, or " + recreate + ". Its operator may then delete what the old one manages, data included." + byHand
	}
	switch a.kind.Kind {
	case "CustomResourceDefinition":
		return "Revert the change, or define a new kind beside this one. Deleting the definition deletes all its objects: if you back them up and delete it by hand, " + waive + "."
	case "PersistentVolumeClaim":
		return "Revert the change, or add a claim with a new name and copy the data to it. Deleting the claim can delete its data. " +
			"If you have recreated it by hand, or are taking back an expansion that failed, " + waive + "."
	case "PersistentVolume":
		return "Revert the change, or add a volume with a new name. Or set its reclaim policy to Retain, so that its data stays, delete it by hand, and " + waive + "."
	case "StatefulSet":
		return "Revert the change. Or delete it with `kubectl delete --cascade=orphan`, which keeps its Pods and claims, and " + waive + ". Or " + recreate +
			"; that stops its Pods, and deletes their claims if whenDeleted is Delete. Existing claims don't follow a new template, and a new name starts with empty ones."
	case "Deployment", "DaemonSet", "ReplicaSet":
		return "Revert the change, rename the object, or " + recreate + "; that stops its Pods. Or delete it by hand, with `--cascade=orphan` to keep them running, and " + waive + "."
	case "Job", "Pod":
		return "Revert the change, or rename the object. To run it again at every sync, make it a hook with the annotation `" + argoHookKey + ": Sync`, or add " +
			annotate + "Force=true,Replace=true`." + byHand
	case "Service":
		return "Revert the change, rename the object, or " + recreate + ". The new Service may get other addresses." + byHand
	case "CSIDriver", "IPAddress":
		// Their names are not the user's to choose.
		return "Revert the change, or " + recreate + "." + byHand
	}
	return "Revert the change, rename the object, or " + recreate + "." + byHand
}

func tooLarge(kind string) finding.Finding {
	return finding.Errorf(RuleRefused, "the API server will refuse this %s: client-side apply copies it into metadata.annotations, which may hold only 256 KiB", kind).
		Fix("Add the sync option ServerSideApply=true to the Application, or to the object's %s annotation.", syncOptionsKey)
}

func forceWithServerSide(kind string) finding.Finding {
	return finding.Errorf(RuleRefused, "Argo CD will refuse this %s: Force=true can't be used with server-side apply", kind).
		Fix("In its %s annotation, remove Force=true, or add ServerSideApply=false or Replace=true. With Replace=true, every sync deletes and recreates it.", syncOptionsKey)
}
