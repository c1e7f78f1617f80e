package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
)

func annotated(object, annotations string) string {
	return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func withOptions(object, options string) string {
	return annotated(object, "argocd.argoproj.io/sync-options: '"+options+"'")
}

func (r result) with(edit func(*application.Application)) result {
	edit(r.App)
	return r
}

func (r result) in(namespace string) result {
	return r.with(func(a *application.Application) { a.Destination.Namespace = namespace })
}

func (r result) failing() result {
	r.Held = true
	return r
}

func withFiles(r result, content string) result {
	r.Files = func() branch.SourceFiles {
		return branch.SourceFiles{Contents: [][]byte{[]byte(content)}, Complete: true}
	}
	return r
}

func (w *world) wantChanges(plan Plan, want ...string) {
	w.Helper()
	var got []string
	for _, c := range plan.Changes {
		got = append(got, fmt.Sprintf("%s%s %s %s/%s/%s", map[bool]string{true: "held "}[c.Held], c.Action, c.Application, c.Kind, c.Namespace, c.Name))
	}
	if !slices.Equal(got, want) {
		w.Errorf("the changes are %q, want %q", got, want)
	}
}

func TestChanges(t *testing.T) {
	const (
		widgets = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget}, scope: Cluster}}\n"
		widget  = "---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}\n"
		role    = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}\n"
		shop    = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"
		cluster = "---\n{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}}\n"

		nullNamespace = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: null}}\n"

		deleteClaim = "held delete x PersistentVolumeClaim/shop/data"
		deleteX     = "delete x Application/argocd/x"
	)
	type fleet = []result
	x := func(stream string) result { return rendered("a/x", service+stream) }
	only := func(stream string) fleet { return fleet{rendered("a/x", stream)} }
	noFinalizer := func(a *application.Application) { a.ArgoCD.Finalizers = nil }
	neverPrunes := func(a *application.Application) { a.ArgoCD.SyncPolicy = []byte(`{"syncOptions":["Prune=false"]}`) }
	to := func(d application.Destination) func(*application.Application) {
		return func(a *application.Application) { a.Destination = d }
	}
	for name, c := range map[string]struct {
		before, after fleet
		want          []string
	}{
		"nothing":           {fleet{x(claim)}, fleet{x(claim)}, nil},
		"a new Application": {nil, fleet{x(role)}, []string{"create x Application/argocd/x", "create x ClusterRole//r", "create x Service/shop/web"}},
		"an update":         {only(configMap(1)), only(configMap(2)), []string{"update x ConfigMap/shop/c"}},
		"a duplicate":       {only(configMap(1) + "---\n" + configMap(2)), only(configMap(2)), nil},
		"a null namespace":  {fleet{x(nullNamespace)}, fleet{x(nullNamespace + "---\n" + configMap(1))}, []string{"create x ConfigMap/shop/c"}},
		"a named namespace": {fleet{x(claim)}, fleet{x(strings.Replace(claim, "name: data", "name: data, namespace: shop", 1))}, []string{"update x PersistentVolumeClaim/shop/data"}},

		"a stateless object":   {fleet{x(role)}, fleet{x("")}, []string{"delete x ClusterRole//r"}},
		"a volume":             {fleet{x(claim)}, fleet{x("")}, []string{deleteClaim}},
		"an operator's kind":   {fleet{x(cluster)}, fleet{x("")}, []string{"held delete x Cluster/shop/db"}},
		"the user's kind":      {fleet{x(widget)}, fleet{x("")}, []string{"held delete x Widget/shop/w"}},
		"Prune=false":          {fleet{x(withOptions(claim, "Replace=true, Prune=false"))}, fleet{x("")}, nil},
		"Prune=confirm":        {fleet{x(withOptions(claim, "Prune=confirm"))}, fleet{x("")}, []string{"delete x PersistentVolumeClaim/shop/data"}},
		"Delete=false, pruned": {fleet{x(withOptions(claim, "Delete=false"))}, fleet{x("")}, []string{deleteClaim}},
		"a hook":               {fleet{x(annotated(claim, "helm.sh/hook: pre-install"))}, fleet{x("")}, nil},
		"no pruning at all":    {fleet{x(claim).with(neverPrunes)}, fleet{x("").with(neverPrunes)}, nil},
		"no pruning, too late": {fleet{x(claim)}, fleet{x("").with(neverPrunes)}, []string{"held update x Application/argocd/x", deleteClaim}},
		"a new hash":           {fleet{x(secret("s-5hg7kc2m9t"))}, fleet{x(secret("s-b4d68f5c7g"))}, []string{"delete x Secret/shop/s-5hg7kc2m9t", "create x Secret/shop/s-b4d68f5c7g"}},
		"a new date":           {fleet{x(secret("s-202401"))}, fleet{x(secret("s-202402"))}, []string{"held delete x Secret/shop/s-202401", "held create x Secret/shop/s-202402"}},

		"a cascade":               {only(claim), nil, []string{"held " + deleteX, deleteClaim}},
		"a delete hook":           {only(hook("argocd.argoproj.io/hook: PostDelete")), nil, []string{deleteX}},
		"a delete and sync hook":  {only(hook("helm.sh/hook: 'post-install,post-delete'")), nil, []string{deleteX, "delete x Job/shop/hook"}},
		"no finalizer":            {fleet{x(claim).with(noFinalizer)}, nil, []string{deleteX}},
		"Prune=false, in cascade": {only(withOptions(claim, "Prune=false")), nil, []string{"held " + deleteX, deleteClaim}},
		"Delete=false":            {only(withOptions(claim, "Delete=false") + annotated(secret("s"), "helm.sh/resource-policy: keep") + widgets), nil, []string{deleteX}},
		"an Application that is not pruned": {fleet{x(claim).with(func(a *application.Application) {
			a.ArgoCD.Annotations = map[string]string{"argocd.argoproj.io/sync-options": "Prune=false"}
		})}, nil, nil},
		"a Namespace's contents": {fleet{x(shop), rendered("a/y", claim+role)}, fleet{x(""), rendered("a/y", claim+role)}, []string{
			"held delete x Namespace//shop", "held delete x Service/shop/web", "held delete y PersistentVolumeClaim/shop/data",
		}},
		"a definition's objects": {fleet{x(widgets), rendered("a/y", widget)}, fleet{x(""), rendered("a/y", widget)}, []string{
			"held delete x CustomResourceDefinition//widgets.example.com", "held delete y Widget//w",
		}},

		"another namespace": {only(claim + role), fleet{rendered("a/x", claim+role).in("new")}, []string{
			"held update x Application/argocd/x", "held create x PersistentVolumeClaim/new/data", deleteClaim,
		}},
		"another namespace, for a cluster-scoped kind": {
			fleet{rendered("a/x", widget), rendered("a/y", widgets)}, fleet{rendered("a/x", widget).in("new"), rendered("a/y", widgets)}, []string{"update x Application/argocd/x"},
		},
		"another namespace for the Application": {only(claim), fleet{rendered("a/x", claim).with(func(a *application.Application) { a.ArgoCD.Namespace = "team" })}, []string{
			"held " + deleteX, "held create x Application/team/x", "held create x PersistentVolumeClaim/shop/data", deleteClaim,
		}},
		"another namespace, as a protection ends": {only(withOptions(claim, "Prune=false")), fleet{rendered("a/x", claim).in("new")}, []string{
			"held update x Application/argocd/x", "held create x PersistentVolumeClaim/new/data", deleteClaim,
		}},
		"another cluster": {only(claim), fleet{rendered("a/x", claim).with(to(application.Destination{Name: "b", Namespace: "shop"}))}, []string{
			"held update x Application/argocd/x", "held create x PersistentVolumeClaim/shop/data",
		}},
		"another spelling": {
			fleet{x(claim).with(to(application.Destination{Name: "in-cluster"}))}, fleet{x(claim).with(to(application.Destination{Server: "https://kubernetes.default.svc/"}))},
			[]string{"update x Application/argocd/x"},
		},
		"a volume moves, and both ends wait": {fleet{x(claim), rendered("a/y", role)}, fleet{x(""), rendered("a/y", role+claim)}, []string{
			deleteClaim, "held create y PersistentVolumeClaim/shop/data",
		}},

		"a move to a held Application":    {fleet{x(role)}, fleet{x(""), rendered("a/y", role).in("y").failing()}, []string{"held delete x ClusterRole//r"}},
		"no move to a held Application":   {fleet{x(role)}, fleet{x(""), rendered("a/y", claim).failing()}, []string{"delete x ClusterRole//r"}},
		"a failure in the same namespace": {only(configMap(1) + service), fleet{x(""), held("a/y")}, []string{"held delete x ConfigMap/shop/c"}},
		"a failure in another namespace":  {only(configMap(1) + service), fleet{x(""), held("a/y").in("y")}, []string{"delete x ConfigMap/shop/c"}},
		"a failure on another cluster":    {fleet{x(role)}, fleet{x(""), held("b/y")}, []string{"delete x ClusterRole//r"}},
		"a failure, and no namespace":     {fleet{x(role)}, fleet{x(""), held("a/y").in("y")}, []string{"held delete x ClusterRole//r"}},
		"a failure that spells it out":    {only(configMap(1) + service), fleet{x(""), withFiles(held("a/y").in("y"), "kind: ConfigMap\nmetadata: {name: c\n")}, []string{"held delete x ConfigMap/shop/c"}},
		"a failure that can't have it":    {fleet{x(role)}, fleet{x(""), withFiles(held("a/y"), "kind: [")}, []string{"delete x ClusterRole//r"}},
		"a rename to another cluster":     {fleet{x("")}, fleet{rendered("b/y", service).failing()}, []string{"held " + deleteX, "held delete x Service/shop/web"}},
		"a rename to a held Application":  {fleet{x("")}, fleet{rendered("a/y", service).in("y").failing()}, []string{"held " + deleteX, "held delete x Service/shop/web"}},
	} {
		for _, perObject := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", perObject), func(t *testing.T) {
				w, o := newWorld(t), from(2)
				w.layout.FilePerObject, o.ArgoCD, o.ProtectedKinds = perObject, argoversion.Version{Major: 3, Minor: 4}, []string{"Widget"}
				others := fleet{rendered("a/other", configMap(1)).in("other"), rendered("a/third", configMap(1)).in("third")}
				w.run(from(1), slices.Concat(c.before, others)...)
				w.wantChanges(w.run(o, slices.Concat(c.after, others)...), c.want...)
			})
		}
	}
}

func TestReplacingDataNeedsConsent(t *testing.T) {
	const (
		set   = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}}\n"
		force = "Force=true,Replace=true"
	)
	hook, deleting := annotated(claim, "helm.sh/hook: pre-install"), strings.Replace(set, "Retain", "Delete", 1)
	for _, c := range []struct {
		before, after string
		held          int
	}{
		{claim, hook, 1}, {claim, withOptions(claim, force), 1}, {deleting, withOptions(deleting, force), 1},
		{hook, strings.Replace(hook, "pre-", "post-", 1), 0}, {set, withOptions(set, force), 0},
	} {
		w := newWorld(t)
		w.run(from(1), rendered("a/x", c.before))
		if plan := w.run(from(2), rendered("a/x", c.after)); len(plan.Held) != c.held || plan.Changes[0].Action != "replace" {
			t.Errorf("%s holds %v with %v", c.after, plan.Held, plan.Changes)
		}
	}
}

func TestNoConsentLetsAnErrorRemoveAnObject(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", configMap(1)+service))
	for _, receiver := range []result{held("a/y"), rendered("a/y", service).failing(), rendered("a/y", service).in("other").failing()} {
		w.wantRules(w.run(from(2).consenting(), rendered("a/x", configMap(1)), receiver), "publish-family x")
	}
}

func TestAHeldApplicationsOwnObjectOfTheSameNameIsNoMove(t *testing.T) {
	w := newWorld(t)
	w.run(from(1), rendered("a/x", configMap(1)+service), rendered("a/y", service).in("other"))
	w.wantRules(w.run(from(2), rendered("a/x", configMap(1)), rendered("a/y", service).in("other").failing()))
}
