package update

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

const (
	syncOptionsKey = "argocd.argoproj.io/sync-options"
	argoHookKey    = "argocd.argoproj.io/hook"
	helmHookKey    = "helm.sh/hook"

	optionForce      = "Force=true"
	optionReplace    = "Replace=true"
	optionServerSide = "ServerSideApply=true"
)

// method is the kubectl command with which Argo CD sends an object.
type method int

const (
	clientSide method = iota
	serverSide
	replace
)

// apply is one object's part in a sync.
type apply struct {
	// before is nil for a new object.
	before, after *manifest.Document
	stored, next  annotations
	kind          schema.GroupKind
	sync          Sync
	// options are the Application's syncOptions.
	options []string
	ignored []application.IgnoreRule
	method  method
	force   bool
	// minor is the cluster's minor version of Kubernetes.
	minor int
}

func newApply(before, after *manifest.Document, sync Sync) *apply {
	a := &apply{
		before: before, after: after, stored: argoAnnotations(before), next: argoAnnotations(after),
		kind: schema.GroupKind{Group: after.Group(), Kind: after.Kind}, sync: sync, options: SyncOptions(sync.Policy),
		ignored: ignoreRulesFor(after, sync), minor: catalog.NewestCaptured,
	}
	if minor, err := catalog.ParseMinor(sync.KubeVersion); err == nil {
		a.minor = minor
	}
	// Force is no option of the Application. From 3.3, the live object's Force and Replace count too.
	a.method, a.force = methodOf(a.next, a.options), a.next.hasOption(optionForce)
	if sync.ArgoCD.AtLeast(3, 3) {
		a.force = a.force || a.stored.hasOption(optionForce)
		if a.stored.hasOption(optionReplace) {
			a.method = replace
		}
	}
	return a
}

// SyncOptions returns the syncOptions in the JSON of an Application's syncPolicy.
func SyncOptions(policy string) []string {
	var fields struct{ SyncOptions []string }
	// No policy means no options.
	_ = json.Unmarshal([]byte(policy), &fields)
	return fields.SyncOptions
}

func methodOf(own annotations, options []string) method {
	has := func(option string) bool { return own.hasOption(option) || slices.Contains(options, option) }
	switch {
	case has(optionReplace):
		return replace
	case has(optionServerSide) && !own.hasOption("ServerSideApply=false"):
		return serverSide
	}
	return clientSide
}

// alwaysRecreates reports whether Argo CD deletes the object whatever has changed.
func (a *apply) alwaysRecreates() bool {
	isSpared := a.kind == definitionKind() || a.kind.Kind == "Namespace"
	return a.next.isDeletedBeforeCreation() || a.force && a.method == replace && !isSpared
}

// recreatesIfRefused reports whether Argo CD deletes and creates an object that can't be updated.
func (a *apply) recreatesIfRefused() bool {
	if a.force && a.method == clientSide {
		return true
	}
	// RBAC objects first go through `kubectl auth reconcile`, which recreates a binding whose roleRef has changed.
	return a.kind.Group == rbacv1.GroupName &&
		(a.method == clientSide || a.method == replace && !a.sync.ArgoCD.AtLeast(3, 4) || a.method == serverSide && !a.sync.ArgoCD.AtLeast(3, 5))
}

type annotations map[string]string

// annotationsOf treats an object that can't be decoded as having none. The schema check reports it.
func annotationsOf(d *manifest.Document) annotations {
	var fields struct {
		Metadata struct{ Annotations annotations }
	}
	_ = json.Unmarshal(d.JSON, &fields)
	return fields.Metadata.Annotations
}

// argoAnnotations decodes an object only if it may have annotations that change how it is synced.
func argoAnnotations(d *manifest.Document) annotations {
	if d == nil || !hasSyncAnnotations(d.JSON) {
		return nil
	}
	return annotationsOf(d)
}

func hasSyncAnnotations(text []byte) bool {
	return bytes.Contains(text, []byte(syncOptionsKey)) || bytes.Contains(text, []byte(argoHookKey)) || bytes.Contains(text, []byte(helmHookKey))
}

// hasAny reports whether an annotation's comma-separated values include one of these.
func (a annotations) hasAny(key string, values ...string) bool {
	for value := range strings.SplitSeq(a[key], ",") {
		if slices.Contains(values, strings.TrimSpace(value)) {
			return true
		}
	}
	return false
}

func (a annotations) hasOption(option string) bool { return a.hasAny(syncOptionsKey, option) }

// isHook is also true for an object that Argo CD is told to skip.
func (a annotations) isHook() bool {
	_, isArgoHook := a[argoHookKey]
	helmHook, isHelmHook := a[helmHookKey]
	return isArgoHook || isHelmHook && helmHook != "crd-install"
}

// isSynced is false for a hook that has no phase in a sync, such as a Helm test.
func (a annotations) isSynced() bool {
	if !a.isHook() || a.hasAny(argoHookKey, "PreSync", "Sync", "PostSync", "SyncFail") {
		return true
	}
	return !a.hasAny(argoHookKey, "Skip") && a.hasAny(helmHookKey, "pre-install", "pre-upgrade", "post-install", "post-upgrade")
}

// isDeletedBeforeCreation is true for a hook with the delete policy BeforeHookCreation, which is the default.
func (a annotations) isDeletedBeforeCreation() bool {
	const argoKey, helmKey = argoHookKey + "-delete-policy", helmHookKey + "-delete-policy"
	hasOther := a.hasAny(argoKey, "HookSucceeded", "HookFailed") || a.hasAny(helmKey, "hook-succeeded", "hook-failed")
	return a.isHook() && (!hasOther || a.hasAny(argoKey, "BeforeHookCreation") || a.hasAny(helmKey, "before-hook-creation"))
}
