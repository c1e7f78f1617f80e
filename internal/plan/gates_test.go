package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
)

const automated = `{"automated":{}}`

// member is one Application of a chain, in which each renders the next.
type member struct {
	name, policy string
	// spec is the revision in its source, and files stands for the content of that source.
	spec, files string
	// annotations are on its Application, and extra are more objects that it renders.
	annotations, extra string
	// set, if it isn't empty, is the spec of an ApplicationSet that generates it.
	set string
}

func (m member) manifest() string {
	return fmt.Sprintf(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"name":%q,"annotations":{%s}},`+
		`"spec":{"destination":{"name":"c"},"syncPolicy":%s,"source":{"path":".","targetRevision":%q}}}`, m.name, m.annotations, json.RawMessage(m.policy), m.spec)
}

func (w *world) publishChain(o options, members ...member) Plan {
	w.Helper()
	b, listings, owner := w.builder(), ownership.Graph{}, ownership.Owner{}
	for i, m := range members {
		stream := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {from: %q}}\n%s", m.spec+m.files, m.extra)
		if i+1 < len(members) && members[i+1].set != "" {
			stream += "---\n{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd}, spec: " + members[i+1].set + "}\n"
		} else if i+1 < len(members) {
			stream += "---\n" + members[i+1].manifest() + "\n"
		}
		r := rendered("c/"+m.name, stream)
		app, err := argoapp.Decode([]byte(m.manifest()), argoapp.Namespaces{})
		w.must(err)
		if app.Cluster, app.Parent, r.App = r.App.Cluster, owner.Name, app; m.set != "" {
			owner.Set = theSet
		}
		if listings.Add(owner, ownership.Listing{Applications: []*application.Application{app}}); o.Filter.Has(app.ID()) {
			w.add(b, r)
		}
		owner = ownerOf(m.name, "")
	}
	return w.apply(o, w.finish(b, listings))
}

// folderOf follows the Applications on the branch from the folder of root down to that of a descendant.
func (w *world) folderOf(names ...string) string {
	w.Helper()
	folder := "clusters/c/root"
	for _, name := range names {
		at := filePath(folder + "/manifest.yaml")
		parent, err := branch.ReadParent(w.store, []branch.File{{FilePath: at, Blob: w.Present[at]}})
		w.must(err)
		child, _ := parent.Child(application.ID{Cluster: "c", Name: name})
		var app struct {
			Spec struct{ Source application.Source }
		}
		w.must(json.Unmarshal(child.JSON, &app))
		folder = app.Spec.Source.Path
	}
	return folder
}

func (w *world) keptFolders() (folders []string) {
	for _, at := range w.Present.Paths() {
		if path.Base(at.Path) == "_kept.yaml" {
			folders = append(folders, path.Dir(at.Path))
		}
	}
	return folders
}

func hook(annotation string) string {
	return "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {" + annotation + "}}}\n"
}

func TestANewSpecWaitsForItsParent(t *testing.T) {
	for name, test := range map[string]struct {
		root, web member
		waits     bool
		findings  []string
	}{
		"automated parent":       {root: member{policy: automated}},
		"manual parent":          {root: member{policy: "{}"}, waits: true},
		"automation turned off":  {root: member{policy: `{"automated":{"enabled":false}}`}, waits: true},
		"paused parent":          {root: member{policy: automated, annotations: `"argocd.argoproj.io/skip-reconcile":"true"`}, waits: true},
		"later wave":             {root: member{policy: automated}, web: member{annotations: `"argocd.argoproj.io/sync-wave":"1"`}, waits: true},
		"wave zero, spelt out":   {root: member{policy: automated}, web: member{annotations: `"argocd.argoproj.io/sync-wave":"0"`}},
		"PreSync hook":           {root: member{policy: automated, extra: hook("argocd.argoproj.io/hook: PreSync")}, waits: true},
		"Helm hook":              {root: member{policy: automated, extra: hook("helm.sh/hook: 'post-install, pre-upgrade'")}, waits: true},
		"PostSync hook":          {root: member{policy: automated, extra: hook("argocd.argoproj.io/hook: PostSync")}},
		"set":                    {root: member{policy: automated}, web: member{set: "{}"}},
		"set in a manual parent": {root: member{policy: "{}"}, web: member{set: "{}"}, waits: true},
		"create-only set":        {root: member{policy: automated}, web: member{set: "{syncPolicy: {applicationsSync: create-only}}"}, waits: true, findings: []string{"argocd-gate web"}},
		"RollingSync":            {root: member{policy: automated}, web: member{set: "{strategy: {type: RollingSync}}"}, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, root, web := newWorld(t), test.root, test.web
			root.name, web.name, web.policy, web.spec = "root", "web", automated, "v1"
			w.publishChain(from(1), root, web)
			live := w.folderOf("web")

			web.files = " edited"
			w.publishChain(from(2), root, web)
			w.wantFile(live+"/manifest.yaml", "v1 edited")

			web.spec = "v2"
			w.wantRules(w.publishChain(from(3), root, web), test.findings...)
			w.wantFile(w.folderOf("web")+"/manifest.yaml", "v2 edited")
			if waits := strings.Contains(w.file(live+"/manifest.yaml"), "v1 edited"); waits != test.waits {
				t.Errorf("the live child keeps its manifests: %t, want %t", waits, test.waits)
			}
			if again := w.publishChain(from(4), root, web); len(again.Files.Edits) > 0 {
				t.Errorf("the same input edits %v", again.Files.Edits.Paths())
			}

			web.spec = "v1"
			if w.publishChain(from(5), root, web); w.folderOf("web") != live || slices.Contains(w.keptFolders(), live) {
				t.Errorf("after a revert the child is in %s, and %q are kept, want it back in %s", w.folderOf("web"), w.keptFolders(), live)
			}
		})
	}
}

func TestAGrandparentsGateHoldsForItsGrandchildren(t *testing.T) {
	w := newWorld(t)
	chain := func(spec string) []member {
		return []member{{name: "root", policy: "{}"}, {name: "middle", policy: automated, spec: spec}, {name: "web", policy: automated, spec: spec}}
	}
	w.publishChain(from(1), chain("v1")...)
	before := maps.Clone(w.Present)

	onlyWeb := from(2)
	onlyWeb.Filter.Names = []string{"web"}
	w.wantRules(w.publishChain(onlyWeb, chain("v2")...), "publish-family web")
	clear(w.State.Clusters["c"].Applications)
	w.wantRules(w.publishChain(onlyWeb, chain("v2")...), "publish-family web")

	w.wantRules(w.publishChain(from(2), chain("v2")...))
	w.wantFile(w.folderOf("middle", "web")+"/manifest.yaml", "v2")
	for _, name := range []string{"middle", "web"} {
		if at := filePath("clusters/c/" + name + "/manifest.yaml"); w.Present[at] != before[at] {
			t.Errorf("%s changed before root was synced", at.Path)
		}
	}
}

func TestAGateHoldsWithoutTheState(t *testing.T) {
	w := newWorld(t)
	root, middle, web := member{name: "root", policy: "{}"}, member{name: "middle", policy: automated}, member{name: "web", policy: automated, spec: "v1"}
	loseState := func() {
		w.State, w.Written = branch.State{}, branch.Files{}
		w.must(w.RecoverWritten(w.store, "rendered"))
	}
	w.publishChain(from(1), root, middle, web)
	for n, spec := range []string{"v2", "v3"} {
		loseState()
		if plan := w.publishChain(from(2+2*n), root, middle, web); len(plan.Files.Edits) > 0 {
			t.Errorf("the same input edits %v", plan.Files.Edits.Paths())
		}
		loseState()
		live, old := w.folderOf("middle", "web"), web.spec
		web.spec = spec
		w.wantRules(w.publishChain(from(3+2*n), root, middle, web))
		w.wantFile(live+"/manifest.yaml", old)
		w.wantFile(w.folderOf("middle", "web")+"/manifest.yaml", spec)
	}
}

func TestHandEditsOfKeptFolders(t *testing.T) {
	root, v1, v2 := member{name: "root", policy: "{}"}, member{name: "web", policy: automated, spec: "v1"}, member{name: "web", policy: automated, spec: "v2"}
	const live = "clusters/c/web/manifest.yaml"
	start := func(t *testing.T) (*world, branch.Files) {
		w := newWorld(t)
		w.publishChain(from(1), root, v1)
		first := maps.Clone(w.Present)
		w.publishChain(from(2), root, v2)
		return w, first
	}
	t.Run("an edit stays", func(t *testing.T) {
		w, _ := start(t)
		w.Present[filePath(live)], _ = w.store.Put(t.Context(), []byte(configMap(9)))
		w.wantRules(w.publishChain(from(3), root, v2))
		w.wantRules(w.publishChain(from(4), root, v1), "publish-edited web")
		w.wantFile(live, "v9")
	})
	t.Run("a deleted folder is forgotten", func(t *testing.T) {
		w, _ := start(t)
		maps.DeleteFunc(w.Present, func(at branch.FilePath, _ string) bool { return path.Dir(at.Path) == path.Dir(live) })
		if w.wantRules(w.publishChain(from(3), root, v2)); !maps.Equal(w.Present, w.Written) || len(w.State.Kept) > 0 {
			t.Errorf("the state has %v, and keeps %v", w.Written.Paths(), w.State.Kept)
		}
	})
	t.Run("a revert holds until the source agrees", func(t *testing.T) {
		w, first := start(t)
		w.Present = maps.Clone(first)
		w.wantRules(w.publishChain(from(3), root, v2), "publish-edited root", "publish-edited web")
		if plan := w.publishChain(from(4), root, v1); len(plan.Held) > 0 || !maps.Equal(w.Present, first) || !maps.Equal(w.Written, first) {
			t.Errorf("%v are held, and the branch has %v", plan.Held, w.Present.Paths())
		}
	})
}

func TestWhichRemovedFoldersAreKept(t *testing.T) {
	for name, test := range map[string]struct {
		policy, extra string
		isKept        bool
	}{
		"no hook":       {policy: automated},
		"sync hook":     {policy: automated, extra: hook("argocd.argoproj.io/hook: PreSync")},
		"PostDelete":    {automated, hook("argocd.argoproj.io/hook: 'PostSync,PostDelete'"), true},
		"PreDelete":     {automated, hook("argocd.argoproj.io/hook: PreDelete"), true},
		"Helm's hook":   {automated, hook("helm.sh/hook: pre-delete"), true},
		"manual parent": {policy: "{}", isKept: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, root, web := newWorld(t), member{name: "root", policy: test.policy}, member{name: "web", policy: automated, extra: test.extra}
			w.publishChain(from(1), root, web)
			manifests := w.file("clusters/c/web/manifest.yaml")
			w.wantRules(w.publishChain(from(2).consenting(), root))
			if isKept := w.file("clusters/c/web/manifest.yaml") == manifests; isKept != test.isKept {
				t.Errorf("the folder is kept: %t, want %t", isKept, test.isKept)
			}
			if plan := w.publishChain(from(3), root); len(plan.Applications)+len(plan.Findings) > 0 {
				t.Errorf("the next run has the changes %v and the findings %v", plan.Applications, plan.Findings)
			}
			if w.wantRules(w.publishChain(from(4), root, web)); w.folderOf("web") != "clusters/c/web" || w.keptFolders() != nil {
				t.Errorf("it comes back in %s, and %q are kept", w.folderOf("web"), w.keptFolders())
			}
		})
	}
}

func TestAChildThatComesBackWaitsForItsParent(t *testing.T) {
	w, root := newWorld(t), member{name: "root", policy: "{}"}
	w.publishChain(from(1), root, member{name: "web", policy: automated, spec: "v1"})
	w.publishChain(from(2).consenting(), root)
	w.publishChain(from(3), root, member{name: "web", policy: automated, spec: "v2"})
	w.wantFile("clusters/c/web/manifest.yaml", "v1")
	w.wantFile(w.folderOf("web")+"/manifest.yaml", "v2")
}

func TestKeptFoldersExpire(t *testing.T) {
	w, root, web := newWorld(t), member{name: "root", policy: "{}"}, member{name: "web", policy: automated, extra: hook("argocd.argoproj.io/hook: PostDelete")}
	onDay := func(day int) options {
		o := from(day).consenting()
		o.Now = time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC)
		return o
	}
	for day := 1; day <= 25; day++ {
		web.spec = fmt.Sprint("v", day)
		w.publishChain(onDay(day), root, web)
	}
	if kept := w.keptFolders(); len(kept) != 20 || slices.Contains(kept, "clusters/c/web") || w.State.Version != 2 {
		t.Errorf("a state of version %d keeps %q, want version 2 and the newest 20", w.State.Version, kept)
	}
	w.publishChain(onDay(200), root)
	for _, next := range []struct {
		day, kept int
		files     string
	}{{290, 20, "edited"}, {291, 20, "edited"}, {292, 0, "edited again"}} {
		root.files = next.files
		if w.publishChain(onDay(next.day), root); len(w.keptFolders()) != next.kept {
			t.Errorf("on day %d, %d folders are kept, want %d", next.day, len(w.keptFolders()), next.kept)
		}
	}
}
