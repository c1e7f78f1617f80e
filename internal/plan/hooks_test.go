package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
)

// keepsHookFinalizers reports whether Sluice's parent for a cluster has the settings for delete hooks.
func (w *world) keepsHookFinalizers(cluster string) bool {
	root := w.file("argocd/root/" + cluster + ".yaml")
	return strings.Contains(root, "-delete-finalizer") && strings.Contains(root, "ApplyOutOfSyncOnly=true")
}

func TestWhichHooksNeedTheirFinalizersKept(t *testing.T) {
	for annotations, want := range map[string]bool{
		"argocd.argoproj.io/hook: PostDelete":                            true,
		"argocd.argoproj.io/hook: 'PostSync, PreDelete'":                 true,
		"helm.sh/hook: pre-delete":                                       true,
		"helm.sh/hook: 'post-install,post-delete'":                       true,
		"helm.sh/hook: pre-install, argocd.argoproj.io/hook: PostDelete": true,
		"argocd.argoproj.io/hook: PostSync":                              false,
		"helm.sh/hook-delete-policy: hook-succeeded":                     false,
	} {
		w := newWorld(t)
		w.run(from(1), rendered("a/web", hook(annotations)), rendered("b/web", configMap(1)))
		if a, b := w.keepsHookFinalizers("a"), w.keepsHookFinalizers("b"); a != want || b {
			t.Errorf("with %s, its cluster keeps them: %t, and the other: %t; want %t and false", annotations, a, b, want)
		}
	}
}

func TestHookFinalizersAreKeptForAsLongAsTheHookIsPublished(t *testing.T) {
	w, hooked := newWorld(t), rendered("c/web", configMap(1)+hook("helm.sh/hook: post-delete"))
	want := func(when string, kept bool) {
		t.Helper()
		if got := w.keepsHookFinalizers("c"); got != kept {
			t.Errorf("%s, they are kept: %t, want %t", when, got, kept)
		}
	}
	w.run(from(1), hooked, rendered("c/other", configMap(1)))
	want("at first", true)

	b := w.add(w.builder(), rendered("c/other", configMap(2)))
	isReused, err := b.Reuse(w.Context(), hooked.Rendered, w.Reusable(), w.layout.Branch)
	if w.must(err); !isReused {
		t.Fatal("the published files are not reused")
	}
	w.apply(from(2), w.finish(b, nil))
	want("when its files are reused", true)

	w.run(from(3), held("c/web"), rendered("c/other", configMap(3)))
	want("while it is held", true)

	w.State = branch.State{}
	w.run(from(4), held("c/web"), rendered("c/other", configMap(4)))
	want("while it is held, and the state is lost", true)

	w.run(from(5), rendered("c/web", configMap(1)), rendered("c/other", configMap(4)))
	want("without the hook", false)
}

func TestAnApplicationThatNothingSyncsGetsNoWarningAboutHookFinalizers(t *testing.T) {
	w, web := newWorld(t), rendered("c/web", hook("helm.sh/hook: post-delete"))
	web.App.Parent = "web"
	w.wantRules(w.run(from(1), web))
}

func TestTheWarningAboutHookFinalizers(t *testing.T) {
	const ignored, onlyChanged = `[{"kind":"Application","jqPathExpressions":[".metadata.finalizers[]?"]}]`, "ApplyOutOfSyncOnly=true"
	warning := []string{"argocd-gate web"}
	for name, test := range map[string]struct {
		isHandedOver, isDeclared, lacksFinalizer, lacksHook bool
		parentIgnores, parentOption                         string
		want                                                []string
	}{
		"handed over":        {isHandedOver: true, want: warning},
		"declared":           {isDeclared: true, want: warning},
		"a child as written": {},
		"no finalizer":       {isHandedOver: true, lacksFinalizer: true},
		"no hook":            {isHandedOver: true, lacksHook: true},
		"both settings":      {isHandedOver: true, parentIgnores: ignored, parentOption: onlyChanged},
		"no sync option":     {isHandedOver: true, parentIgnores: ignored, want: warning},
		"another kind":       {isHandedOver: true, parentIgnores: strings.Replace(ignored, "Application", "Job", 1), parentOption: onlyChanged, want: warning},
		"server-side apply":  {isHandedOver: true, parentOption: "ServerSideApply=true"},
	} {
		t.Run(name, func(t *testing.T) {
			w, root, web := newWorld(t), rendered("c/root", configMap(1)), rendered("c/web", hook("helm.sh/hook: post-delete"))
			if test.lacksHook {
				web = rendered("c/web", configMap(1))
			}
			if web.App.Parent = "root"; test.lacksFinalizer {
				web.App.ArgoCD.Finalizers = nil
			}
			if !test.isDeclared {
				web.App.ArgoCD.Manifest = json.RawMessage(member{name: "web", policy: automated}.manifest())
			}
			root.App.ArgoCD.IgnoreDifferences = json.RawMessage(test.parentIgnores)
			root.App.ArgoCD.SyncPolicy = json.RawMessage(`{"syncOptions":["` + test.parentOption + `"]}`)
			listings, owner := ownership.Graph{}, ownerOf("root", "")
			if test.isHandedOver {
				owner.Set = theSet
			}
			listings.Add(ownership.Owner{}, ownership.Listing{Applications: []*application.Application{root.App}})
			listings.Add(owner, ownership.Listing{Applications: []*application.Application{web.App}, HandedOver: test.isHandedOver})
			w.wantRules(w.apply(from(1), w.finish(w.add(w.builder(), root, web), listings)), test.want...)
			if w.keepsHookFinalizers("c") {
				t.Error("Sluice's parent has the settings, although it doesn't sync the child")
			}
		})
	}
}
