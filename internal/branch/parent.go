package branch

import (
	"bytes"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// Child is an Argo CD Application in a parent's manifests that points at a folder of the branch.
type Child struct {
	*manifest.Document
	ID application.ID
	// Set is the ApplicationSet that lists it. It is empty if the child is an object of its own.
	Set string
}

// ParentObjects is a parent's manifests, with the children and ApplicationSets among them.
type ParentObjects struct {
	Objects  []manifest.Object
	Children []Child
	Sets     map[string]*manifest.Document
	// ForPlugin is true if the files were written for argocd-vault-plugin.
	ForPlugin bool

	byID map[application.ID]Child
}

// Child returns the child that points at an Application's folder.
func (p ParentObjects) Child(id application.ID) (Child, bool) {
	child, found := p.byID[id]
	return child, found
}

// ReadParent parses an Application's manifests as those of a parent.
func ReadParent(blobs Reader, files []File) (ParentObjects, error) {
	objects, err := ParseFiles(blobs, files)
	if err != nil {
		return ParentObjects{}, err
	}
	p, err := findChildren(objects)
	if err != nil || len(files) == 0 {
		return p, err
	}
	content, err := blobs.Get(files[0].Blob)
	p.ForPlugin = bytes.HasPrefix(content, []byte(pluginHeader))
	return p, err
}

func findChildren(objects []manifest.Object) (ParentObjects, error) {
	p := ParentObjects{Objects: objects, Sets: map[string]*manifest.Document{}, byID: map[application.ID]Child{}}
	for _, object := range objects {
		if !argoapp.IsApplicationOrSet(object) {
			continue
		}
		fields, err := object.Fields()
		if err != nil {
			return p, err
		}
		applications, set := []any{fields}, ""
		if argoapp.IsSet(object.Document) {
			set = argoapp.SetName(object.Document)
			p.Sets[set], applications = object.Document, listElements(fields)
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
				return p, err
			}
			if document.Name == at.id.Name {
				p.byID[at.id] = Child{document, at.id, set}
				p.Children = append(p.Children, p.byID[at.id])
			}
		}
	}
	return p, nil
}

// readOwners finds each child's owner in the parents' files. It is the fallback for when the state doesn't have it.
func readOwners(blobs Reader, files Files) (ownership.Owners, error) {
	owners := ownership.Owners{}
	for _, at := range files.Paths() {
		parent := locate(at.Path)
		if parent.role != manifestFile {
			continue
		}
		content, err := blobs.Get(files[at])
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(content, []byte("\nkind: Application")) {
			continue
		}
		p, err := findChildren(parseObjects(content))
		if err != nil {
			return nil, err
		}
		for _, child := range p.Children {
			if child.ID != parent.id {
				owners[child.ID] = ownership.Owner{Cluster: parent.id.Cluster, Name: parent.id.Name, Set: child.Set}
			}
		}
	}
	return owners, nil
}

const (
	// listPatch turns a list element into an Application. It also marks the ApplicationSets that Sluice wrote, so it can never change.
	listPatch = `{{ pick . "metadata" "spec" | toJson }}`
	// haltPatch fails on purpose. Only after an error does the controller leave the Applications alone, whatever its policy.
	haltPatch = `{{ fail "Sluice has not published this ApplicationSet yet: see its report" }}`
)

// listElements returns the Applications in an ApplicationSet that WithListGenerator made, and nil for any other.
func listElements(set map[string]any) []any {
	spec := ensureMap(set, "spec")
	generators, _ := spec["generators"].([]any)
	if spec["templatePatch"] != listPatch || len(generators) != 1 {
		return nil
	}
	generator, _ := generators[0].(map[string]any)
	elements, _, _ := unstructured.NestedFieldNoCopy(generator, "list", "elements")
	list, _ := elements.([]any)
	return list
}

// IsRewrittenSet reports whether WithListGenerator made the ApplicationSet.
func IsRewrittenSet(set *manifest.Document) bool {
	fields, err := set.Fields()
	return err == nil && listElements(fields) != nil
}

// WithListGenerator rewrites an ApplicationSet to generate exactly these children. It keeps its name and policies, and therefore
// its live Applications.
func WithListGenerator(set *manifest.Document, children []Child) (*manifest.Document, error) {
	elements := []any{}
	for _, child := range children {
		fields, err := child.Fields()
		if err != nil {
			return nil, err
		}
		elements = append(elements, fields)
	}
	return replaceGenerators(set, elements, listPatch)
}

// WithFailingTemplate rewrites an ApplicationSet so that the controller neither creates nor deletes any Application.
func WithFailingTemplate(set *manifest.Document) (*manifest.Document, error) {
	return replaceGenerators(set, []any{map[string]any{"metadata": map[string]any{"name": set.Name}}}, haltPatch)
}

func replaceGenerators(set *manifest.Document, elements []any, patch string) (*manifest.Document, error) {
	fields, err := set.Fields()
	if err != nil {
		return nil, err
	}
	spec := ensureMap(fields, "spec")
	delete(spec, "goTemplateOptions")
	spec["goTemplate"], spec["templatePatch"] = true, patch
	spec["generators"] = []any{map[string]any{"list": map[string]any{"elements": elements}}}
	spec["template"] = map[string]any{
		"metadata": map[string]any{"name": "{{ .metadata.name }}"},
		// A patch can't set the project.
		"spec": map[string]any{"project": `{{ dig "spec" "project" "" . }}`, "destination": map[string]any{}},
	}
	// Each element already has the finalizers that it was generated with, and the controller must not add any.
	ensureMap(spec, "syncPolicy")["preserveResourcesOnDeletion"] = true
	return manifest.New(fields)
}
