package validate

import (
	"bytes"
	"encoding/json"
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
func inKustomization(file *parsedFile, field objectField) int {
	text, isScalar := scalarText(field.value)
	if !isScalar || field.isParent || len(field.keys) < 2 || len(file.documents) == 0 || !file.isKustomization {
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
	// Argo CD fills its build environment into labels and annotations.
	mayBecome := func(written string) bool {
		return written == text || strings.Contains(written, "$ARGOCD_") || strings.Contains(written, "${ARGOCD_")
	}
	switch {
	case parent == "labels" || parent == "matchLabels" || parent == "selector":
		nodes, sets = append(within("labels", "pairs", key), k.At("commonLabels", key)), mayBecome
	case parent == "annotations":
		nodes, sets = append(nodes, k.At("commonAnnotations", key)), mayBecome
	case key == "namespace":
		nodes = append(nodes, k.At("namespace"))
	case key == "replicas":
		nodes = within("replicas", "count")
	case key == "image":
		nodes = slices.Concat(within("images", "newTag"), within("images", "digest"), within("images", "newName"), items(k.At("images")))
		sets = func(written string) bool {
			// An Application writes an image as NEW or OLD=NEW.
			written = written[strings.Index(written, "=")+1:]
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

// kustomizeEdits are the kustomize settings of a source, which Argo CD adds to its kustomization.
type kustomizeEdits struct {
	*parsedFile
	at origin
	// hasText is false if they were computed, so that at stands for each of their lines.
	hasText bool
}

// inEdits returns where the kustomize settings of the object's source give a field its value.
func (t *fieldTracer) inEdits(field objectField) origin {
	files := field.ChangedBy.Paths()
	if len(files) == 0 || field.isParent {
		return origin{}
	}
	for _, edits := range t.editsOf(path.Dir(files[0])) {
		if at := edits.find(edits.at.file, field, false); at.line > 0 && edits.hasText {
			return at
		} else if at.line > 0 {
			return edits.at
		}
	}
	return origin{}
}

// editsOf returns the settings for the kustomization in dir, those that win first.
func (t *fieldTracer) editsOf(dir string) []kustomizeEdits {
	all, isRead := t.edits[dir]
	if isRead {
		return all
	}
	add := func(text []byte, settings document, at origin, hasText bool) {
		file := newParsedFile(text, true)
		file.add(settings)
		all = append(all, kustomizeEdits{file, at, hasText})
	}
	app := t.result.App
	for _, name := range []string{path.Join(dir, ".argocd-source-"+app.Name+".yaml"), path.Join(dir, ".argocd-source.yaml")} {
		for _, d := range t.file(name).documents {
			add(t.file(name).text, document{d.At("kustomize"), d.linesBefore}, origin{file: name}, true)
		}
	}
	for i, s := range app.Sources {
		if s.Kustomize == nil || len(app.Sources) > 1 && !strings.HasSuffix("/"+dir, "/"+path.Clean(s.Path)) {
			continue
		}
		add(t.file(app.File).text, t.writtenSource(i, "kustomize"), origin{file: app.File}, true)
		// An ApplicationSet, a parent's chart or HCL may have computed them.
		applied, _ := json.Marshal(s.Kustomize) // It came from JSON.
		add(applied, document{Node: yamlfile.RootNode(applied)}, origin{file: app.File, line: app.Line}, false)
	}
	if t.edits == nil {
		t.edits = map[string][]kustomizeEdits{}
	}
	t.edits[dir] = all
	return all
}
