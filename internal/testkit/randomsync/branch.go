package randomsync

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	kindApplication = "Application"
	kindSet         = "ApplicationSet"
	kindNamespace   = "Namespace"
	kindCRD         = "CustomResourceDefinition"

	argoNamespace     = "argocd"
	finalizer         = "resources-finalizer.argocd.argoproj.io"
	optionsAnnotation = "argocd.argoproj.io/sync-options"

	// BootstrapFile is the one file of the branch that a person applies.
	BootstrapFile = "argocd/bootstrap/manifest.yaml"
)

// Key identifies an object in a cluster.
type Key struct{ Kind, Namespace, Name string }

func (k Key) String() string { return path.Join(k.Kind, k.Namespace, k.Name) }

func applicationKey(name string) Key { return Key{kindApplication, argoNamespace, name} }

func isClusterScoped(kind string) bool { return kind == kindNamespace || kind == kindCRD }

// in returns the key that an object gets in an Application with the given destination namespace.
func (k Key) in(namespace string) Key {
	if !isClusterScoped(k.Kind) {
		k.Namespace = cmp.Or(k.Namespace, namespace)
	}
	return k
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Namespace, other.Namespace))
}

func sortedKeys[T any](m map[Key]T) []Key { return slices.SortedFunc(maps.Keys(m), Key.compare) }

// Object has the parts of an object that decide what Argo CD creates and deletes.
type Object struct {
	Key
	settings
	// generates are the Applications of an ApplicationSet.
	generates []Object

	// The fields below are set only in a cluster.

	UID string
	// trackedBy is the Application in its tracking annotation, and ownedBy the ApplicationSet in its owner reference.
	trackedBy, ownedBy string
}

type settings struct {
	noPrune, noDelete bool
	// These are an Application's.
	hasFinalizer, recurses bool
	folder, destination    string
	// fails is true for an ApplicationSet whose template fails.
	fails bool
}

func (o Object) sameManifest(other Object) bool {
	return o.Key == other.Key && o.settings == other.settings && slices.EqualFunc(o.generates, other.generates, Object.sameManifest)
}

// IsManaged reports whether an object of a cluster came from the branch.
func (o Object) IsManaged() bool {
	return o.trackedBy != "" || o.Kind == kindApplication || o.Kind == kindSet || o.Kind == kindCRD && strings.HasSuffix(o.Name, crdGroup)
}

type document struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     struct {
		Source struct {
			Path      string
			Directory struct{ Recurse bool }
		}
		Destination   struct{ Namespace string }
		Generators    []struct{ List struct{ Elements []document } }
		TemplatePatch string
	}
}

// ParseObject reads the JSON of a manifest or a live object.
func ParseObject(text []byte) (Object, error) {
	var d document
	err := json.Unmarshal(text, &d)
	return d.object(), err
}

func (d document) object() Object {
	options := strings.Split(d.Metadata.Annotations[optionsAnnotation], ",")
	o := Object{Key: Key{d.Kind, d.Metadata.Namespace, d.Metadata.Name}, UID: string(d.Metadata.UID), settings: settings{
		noPrune: slices.Contains(options, "Prune=false"), noDelete: slices.Contains(options, "Delete=false"),
		hasFinalizer: slices.Contains(d.Metadata.Finalizers, finalizer), recurses: d.Spec.Source.Directory.Recurse,
		folder: d.Spec.Source.Path, destination: d.Spec.Destination.Namespace, fails: strings.Contains(d.Spec.TemplatePatch, "{{ fail "),
	}}
	o.trackedBy, _, _ = strings.Cut(d.Metadata.Annotations["argocd.argoproj.io/tracking-id"], ":")
	for _, owner := range d.Metadata.OwnerReferences {
		o.ownedBy = owner.Name
	}
	for i := 0; i < len(d.Spec.Generators) && !o.fails; i++ {
		for _, element := range d.Spec.Generators[i].List.Elements {
			element.Kind, element.Metadata.Namespace = kindApplication, argoNamespace
			o.generates = append(o.generates, element.object())
		}
	}
	return o
}

// Branch is a commit of the rendered branch, as Argo CD reads it.
type Branch struct {
	// folders has the objects in the files of each folder.
	folders map[string][]Object
	// declared has each object that the bootstrap file leads to, once for each Application or ApplicationSet that applies it.
	// The fields trackedBy and ownedBy say which.
	declared map[Key][]Object
	// byContent saves parsing the same file in the next commit.
	byContent map[string][]Object
}

// next reads the commit that follows b. It is an error if an Application points at a folder that the commit lacks.
func (b Branch) next(files Files) (Branch, error) {
	next := Branch{folders: map[string][]Object{}, declared: map[Key][]Object{}, byContent: map[string][]Object{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		objects, known := b.byContent[files[name]]
		if !known && path.Ext(name) == ".yaml" {
			var err error
			if objects, err = parseFile(files[name]); err != nil {
				return next, fmt.Errorf("%s: %w", name, err)
			}
		}
		next.byContent[files[name]], next.folders[path.Dir(name)] = objects, append(next.folders[path.Dir(name)], objects...)
	}
	return next, next.declare(next.folders[path.Dir(BootstrapFile)])
}

func parseFile(content string) (objects []Object, _ error) {
	for text := range strings.SplitSeq(content, "\n---\n") {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return nil, err
		}
		o, err := ParseObject(asJSON)
		if err != nil {
			return nil, err
		}
		if o.Kind != "" {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (b Branch) declare(objects []Object) error {
	for _, o := range objects {
		if b.declared[o.Key] = append(b.declared[o.Key], o); len(b.declared[o.Key]) > 1 && (o.Kind == kindApplication || o.Kind == kindSet) {
			return fmt.Errorf("%s is on the branch twice", o.Key)
		}
		below, readable := b.wantedBy(o)
		if o.Kind == kindApplication && !readable {
			return fmt.Errorf("%s points at %q, which the branch lacks", o.Key, o.folder)
		}
		if err := b.declare(below); err != nil {
			return err
		}
	}
	return nil
}

// wantedBy returns the objects that an Application applies or an ApplicationSet generates. It returns false if there is an
// error, after which Argo CD changes nothing, and for any other kind.
func (b Branch) wantedBy(owner Object) (objects []Object, ok bool) {
	switch owner.Kind {
	case kindSet:
		for _, o := range owner.generates {
			o.ownedBy = owner.Name
			objects = append(objects, o)
		}
		return objects, !owner.fails
	case kindApplication:
		folders := []string{owner.folder}
		if owner.recurses {
			folders = slices.DeleteFunc(slices.Sorted(maps.Keys(b.folders)), func(name string) bool { return !strings.HasPrefix(name+"/", owner.folder+"/") })
		}
		for _, folder := range folders {
			inFolder, exists := b.folders[folder]
			ok = ok || exists
			for _, o := range inFolder {
				o.Key, o.trackedBy = o.in(owner.destination), owner.Name
				objects = append(objects, o)
			}
		}
	}
	return objects, ok
}

// Has reports whether the bootstrap file leads to the object.
func (b Branch) Has(key Key) bool { return len(b.declared[key]) > 0 }

// above returns the Applications and ApplicationSets that lead to an object.
func (b Branch) above(key Key) (owners []Key) {
	for _, o := range b.declared[key] {
		if owner := o.owner(); owner.Name != "" {
			owners = append(append(owners, owner), b.above(owner)...)
		}
	}
	return owners
}

func (o Object) owner() Key {
	if o.ownedBy != "" {
		return Key{kindSet, argoNamespace, o.ownedBy}
	}
	return applicationKey(o.trackedBy)
}

// String draws the branch as a tree.
func (b Branch) String() string {
	var out strings.Builder
	var draw func(objects []Object, indent string)
	draw = func(objects []Object, indent string) {
		for _, o := range objects {
			out.WriteString(indent + o.String())
			for _, note := range []struct {
				applies bool
				text    string
			}{{o.hasFinalizer, "finalizer"}, {o.noPrune, "Prune=false"}, {o.noDelete, "Delete=false"}, {o.fails, "failing"}} {
				if note.applies {
					out.WriteString(" " + note.text)
				}
			}
			out.WriteString("\n")
			below, _ := b.wantedBy(o)
			draw(below, indent+"  ")
		}
	}
	draw(b.folders[path.Dir(BootstrapFile)], "  ")
	return out.String()
}
