package kustomize

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// change is a patch, a list of replacements or another transformer. Whatever can't be read is left for the library to report.
type change struct {
	// label is the file that has its text. path is that file as the kustomization names it, and is empty if the text is inline.
	label, path string
	line        func() int
	target      *types.Selector
	// objects are the documents of a strategic merge patch, and operations are those of a JSON patch.
	objects    []input
	operations []operation
	copies     []fieldCopy
	aliasBytes int
}

type operation struct{ Op, From, Path string }

// changesOf returns the changes that a kustomization makes, in the order in which it makes them.
func (w *walk) changesOf(k *kustomization) []change {
	if k.changes != nil {
		return k.changes
	}
	k.changes = []change{}
	in := func(field string, i int) changeReader {
		return changeReader{w, k, k.file.String(), func() int { return k.rootNode().At(field, strconv.Itoa(i)).Line() }}
	}
	for i, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, and still in use.
		k.changes = append(k.changes, in("patchesStrategicMerge", i).mergePatch(string(patch)))
	}
	for i, patch := range k.Patches {
		k.changes = append(k.changes, in("patches", i).patch(patch))
	}
	for i, patch := range k.PatchesJson6902 { //nolint:staticcheck // Deprecated, and still in use.
		k.changes = append(k.changes, in("patchesJson6902", i).patch(patch))
	}
	for i, replacement := range k.Replacements {
		k.changes = append(k.changes, in("replacements", i).replacements(replacement))
	}
	k.changes = append(k.changes, w.pluginChanges(k, k.transformers, map[*kustomization]bool{})...)
	return k.changes
}

// pluginChanges reads the built-in transformers of k that entries configure. It doesn't apply the patches of a folder of them.
func (w *walk) pluginChanges(k *kustomization, entries []*entry, seen map[*kustomization]bool) (changes []change) {
	for _, e := range entries {
		if e.folder != nil && !seen[e.folder] {
			seen[e.folder] = true
			changes = append(changes, w.pluginChanges(k, slices.Concat(e.folder.resources, e.folder.components), seen)...)
		} else if e.folder == nil && e.chart == nil {
			for _, part := range documents(w.textOf(e)) {
				changes = append(changes, changeReader{w, k, e.label, func() int { return 0 }}.plugin(part.Text)...)
			}
		}
	}
	return changes
}

// textOf returns the content of an entry's file, or the entry itself if it is inline.
func (w *walk) textOf(e *entry) []byte {
	if e.file == (repoPath{}) {
		return []byte(e.name)
	}
	text, _ := w.files.read(e.file) // The walk has reported a file that can't be read.
	return text
}

// changeReader reads the changes that are configured at one place.
type changeReader struct {
	*walk
	k     *kustomization
	label string
	line  func() int
}

// read starts a change whose text is in the file at path, or else inline. The text is nil if it isn't safe to parse.
func (r changeReader) read(path, inline string) (change, []byte) {
	c, text := change{label: r.label, line: r.line}, []byte(inline)
	if file, err := r.k.resolve(nil, path); path != "" && err == nil && !isURL(path) {
		c.label, c.path, c.line = r.labelOf(file.String()), path, func() int { return 0 }
		text, _ = r.files.read(file)
	}
	added, err := aliasBytes(c.label, text)
	if err != nil {
		return c, nil
	}
	c.aliasBytes = added
	return c, text
}

func (r changeReader) mergePatch(pathOrText string) change {
	if isInline(pathOrText) {
		return r.patch(types.Patch{Patch: pathOrText})
	}
	return r.patch(types.Patch{Path: pathOrText})
}

func (r changeReader) patch(p types.Patch) change {
	c, text := r.read(p.Path, strings.TrimSpace(p.Patch))
	if c.target = p.Target; json.Unmarshal(text, &c.operations) != nil && yaml.Unmarshal(text, &c.operations) != nil {
		c.objects = objectsIn(text)
	}
	for _, o := range c.operations {
		c.copies = append(c.copies, o.copies(p.Target)...)
	}
	return c
}

func (r changeReader) replacements(field types.ReplacementField) change {
	c, text := r.read(field.Path, "")
	all := []types.Replacement{field.Replacement}
	if field.Path != "" && yaml.Unmarshal(text, &all[0]) != nil {
		_ = yaml.Unmarshal(text, &all)
	}
	for _, replacement := range all {
		c.copies = append(c.copies, replacementCopies(replacement)...)
	}
	return c
}

func (r changeReader) plugin(text []byte) (changes []change) {
	var config struct {
		types.TypeMeta
		Path, Patch, JSONOp, Patches string
		Paths                        []string
		Target                       *types.Selector
		Replacements                 []types.ReplacementField
	}
	if yamlfile.Decode("", text, &config) != nil || config.APIVersion != konfig.BuiltinPluginApiVersion {
		return nil
	}
	for _, path := range config.Paths {
		changes = append(changes, r.mergePatch(path))
	}
	for _, field := range config.Replacements {
		changes = append(changes, r.replacements(field))
	}
	return append(changes, r.patch(types.Patch{Path: config.Path, Patch: cmp.Or(config.Patch, config.JSONOp, config.Patches), Target: config.Target}))
}

// mayChange reports whether a change may apply to an object. It has had the two names, and others that are made from the first.
func (c change) mayChange(kind, firstName, lastName string) bool {
	mayBe := func(otherKind, name string) bool {
		return (otherKind == kind || !isLiteral.MatchString(otherKind)) &&
			(strings.Contains(name, firstName) || strings.Contains(lastName, name) || !isLiteral.MatchString(name))
	}
	if c.target != nil {
		return mayBe(c.target.Kind, c.target.Name)
	}
	return len(c.objects) == 0 || slices.ContainsFunc(c.objects, func(o input) bool { return mayBe(o.kind, o.name) })
}
