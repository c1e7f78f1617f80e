package validate

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/task"
)

// fieldTracer finds where one Application's files set the fields that have findings. It reads a file only when a finding needs it.
type fieldTracer struct {
	result task.Result
	files  map[string]*parsedFile
	values map[string]*chartValues
	edits  map[string][]kustomizeEdits
}

// origin is a place that sets a field. Its line is 0 if the place is unknown.
type origin struct {
	file string
	line int
	// hasValue is true if the field's value is written there, and not only its parent or another value.
	hasValue bool
}

// trace returns an object's findings with their positions and values.
func (t *fieldTracer) trace(object manifest.Object, outcome kube.Result) (findings []finding.Finding) {
	if len(outcome.Findings) == 0 {
		return nil
	}
	decoded := decodeObject(object)
	for _, f := range outcome.Findings {
		f = aboutObject(f, t.result, object)
		if about, ok := outcome.Fields[f.Message]; ok {
			f = t.traceField(f, decoded.field(about.Path), about.HasBadValue)
		}
		findings = append(findings, f)
	}
	return findings
}

func (t *fieldTracer) traceField(f finding.Finding, field objectField, showsValue bool) finding.Finding {
	f, isFromOverlay := overlay.LocateFinding(f, t.result.App.Overlays, field.Object, field.lastKey())
	var at origin
	if !isFromOverlay {
		if at = t.inEdits(field); at.file == "" {
			at = t.inManifests(field, append(field.ChangedBy.Paths(), field.File))
		}
	}
	if !isFromOverlay && !at.hasValue && cmp.Or(at.file, field.File) == field.File && strings.Contains("/"+field.File, "/templates/") {
		template, expression := inTemplate(t.file(field.File).asTemplate(), field)
		if template.line > 0 {
			at = template
		}
		if values := t.chartValues(field.File); !at.hasValue {
			text, _ := scalarText(field.value)
			showsValue = showsValue && !holdsSecret(text, values.secrets)
			if set := values.find(field, expression); set.line > 0 {
				f.Remedy += " The template is " + f.At(field.File, at.line).Position() + "."
				at = set
			}
		}
	}
	if at.line > 0 || at.file != "" && at.file != field.File {
		if f = f.At(at.file, at.line); at.file != field.File {
			f.RenderedBy = field.File
		}
	}
	// A template may have reshaped a decrypted, looked-up or sensitive value past recognition. What a file has in clear is none of those.
	if mayHaveSecrets := t.result.Decryption != nil || t.result.InputDigest == ""; showsValue && (at.hasValue || !mayHaveSecrets) {
		f.Value = field.shownValue()
	}
	return f
}

// inManifests returns the first of the files that has the field with its value. Failing that, it returns the nearest parent in the last
// file, which must be the object's own.
func (t *fieldTracer) inManifests(field objectField, files []string) (at origin) {
	for i, name := range files {
		isOwn := i == len(files)-1
		if field.isParent && !isOwn {
			continue
		}
		if at := t.file(name).find(name, field, isOwn); at.line > 0 {
			return at
		}
		if !isOwn {
			continue
		}
		if documents := t.file(name).documentsOf(field.decodedObject, true); len(documents) == 1 {
			node, _ := documents[0].follow(field)
			at = origin{file: name, line: documents[0].linesBefore + node.Line()}
		}
	}
	return at
}

// find returns where the file, which has that name, gives a field its value.
func (p *parsedFile) find(name string, field objectField, isOwn bool) origin {
	if line := inKustomization(p, field); line > 0 {
		// It may have only a part of the value.
		return origin{name, line, false}
	}
	for _, d := range p.documentsOf(field.decodedObject, isOwn) {
		if node, isWhole := d.follow(field); isWhole && hasValue(node, field.value) {
			return origin{name, d.linesBefore + node.Line(), !field.isParent}
		}
	}
	return origin{}
}

// writtenSource returns a field of one of the sources in the Application's manifest, or in its ApplicationSet's template.
func (t *fieldTracer) writtenSource(source int, key string) (found document) {
	app := t.result.App
	file := t.file(app.File)
	documents := file.byLabel["Application/"+app.Name]
	if len(documents) == 0 && len(file.documents) == 1 {
		documents = []document{{file.documents[0].At("spec", "template"), file.documents[0].linesBefore}}
	}
	for _, d := range documents {
		if sources := append(items(d.At("spec", "sources")), d.At("spec", "source")); source < len(sources) {
			found = document{sources[source].At(key), d.linesBefore}
		}
	}
	return found
}

// parsedFile is a file of manifests, patches or values.
type parsedFile struct {
	text       []byte
	documents  []document
	byLabel    map[string][]document
	asTemplate func() []*templateLine
	// isKustomization is also true for a source's kustomize settings, which have the same fields.
	isKustomization bool
	// targets has the target of each inline patch.
	targets map[document]yamlfile.Node
}

// document is an object, a patch or one operation of a JSON patch.
type document struct {
	yamlfile.Node
	linesBefore int
}

func newParsedFile(text []byte, isKustomization bool) *parsedFile {
	return &parsedFile{text: text, isKustomization: isKustomization, byLabel: map[string][]document{}, targets: map[document]yamlfile.Node{}}
}

func (t *fieldTracer) file(name string) *parsedFile {
	if t.files == nil {
		t.files = map[string]*parsedFile{}
	}
	if t.files[name] == nil {
		// A packaged dependency's template or an optional layer may not exist as a file. It then has no lines.
		content, _ := t.result.Tree.Reader().ReadFile(name)
		file := newParsedFile(bytes.TrimPrefix(content.Data, []byte("\ufeff")), slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)))
		file.addText(file.text, 0)
		file.asTemplate = sync.OnceValue(func() []*templateLine { return templateLines(file.text) })
		t.files[name] = file
	}
	return t.files[name]
}

func (p *parsedFile) addText(text []byte, linesBefore int) {
	parts, _ := yamlfile.Parts("", text) // The render has reported any syntax error that matters.
	for _, part := range parts {
		p.add(document{yamlfile.RootNode(part.Text), linesBefore + part.LinesBefore})
	}
}

func (p *parsedFile) add(d document) {
	switch {
	case d.IsList():
		for _, item := range items(d.Node) {
			p.add(document{item, d.linesBefore})
		}
	case d.At("items").IsList():
		p.add(document{d.At("items"), d.linesBefore})
	case d.Exists():
		label := d.At("kind").Text() + "/" + d.At("metadata", "name").Text()
		p.documents, p.byLabel[label] = append(p.documents, d), append(p.byLabel[label], d)
		p.addInlinePatches(d)
	}
}

func items(list yamlfile.Node) (nodes []yamlfile.Node) {
	for list.IsList() {
		item := list.At(strconv.Itoa(len(nodes)))
		if !item.Exists() {
			break
		}
		nodes = append(nodes, item)
	}
	return nodes
}

// documentsOf returns the documents that may be an object, or a patch of it, best first. Kustomize may have changed its name and namespace.
func (p *parsedFile) documentsOf(object *decodedObject, isOwnFile bool) []document {
	named := p.byLabel[object.Label()]
	if isOwnFile && len(named) > 0 {
		same := slices.DeleteFunc(slices.Clone(named), func(d document) bool { return d.At("metadata", "namespace").Text() != object.Namespace })
		if len(same) > 0 {
			return same
		}
		return named
	}
	name := func(d document) string { return d.At("metadata", "name").Text() }
	var related, others []document
	for _, d := range p.documents {
		switch isSameKind := d.At("kind").Text() == object.Kind; {
		case p.targets[d].Exists():
			if maySelect(p.targets[d], object) {
				others = append(others, d)
			}
		case isSameKind && strings.Contains(object.Name, name(d)):
			related = append(related, d)
		case isSameKind || d.At("op").Exists():
			others = append(others, d)
		}
	}
	slices.SortStableFunc(related, func(a, b document) int { return len(name(b)) - len(name(a)) })
	if isOwnFile && len(related) > 0 {
		return slices.DeleteFunc(slices.Clone(related), func(d document) bool { return name(d) != name(related[0]) })
	}
	return append(related, others...)
}

// follow returns the deepest node of the document on the way to a field, and whether that is the field itself.
func (d document) follow(field objectField) (node yamlfile.Node, isWhole bool) {
	node, depth := d.Node, 0
	if pointer := d.At("path").Text(); d.At("op").Exists() {
		unescape := strings.NewReplacer("~1", "/", "~0", "~")
		for _, step := range strings.Split(pointer, "/")[1:] {
			if depth == len(field.path) || step != "-" && unescape.Replace(step) != field.path[depth] {
				return node, false
			}
			depth++
		}
		node = d.At("value")
	}
	for ; depth < len(field.path); depth++ {
		next := node.At(field.path[depth])
		if node.IsList() {
			next = sameItem(node, next, keypath.At(field.fields, field.path[:depth+1]))
		}
		if !next.Exists() {
			return node, false
		}
		node = next
	}
	return node, true
}

// sameItem returns the item of a file's list that became the object's item. A patch may have moved it from its index.
func sameItem(list, atIndex yamlfile.Node, item any) yamlfile.Node {
	isSame := func(node yamlfile.Node) bool { return hasValue(node, item) }
	fields, _ := item.(map[string]any)
	// These are the keys by which Kubernetes merges lists.
	for _, key := range []string{"mountPath", "name", "containerPort", "port", "ip", "topologyKey"} {
		if id, hasID := fields[key]; hasID && slices.ContainsFunc(items(list), func(node yamlfile.Node) bool { return node.At(key).Exists() }) {
			isSame = func(node yamlfile.Node) bool { return hasValue(node.At(key), id) }
			break
		}
	}
	candidates := append([]yamlfile.Node{atIndex}, items(list)...)
	if i := slices.IndexFunc(candidates, isSame); i >= 0 {
		return candidates[i]
	}
	if atIndex.At("name").Exists() {
		return yamlfile.Node{}
	}
	return atIndex
}
