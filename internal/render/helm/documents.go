package helm

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// documentCache parses each distinct rendered text once. It looks up whole files before single documents, because just splitting a megabyte
// of CRDs takes longer than rendering it.
type documentCache struct {
	dialect   dialect
	files     memo.Map[string, []document]
	crds      memo.Map[crdFile, []*manifest.Document]
	documents memo.Map[string, manifest.Parsed]
	kindOrder map[string]int
}

// document is one YAML document of a rendered file.
type document struct {
	manifest.Parsed
	text string
	// refusal is why Argo CD would refuse a hook, if Helm prints it.
	refusal error
}

// entryOverhead estimates the memory that a parsed document needs on top of its text. It dominates for small documents.
const entryOverhead = 4 << 10

func newDocumentCache(e Engine) *documentCache {
	d := &documentCache{dialect: e.dialect(), kindOrder: map[string]int{}}
	d.files.Budget, d.documents.Budget = 32<<20, 32<<20
	for i, kind := range d.dialect.installOrder() {
		d.kindOrder[kind] = i - len(d.dialect.installOrder()) // Other kinds get 0, and come last.
	}
	return d
}

// collect turns the engine's output into the objects that `helm template` prints.
func (d *documentCache) collect(c *chart.Chart, rendered map[string]string, dirs chartDirs, request Request) Result {
	var findings []finding.Finding
	var objects, hooks []printedObject
	add := func(to *[]printedObject, file, kind string, documents []*manifest.Document) {
		for _, document := range documents {
			*to = append(*to, printedObject{manifest.Object{Document: document, File: file}, kind})
		}
	}

	output := printer{isOn: request.Print}

	var lastCRD struct {
		file *chart.File
		at   int
	}
	for _, crd := range c.CRDObjects() {
		if request.SkipCRDs {
			break
		}
		file := dirs.file(filepath.ToSlash(crd.Filename))
		documents, err := d.parseCRDs(crdFile{File: crd.File})
		lastCRD.file, lastCRD.at = crd.File, len(objects)
		if err != nil {
			findings = append(findings, notYAML(file, crd.File.Data, err))
		}
		add(&objects, file, "", documents)
		output.addCRDs(file, crd.File.Data, documents)
	}
	crdCount := len(objects)
	var last struct {
		document
		at int
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") || strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		file := dirs.file(name)
		all, err := d.parse(rendered[name])
		if err != nil {
			findings = append(findings, notYAML(file, []byte(rendered[name]), err))
		}
		for _, parsed := range all {
			switch {
			case parsed.HelmHook == nil:
				if last.text == "" || d.compareKinds(parsed.Kind, last.Kind) >= 0 {
					last.document, last.at = parsed, len(objects)
				}
				add(&objects, file, parsed.Kind, parsed.Documents)
				output.add(file, parsed)
			case !isKnownHook(*parsed.HelmHook):
				findings = append(findings, finding.Warningf("unknown-hook", "Helm drops an object whose helm.sh/hook is %q", *parsed.HelmHook).
					At(file, 0).About(parsed.Documents[0].Label()).Fix("Use a hook name that Helm supports, or remove the annotation."))
			case !request.SkipHooks && (request.WantsTests || !manifest.IsHelmTest(*parsed.HelmHook)):
				if parsed.refusal != nil {
					findings = append(findings, notYAML(file, []byte(parsed.text), parsed.refusal))
				}
				output.add(file, parsed)
				add(&hooks, file, parsed.Kind, slices.DeleteFunc(slices.Clone(parsed.Documents), (*manifest.Document).IsUnusedTest))
			}
		}
	}
	if finding.HasError(findings) {
		return Result{Findings: findings}
	}

	// helm template trims whitespace after the last document before the hooks, which changes a block scalar that ends there.
	if last.text == "" && lastCRD.file != nil {
		if again, err := d.parseCRDs(crdFile{lastCRD.file, true}); err == nil && len(again) == len(objects)-lastCRD.at {
			replaceDocuments(objects[lastCRD.at:], again)
		}
	} else if trimmed := strings.TrimSpace(last.text); trimmed != last.text && strings.ContainsAny(trimmed, "|>") {
		if again, err := d.parseDocument(trimmed); err == nil && len(again.Documents) == len(last.Documents) {
			replaceDocuments(objects[last.at:], again.Documents)
		}
	}

	return Result{Objects: d.sortObjects(objects[:crdCount], objects[crdCount:], hooks), Findings: findings, Printed: output.finish(d.compareKinds)}
}

// printedObject is an object with the kind that Helm sorts it by, which is List for an item of one. Helm doesn't sort the files of crds/.
type printedObject struct {
	manifest.Object
	sortKind string
}

// sortObjects orders by kind and name. Objects that differ at most in namespace stay as Helm prints them, because Argo CD keeps the
// last of two that it considers duplicates.
func (d *documentCache) sortObjects(parts ...[]printedObject) (objects []manifest.Object) {
	for _, part := range parts {
		slices.SortStableFunc(part, func(a, b printedObject) int { return d.compareKinds(a.sortKind, b.sortKind) })
		for _, o := range part {
			objects = append(objects, o.Object)
		}
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int {
		return cmp.Or(d.compareKinds(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return objects
}

func replaceDocuments(objects []printedObject, documents []*manifest.Document) {
	for i, document := range documents {
		objects[i].Document = document
	}
}

func (d *documentCache) compareKinds(a, b string) int {
	return cmp.Or(cmp.Compare(d.kindOrder[a], d.kindOrder[b]), cmp.Compare(a, b))
}

// crdFile is a file of crds/. isLast is true if Helm prints nothing but hooks after it.
type crdFile struct {
	*chart.File
	isLast bool
}

func (d *documentCache) parseCRDs(file crdFile) ([]*manifest.Document, error) {
	return d.crds.Get(file, func() ([]*manifest.Document, error) {
		text := file.Data
		if file.isLast {
			text = bytes.TrimRightFunc(text, unicode.IsSpace)
		}
		// Helm prints a line break after each file, which a block scalar that ends there may keep.
		return manifest.ParsePrintedStream(append(slices.Clip(text), '\n'))
	})
}

func (d *documentCache) parseDocument(text string) (manifest.Parsed, error) {
	return d.documents.GetSized(text, len(text)+entryOverhead, func() (manifest.Parsed, error) { return manifest.ParsePrinted([]byte(text + "\n")) })
}

func (d *documentCache) parse(file string) ([]document, error) {
	if strings.TrimSpace(file) == "" {
		return nil, nil
	}
	return d.files.GetSized(file, len(file)+entryOverhead, func() (all []document, err error) {
		for _, text := range d.dialect.split(file) {
			parsed, err := d.parseDocument(text)
			if err != nil && parsed.HelmHook == nil {
				return nil, err
			}
			all = append(all, document{parsed, text, err})
		}
		return all, nil
	})
}

func isKnownHook(annotation string) bool {
	for event := range strings.SplitSeq(annotation, ",") {
		switch strings.ToLower(strings.TrimSpace(event)) {
		case "test", "test-success", "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback":
		default:
			return false
		}
	}
	return true
}

func notYAML(file string, text []byte, err error) finding.Finding {
	line, cause := yamlfile.SplitError(err)
	if line > 0 {
		cause += " (line " + strconv.Itoa(line) + " of the rendered document)"
	} else if line = yamlfile.LineOfValue(text, err); line > 0 {
		cause += " (line " + strconv.Itoa(line) + " of the template's output)"
	}
	return finding.Errorf("manifest-syntax", "the output is not a YAML object: %s", cause).At(file, 0).
		Fix("Check the template's indentation and quoting; helm template --debug shows its output.")
}
