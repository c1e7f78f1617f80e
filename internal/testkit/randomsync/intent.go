package randomsync

import (
	"fmt"
	"slices"
	"strings"
)

// Files maps paths to contents.
type Files map[string]string

const (
	rootName = "root"
	// rootSet is the only ApplicationSet that Applications move into and out of. Another may be left behind by a
	// parent without a finalizer, and would then fight the new owner for ever.
	rootSet  = "fleet"
	crdGroup = "example.com"
	// SharedNamespace is named by some objects themselves. It must exist before the first sync.
	SharedNamespace = "shared"
)

// intent is a repository as its authors mean it, whatever is wrong with its files.
type intent struct {
	apps    []app
	sets    []set
	objects []object
	// retired are files that no Application leads to.
	retired Files
}

// app is listed by a set, or else by its parent's folder, or else by a file of its own.
type app struct {
	name, parent, set string
	// folder stays the same when the Application is renamed.
	folder, namespace string
	finalizer         bool
	options           string
	// brokenFile is what is wrong with its manifest, and brokenFolder with what it renders.
	brokenFile, brokenFolder fault
}

type set struct {
	name, parent string
	finalizer    bool
	broken       fault
}

// object has a name that no other object of its kind has.
type object struct {
	kind, name, app string
	// namespace is empty for the Application's.
	namespace, options string
}

type fault string

const (
	badSyntax     fault = "bad syntax"
	misspeltKind  fault = "a misspelt kind"
	lostSeparator fault = "a lost separator"
	lfsPointer    fault = "a Git LFS pointer"
	invalidObject fault = "an invalid object"
	missingFolder fault = "a wrong path"
)

func (s intent) clone() intent {
	s.apps, s.sets, s.objects = slices.Clone(s.apps), slices.Clone(s.sets), slices.Clone(s.objects)
	return s
}

func (s intent) app(name string) *app {
	if i := slices.IndexFunc(s.apps, func(a app) bool { return a.name == name }); i >= 0 {
		return &s.apps[i]
	}
	return nil
}

func (s intent) set(name string) *set {
	if i := slices.IndexFunc(s.sets, func(s set) bool { return s.name == name }); i >= 0 {
		return &s.sets[i]
	}
	return nil
}

// isBelow reports whether the Application name is ancestor or one of its descendants.
func (s intent) isBelow(name, ancestor string) bool {
	for ; name != "" && name != ancestor; name = s.parentOf(*s.app(name)) {
	}
	return name != ""
}

func (s intent) parentOf(a app) string {
	if a.set != "" {
		return s.set(a.set).parent
	}
	return a.parent
}

func (s intent) isBroken() bool {
	return slices.ContainsFunc(s.apps, func(a app) bool { return a.brokenFolder != "" || a.brokenFile != "" && a.set == "" }) ||
		slices.ContainsFunc(s.sets, func(s set) bool { return s.broken != "" })
}

// isHidden reports whether a broken file keeps Sluice from finding an Application.
func (s intent) isHidden(a app) bool {
	if a.set == "" && a.brokenFile != "" || a.set != "" && s.set(a.set).broken != "" {
		return true
	}
	parent := s.app(s.parentOf(a))
	return parent != nil && (s.isHidden(*parent) || s.failsToRender(*parent))
}

func (s intent) failsToRender(a app) bool {
	return a.brokenFolder != "" && a.brokenFolder != invalidObject ||
		slices.ContainsFunc(s.apps, func(child app) bool { return child.parent == a.name && child.brokenFile != "" }) ||
		slices.ContainsFunc(s.sets, func(set set) bool { return set.parent == a.name && set.broken != "" })
}

// keys returns what the repository would deploy if none of its files were broken.
func (s intent) keys() map[Key]bool {
	keys := map[Key]bool{}
	for _, a := range s.apps {
		keys[applicationKey(a.name)] = true
	}
	for _, set := range s.sets {
		keys[Key{kindSet, argoNamespace, set.name}] = true
	}
	for _, o := range s.objects {
		keys[Key{o.kind, o.namespace, o.name}.in(s.app(o.app).namespace)] = true
	}
	return keys
}

// files writes the repository, apart from its configuration.
func (s intent) files(url string) Files {
	files := Files{}
	for name, content := range s.retired {
		files[name] = content
	}
	// Git has no empty folders.
	files["standalone/README.md"] = ""
	for _, a := range s.apps {
		files[a.folder+"/README.md"] = ""
		if a.set == "" {
			files[s.fileOf(a)] = a.brokenFile.spoil(a.manifest(url))
		}
		if a.brokenFolder != "" && a.brokenFolder != missingFolder {
			files[a.folder+"/broken.yaml"] = a.brokenFolder.spoil(object{kind: "Deployment", name: "broken-" + a.name}.manifest())
		}
	}
	for _, set := range s.sets {
		files[s.app(set.parent).folder+"/"+set.name+".yaml"] = set.broken.spoil(s.setManifest(set, url))
	}
	for _, o := range s.objects {
		a := s.app(o.app)
		if name := a.folder + "/objects.yaml"; a.brokenFolder == lfsPointer {
			files[name] = lfsPointer.spoil("")
		} else if a.brokenFolder == lostSeparator {
			files[name] += o.manifest()
		} else {
			files[name] += "---\n" + o.manifest()
		}
	}
	return files
}

func (s intent) fileOf(a app) string {
	switch {
	case a.name == rootName:
		return "root.yaml"
	case a.parent == "":
		return "standalone/" + a.name + ".yaml"
	}
	return s.app(a.parent).folder + "/" + a.name + ".yaml"
}

func (f fault) spoil(manifest string) string {
	switch f {
	case badSyntax:
		return manifest + "status: [\n"
	case misspeltKind:
		return strings.Replace(manifest, "kind: Application", "kind: Applicaion", 1)
	case lostSeparator:
		return manifest + object{kind: "ConfigMap", name: "appended"}.manifest()
	case lfsPointer:
		return "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 120\n"
	case invalidObject:
		return strings.Replace(manifest, "spec: {", "spec: {replicas: two, ", 1)
	}
	return manifest
}

func annotations(options string) string {
	if options == "" {
		return ""
	}
	return fmt.Sprintf(", annotations: {%s: %q}", optionsAnnotation, options)
}

func (a app) path() string {
	if a.brokenFolder == missingFolder {
		return a.folder + "-misspelt"
	}
	return a.folder
}

// spec makes Argo CD carry out every change by itself. It retries, because a namespace may still be terminating.
func spec(url, path, namespace string) string {
	return fmt.Sprintf(`{project: default, source: {repoURL: %q, targetRevision: main, path: %q}, `+
		`destination: {server: "https://kubernetes.default.svc", namespace: %q}, syncPolicy: {automated: {prune: true, selfHeal: true, allowEmpty: true}, `+
		`syncOptions: [CreateNamespace=true], retry: {limit: 100, backoff: {duration: 2s, factor: 1}}}}`, url, path, namespace)
}

func (a app) manifest(url string) string {
	metadata := annotations(a.options)
	if a.finalizer {
		metadata += ", finalizers: [" + finalizer + "]"
	}
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd%s}\nspec: %s\n", a.name, metadata, spec(url, a.path(), a.namespace))
}

func (s intent) setManifest(set set, url string) string {
	var elements []string
	for _, a := range s.apps {
		if a.set == set.name {
			elements = append(elements, fmt.Sprintf("{app: %s, folder: %s, to: %s}", a.name, a.path(), a.namespace))
		}
	}
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s, namespace: argocd}
spec:
  generators: [{list: {elements: [%s]}}]
  syncPolicy: {preserveResourcesOnDeletion: %t}
  template:
    metadata: {name: "{{app}}"}
    spec: %s
`, set.name, strings.Join(elements, ", "), !set.finalizer, spec(url, "{{folder}}", "{{to}}"))
}

func (o object) manifest() string {
	const pods = "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: example.com/a:1}]}}"
	version, rest := "v1", ""
	switch o.kind {
	case "Deployment":
		version, rest = "apps/v1", "spec: {"+pods+"}\n"
	case "StatefulSet":
		version, rest = "apps/v1", "spec: {serviceName: a, "+pods+"}\n"
	case "PersistentVolumeClaim":
		rest = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
	case kindCRD:
		plural, group, _ := strings.Cut(o.name, ".")
		version, rest = "apiextensions.k8s.io/v1", fmt.Sprintf("spec: {group: %s, scope: Namespaced, names: {plural: %s, kind: K%[2]s}, "+
			"versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}\n", group, plural)
	}
	metadata := annotations(o.options)
	if o.namespace != "" {
		metadata += ", namespace: " + o.namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n%s", version, o.kind, o.name, metadata, rest)
}
