// Package kustomizetree makes random Kustomize sources, for the tests that compare Sluice with Kustomize and with Argo CD.
package kustomizetree

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Tree is a Kustomize source, to be built with --enable-helm. Some trees are invalid, by design or by chance.
type Tree struct {
	// Files maps each path in the repository to its content.
	Files map[string]string
	// Source has only Path and Kustomize, which may be nil.
	Source application.Source
}

// New makes a tree whose files are all under dir. It refers to no other repository, and its output has no random field.
func New(random *rand.Rand, dir string) Tree {
	g := &generator{Rand: random, root: dir, files: map[string]string{}, takesRisks: random.IntN(3) == 0}
	top := g.kustomization(path.Join(dir, "overlay"), g.IntN(3))
	source := application.Source{Path: top.dir}
	if g.oneIn(3) {
		source.Kustomize = g.overrides(top)
	}
	if g.oneIn(5) {
		top.fields["buildMetadata"] = some(g, "originAnnotations", "transformerAnnotations", "managedByLabel")
	}
	if g.oneIn(5) {
		top.fields["sortOptions"] = fields{"order": "fifo"}
	}
	if g.risks(4) {
		g.addMistake(pick(g, g.folders...))
	}
	for _, f := range g.folders {
		g.files[path.Join(f.dir, f.fileName)] = toYAML(f.fields)
	}
	return Tree{g.files, source}
}

// fields is a YAML map.
type fields = map[string]any

type generator struct {
	*rand.Rand
	root    string
	files   map[string]string
	folders []*folder
	// serial makes names unique.
	serial int
	// takesRisks allows the choices that Kustomize often refuses. Together they would leave few large trees valid.
	takesRisks bool
}

// folder is a kustomization or a component.
type folder struct {
	dir, fileName string
	fields        fields
	// objects are those that its patches can select, by their original names.
	objects []object
}

type object struct{ apiVersion, kind, name string }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) risks(oneIn int) bool { return g.takesRisks && g.oneIn(oneIn) }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// some picks at least one item.
func some[T any](g *generator, from ...T) []T {
	g.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:1+g.IntN(len(from))]
}

func (g *generator) name(stem string) string {
	g.serial++
	return fmt.Sprint(stem, g.serial)
}

func toYAML(value any) string {
	text, err := yaml.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// add appends to a list of the kustomization file.
func (f *folder) add(field string, entry any) {
	list, _ := f.fields[field].([]any)
	f.fields[field] = append(list, entry)
}

// put writes a new file in a folder, and returns its name.
func (g *generator) put(f *folder, stem, text string) string {
	name := g.name(stem) + ".yaml"
	if g.oneIn(20) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	g.files[path.Join(f.dir, name)] = text
	return name
}

func (g *generator) newFolder(dir string) *folder {
	f := &folder{dir: dir, fileName: pick(g, "kustomization.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization"), fields: fields{}}
	g.folders = append(g.folders, f)
	return f
}

// sibling returns the folder that name, which starts with ../, refers to from any other.
func (g *generator) sibling(name string) string { return path.Join(g.root, "overlay", name) }

func (g *generator) kustomization(dir string, depth int) *folder {
	f := g.newFolder(dir)
	for range min(depth, 1+g.IntN(2)) {
		g.addBase(f, depth-1)
	}
	if depth == 0 || g.oneIn(2) {
		g.addResources(f)
	}
	g.addGenerators(f)
	if g.oneIn(5) {
		f.add("components", g.component(f))
	}
	g.addTransformers(f)
	return f
}

func (g *generator) addBase(f *folder, depth int) {
	name := g.name("../base")
	base := g.kustomization(g.sibling(name), depth)
	if !g.oneIn(6) {
		f.add(pick(g, "resources", "resources", "resources", "bases"), name)
		f.objects = append(f.objects, base.objects...)
		return
	}
	// The base is included twice, so only a patch with a target can select its objects.
	for range 2 {
		tenantName := g.name("../tenant")
		tenant := g.newFolder(g.sibling(tenantName))
		tenant.fields = fields{"resources": []any{name}, "namePrefix": g.name("t") + "-", "namespace": g.name("tenant")}
		f.add("resources", tenantName)
	}
}

// component makes a component for parent, and returns its entry.
func (g *generator) component(parent *folder) string {
	name := g.name("../component")
	f := g.newFolder(g.sibling(name))
	f.fields["apiVersion"], f.fields["kind"], f.objects = "kustomize.config.k8s.io/v1alpha1", "Component", slices.Clone(parent.objects)
	g.addResources(f)
	g.addGenerators(f)
	g.addTransformers(f)
	parent.objects = f.objects
	return name
}

// overrides makes an Application's kustomize settings.
func (g *generator) overrides(top *folder) *application.Kustomize {
	k := &application.Kustomize{}
	options := []func(){
		func() { k.NamePrefix = "app-" },
		func() { k.NameSuffix = "-app" },
		func() { k.Namespace = "from-app" },
		func() {
			k.Images = some(g, "nginx:9", "redis=mirror.example/redis", "busybox=*:3", "registry.example:5000/tool@sha256:0123", "other=x:*")
		},
		func() {
			if o, ok := g.find(top, "Deployment"); ok {
				k.Replicas = []application.Replica{{Name: o.name, Count: "6"}}
			}
		},
		func() {
			k.CommonLabels = map[string]string{pick(g, "team", "owner"): pick(g, "app", "1", "true")}
			k.ForceCommonLabels, k.LabelWithoutSelector = g.oneIn(2), g.oneIn(2)
			k.LabelIncludeTemplates = g.oneIn(3) && (k.LabelWithoutSelector || g.oneIn(4))
		},
		func() {
			k.CommonAnnotations, k.ForceCommonAnnotations = map[string]string{pick(g, "note", "link"): pick(g, "a: b", "https://example.com/a,b", "010", `"quoted"`)}, g.oneIn(2)
		},
		func() {
			patch, _ := json.Marshal(fields{"target": fields{"kind": "Deployment"}, "patch": "- {op: add, path: /spec/minReadySeconds, value: 5}"})
			k.Patches = append(k.Patches, patch)
		},
		func() { k.Components = append(k.Components, g.component(top)) },
		func() { k.Components, k.IgnoreMissingComponents = append(k.Components, "../absent"), !g.risks(3) },
	}
	for _, option := range options {
		if g.oneIn(4) {
			option()
		}
	}
	return k
}

// find picks one of a folder's objects that has the kind, or any if kind is empty.
func (g *generator) find(f *folder, kind string) (object, bool) {
	matching := slices.DeleteFunc(slices.Clone(f.objects), func(o object) bool { return kind != "" && o.kind != kind })
	if len(matching) == 0 {
		return object{}, false
	}
	return pick(g, matching...), true
}

// forget keeps later choices from an object that a patch deletes or renames.
func (g *generator) forget(f *folder, o object) {
	if !g.risks(3) {
		f.objects = slices.DeleteFunc(f.objects, func(other object) bool { return other == o })
	}
}

// addMistake adds something that Kustomize usually refuses.
func (g *generator) addMistake(f *folder) {
	resource := func(text string) func() { return func() { f.add("resources", g.put(f, "wrong", text)) } }
	entry := func(field string, value any) func() { return func() { f.add(field, value) } }
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: twin}\n"
	pick(g,
		resource(account+"secrets: [\n"),
		resource(account+"---\n"+account),
		resource(account+"kind: ServiceAccount\n"),
		resource("apiVersion: v1\nkind: ServiceAccount\nmetadata: {generateName: a-}\n"),
		resource("- a list\n"),
		entry("resources", "absent.yaml"),
		entry("resources", "../overlay"),
		entry("components", "../overlay"),
		entry("namePrefx", "a"),
		entry("patches", fields{"patch": account}),
		entry("patches", fields{"target": fields{"name": ".*"}, "patch": "- {op: remove, path: /absent}"}),
		entry("replicas", fields{"name": "absent", "count": 1}),
		entry("configMapGenerator", fields{"name": "absent", "behavior": "merge"}),
		entry("configMapGenerator", fields{"name": "twice", "literals": []string{"a=1", "a=2"}}),
		entry("helmCharts", fields{"name": "absent"}),
		func() {
			outside := &folder{dir: g.root}
			f.add("resources", "../"+g.put(outside, "outside", account))
		},
	)()
}
