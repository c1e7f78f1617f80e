package branch

import (
	"bytes"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// pointer is a child's Argo CD Application in its parent's output.
type pointer struct {
	*manifest.Document
	target application.ID
	// set is the ApplicationSet that lists it, and is empty if it is an object of its own.
	set string
}

// brood is a parent's output, and the pointers and sets in it.
type brood struct {
	objects  []manifest.Object
	pointers []pointer
	sets     map[string]*manifest.Document
}

func readBrood(objects []manifest.Object) (*brood, error) {
	b := &brood{objects: objects, sets: map[string]*manifest.Document{}}
	for _, object := range objects {
		if !argoapp.Gives(object) {
			continue
		}
		fields, err := object.Fields()
		if err != nil {
			return nil, err
		}
		applications, set := []any{fields}, ""
		if argoapp.IsSet(object.Document) {
			set = argoapp.SetName(object.Document)
			b.sets[set], applications = object.Document, elementsOf(fields)
		}
		for _, element := range applications {
			fields, _ := element.(map[string]any)
			folder, _, _ := unstructured.NestedString(fields, "spec", "source", "path")
			at := locate(path.Join(folder, manifestName))
			if at.role != manifestFile {
				continue
			}
			document, err := manifest.New(fields)
			if err != nil {
				return nil, err
			}
			if document.Name == at.id.Name {
				b.pointers = append(b.pointers, pointer{document, at.id, set})
			}
		}
	}
	return b, nil
}

// broodOf reads a parent's files as Sluice last wrote them. a may be nil.
func (p *planner) broodOf(a *published) (*brood, error) {
	var ids []string
	for _, at := range (&step{old: a}).manifests() {
		ids = append(ids, p.from.Written[at])
	}
	objects, err := p.fleet.parse(ids)
	if err != nil {
		return nil, err
	}
	return readBrood(objects)
}

// ownersIn reads from files which parent points at which Application. It stands in for the state.
func ownersIn(store Store, files Files) (map[application.ID]ownership.Owner, error) {
	owners := map[application.ID]ownership.Owner{}
	for _, at := range files.Places() {
		parent := locate(at.Path)
		if parent.role != manifestFile {
			continue
		}
		content, err := store.Get(files[at])
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(content, []byte("\nkind: Application")) {
			continue
		}
		b, err := readBrood(parseObjects(content))
		if err != nil {
			return nil, err
		}
		for _, child := range b.pointers {
			if child.target != parent.id {
				owners[child.target] = ownership.Owner{Cluster: parent.id.Cluster, Name: parent.id.Name, Set: child.set}
			}
		}
	}
	return owners, nil
}

func setLabel(set string) string {
	_, name, _ := strings.Cut(set, "/")
	return name
}

const (
	// listPatch makes an Application of an element. It also marks a set as one that Sluice wrote, so it can never change.
	listPatch = `{{ pick . "metadata" "spec" | toJson }}`
	// An error is the one state in which the controller leaves a set's Applications alone, whatever its policy.
	haltPatch = `{{ fail "Sluice has not published this ApplicationSet yet: see its report" }}`
)

// elementsOf returns nothing for a set that Sluice didn't write.
func elementsOf(set map[string]any) []any {
	spec := child(set, "spec")
	generators, _ := spec["generators"].([]any)
	if spec["templatePatch"] != listPatch || len(generators) != 1 {
		return nil
	}
	generator, _ := generators[0].(map[string]any)
	elements, _, _ := unstructured.NestedFieldNoCopy(generator, "list", "elements")
	list, _ := elements.([]any)
	return list
}

func listsPointers(set *manifest.Document) bool {
	fields, err := set.Fields()
	return err == nil && elementsOf(fields) != nil
}

// listing returns a set that generates just these pointers. It keeps its name and policies, and so its live Applications.
func listing(set *manifest.Document, pointers []pointer) (*manifest.Document, error) {
	elements := []any{}
	for _, e := range pointers {
		fields, err := e.Fields()
		if err != nil {
			return nil, err
		}
		elements = append(elements, fields)
	}
	return regenerate(set, elements, listPatch)
}

// halted returns a set that does nothing.
func halted(set *manifest.Document) (*manifest.Document, error) {
	return regenerate(set, []any{map[string]any{"metadata": map[string]any{"name": set.Name}}}, haltPatch)
}

func regenerate(set *manifest.Document, elements []any, patch string) (*manifest.Document, error) {
	fields, err := set.Fields()
	if err != nil {
		return nil, err
	}
	spec := child(fields, "spec")
	delete(spec, "goTemplateOptions")
	spec["goTemplate"], spec["templatePatch"] = true, patch
	spec["generators"] = []any{map[string]any{"list": map[string]any{"elements": elements}}}
	spec["template"] = map[string]any{
		"metadata": map[string]any{"name": "{{ .metadata.name }}"},
		// A patch can't set the project.
		"spec": map[string]any{"project": `{{ dig "spec" "project" "" . }}`, "destination": map[string]any{}},
	}
	// Each element has the finalizers that it was generated with, and the controller must add none.
	child(spec, "syncPolicy")["preserveResourcesOnDeletion"] = true
	return manifest.New(fields)
}
