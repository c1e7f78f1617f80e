package lookup

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// objects is the content of a lookup file, which replaces a live cluster. It is sorted as an API server would list it.
type objects []*manifest.Document

func openFile(tree *source.Tree, name string) (finder, error) {
	content, err := tree.Reader().ReadFile(name)
	if err != nil {
		return nil, err
	}
	parts, err := yamlfile.Parts(name, content.Data)
	if err != nil {
		return nil, err
	}
	var all objects
	for _, part := range parts {
		parsed, err := manifest.Parse(part.Text)
		if err == nil && slices.ContainsFunc(parsed.Documents, func(d *manifest.Document) bool { return d.APIVersion == "" || d.Kind == "" || d.Name == "" }) {
			err = errors.New("an object lacks apiVersion, kind or metadata.name")
		}
		if err != nil {
			line, cause := yamlfile.SplitError(err)
			return nil, fmt.Errorf("line %d: %s", part.LinesBefore+max(line, yamlfile.RootNode(part.Text).Line(), 1), cause)
		}
		all = append(all, parsed.Documents...)
	}
	// A failed export leaves an empty file, which must not be mistaken for an empty cluster.
	if len(all) == 0 && !bytes.Contains(content.Data, []byte("items")) {
		return nil, errors.New("the file is empty; for a cluster with no objects, write items: []")
	}
	// If an object appears twice, the last one wins, as with kubectl apply.
	slices.Reverse(all)
	order := func(a, b *manifest.Document) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b *manifest.Document) bool { return order(a, b) == 0 }).find, nil
}

// find treats an object without a namespace as cluster-scoped.
func (all objects) find(q helm.Query) (map[string]any, error) {
	items := []any{}
	for _, d := range all {
		inScope := d.Namespace == "" || d.Namespace == q.Namespace || q.Namespace == "" && q.Name == ""
		if d.APIVersion != q.APIVersion || d.Kind != q.Kind || !inScope || q.Name != "" && d.Name != q.Name {
			continue
		}
		object, err := asStored(d)
		if err != nil || q.Name != "" {
			return object, err
		}
		items = append(items, object)
	}
	if q.Name != "" {
		return map[string]any{}, nil
	}
	return map[string]any{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "metadata": map[string]any{}, "items": items}, nil
}

// asStored moves a Secret's stringData into its data, as an API server does.
func asStored(d *manifest.Document) (object map[string]any, err error) {
	if err := kubejson.Unmarshal(d.JSON, &object); err != nil {
		return nil, err
	}
	plain, _ := object["stringData"].(map[string]any)
	if d.Kind != "Secret" || len(plain) == 0 {
		return object, nil
	}
	data, _ := object["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		text, isText := value.(string)
		if !isText {
			return nil, fmt.Errorf("stringData.%s of %s must be quoted", key, d.Label())
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	object["data"] = data
	delete(object, "stringData")
	return object, nil
}
