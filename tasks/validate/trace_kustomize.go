package validate

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// addInlinePatches adds the patches that a kustomization or a transformer's configuration has in its strings.
func (p *parsedFile) addInlinePatches(d document) {
	entries := slices.Concat(items(d.At("patchesStrategicMerge")), items(d.At("patches")), items(d.At("patchesJson6902")), items(d.At("transformers")))
	if d.At("apiVersion").Text() == konfig.BuiltinPluginApiVersion {
		entries = append(entries, d.Node)
	}
	for _, entry := range entries {
		text := entry
		if patch := entry.At("patch"); patch.Exists() {
			text = patch
		}
		// A block scalar starts on the line after its key, and any other string on the same line.
		linesBefore := d.linesBefore + text.Line()
		if !strings.Contains(text.Text(), "\n") && !bytes.HasSuffix(bytes.TrimRight(lineOf(p.text, linesBefore), "-+ \r\n"), []byte("|")) {
			linesBefore--
		}
		before := len(p.documents)
		p.addText([]byte(text.Text()), linesBefore)
		for _, patch := range p.documents[before:] {
			p.targets[patch] = entry.At("target")
		}
	}
}

func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}

// maySelect reports whether a patch's target may be the object, which may have been given a prefix or a suffix since.
func maySelect(target yamlfile.Node, object *decodedObject) bool {
	kind, _ := regexp.MatchString("^(?:"+target.At("kind").Text()+")$|^$", object.Kind) // Kustomize has compiled both.
	name, _ := regexp.MatchString(target.At("name").Text(), object.Name)
	return name && (kind || !target.At("kind").Exists())
}

var isNamePart = regexp.MustCompile(`^[a-z0-9.-]*$`)

// inKustomization returns the line at which a kustomization's own fields, other than its patches, give a field its value, or 0.
func inKustomization(name string, file *parsedFile, field objectField) int {
	text, isScalar := scalarText(field.value)
	if !isScalar || field.isParent || len(field.keys) < 2 || len(file.documents) == 0 || !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return 0
	}
	k, key, parent := file.documents[0], field.lastKey(), field.keys[len(field.keys)-2]
	// within returns a field of each item of a list.
	within := func(list string, keys ...string) (nodes []yamlfile.Node) {
		for _, item := range items(k.At(list)) {
			nodes = append(nodes, item.At(keys...))
		}
		return nodes
	}
	var nodes []yamlfile.Node
	sets := func(written string) bool { return written == text }
	switch {
	case parent == "labels" || parent == "matchLabels" || parent == "selector":
		nodes = append(within("labels", "pairs", key), k.At("commonLabels", key))
	case parent == "annotations":
		nodes = append(nodes, k.At("commonAnnotations", key))
	case key == "namespace":
		nodes = append(nodes, k.At("namespace"))
	case key == "replicas":
		nodes = within("replicas", "count")
	case key == "image":
		nodes = slices.Concat(within("images", "newTag"), within("images", "digest"), within("images", "newName"))
		sets = func(written string) bool {
			return strings.HasSuffix(text, ":"+written) || strings.HasSuffix(text, "@"+written) || strings.HasPrefix(text+":", written+":")
		}
	case key == "name" && parent == "metadata":
		nodes = append(nodes, k.At("namePrefix"), k.At("nameSuffix"))
		sets = func(written string) bool { return strings.Contains(text, written) && !isNamePart.MatchString(written) }
	}
	for _, node := range slices.Concat(nodes, within("replacements", "sourceValue")) {
		if node.Text() != "" && sets(node.Text()) {
			return k.linesBefore + node.Line()
		}
	}
	return 0
}
