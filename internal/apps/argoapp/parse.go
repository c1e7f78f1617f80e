package argoapp

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	apiVersion    = group + "/v1alpha1"
	ruleDuplicate = "duplicate-key"
)

var separator = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\r?$`)

// Parse returns the Applications and ApplicationSets of a file. The error is a finding.
func Parse(file string, text []byte) (manifests []Manifest, err error) {
	manifests, _, err = parse(file, text)
	return manifests, err
}

func parse(file string, text []byte) (manifests, projects []Manifest, err error) {
	if err := yamlfile.CheckConflicts(file, text); err != nil {
		return nil, nil, err
	}
	start, linesBefore := 0, 0
	for _, end := range append(separator.FindAllIndex(text, -1), []int{len(text), len(text)}) {
		part := text[start:end[0]]
		parsed, err := manifest.Parse(part)
		if err != nil {
			f := yamlfile.SyntaxError(file, err)
			return nil, nil, f.At(file, linesBefore+max(f.Line, 1))
		}
		for index, d := range parsed.Documents {
			// Only the text shows an Application whose every key was overridden.
			if key, merged := d.MergedObjects(); merged && topLevelKindPattern.Match(part) {
				return nil, nil, lostSeparator(key).At(file, linesBefore+key.Line)
			}
			if err := CheckSpelling(d); err != nil {
				return nil, nil, finding.From(err, RuleInvalid).At(file, linesBefore+yamlfile.RootNode(part).Line())
			}
			isProject := IsProject(d) || isMisspeltProject(d)
			if !IsApplication(d) && !IsSet(d) && !isProject {
				continue
			}
			m := Manifest{Document: d, File: file, Line: linesBefore + yamlfile.RootNode(part).Line(), linesBefore: linesBefore, text: part, index: index}
			if isProject {
				projects = append(projects, m)
			} else {
				manifests = append(manifests, m)
			}
		}
		start, linesBefore = end[1], linesBefore+bytes.Count(part, []byte("\n"))
	}
	return manifests, projects, nil
}

func lostSeparator(key yamlfile.DuplicateKey) finding.Finding {
	return finding.Errorf(ruleDuplicate, "%s is set twice, so two objects are read as one", key.Path).
		Fix("Put a --- line between the objects, or a dash before each item of a list.")
}

// CheckMerged fails if a rendered object is two objects read as one, and one may be a child. The error is a finding with no position.
func CheckMerged(d *manifest.Document) error {
	if key, merged := d.MergedObjects(); merged && (IsApplication(d) || IsSet(d) || IsProject(d) || kindOfFields(d) != "") {
		return lostSeparator(key)
	}
	return nil
}

// IsMisspelt reports whether an object is meant as an Application or ApplicationSet, but Kubernetes would not take it for one.
func IsMisspelt(d *manifest.Document) bool {
	return !IsApplication(d) && !IsSet(d) && intendedKind(d) != ""
}

// CheckSpelling fails if an object is meant as an Application or ApplicationSet, but has a wrong apiVersion or kind.
// The error is a finding with no position.
func CheckSpelling(d *manifest.Document) error {
	kind := d.Kind
	if IsApplication(d) || IsSet(d) {
		if d.APIVersion == apiVersion {
			return nil
		}
	} else if kind = intendedKind(d); kind == "" {
		return nil
	}
	return finding.Errorf(RuleInvalid, "the object has an %s's fields, but its apiVersion is %q and its kind %q", kind, d.APIVersion, d.Kind).
		Fix("Write apiVersion: %s and kind: %s.", apiVersion, kind)
}

// intendedKind returns "Application" or "ApplicationSet" if an object has that kind's fields but a wrong apiVersion or kind.
func intendedKind(d *manifest.Document) string {
	if !bytes.Contains(d.JSON, []byte(`"destination":`)) && !bytes.Contains(d.JSON, []byte(`"generators":`)) {
		return ""
	}
	kind := kindOfFields(d)
	if kind == "" || d.Group() == group {
		return kind
	}
	// Other projects have a kind named Application too, but each in a group of its own, which has a dot.
	isOtherProject := strings.Contains(d.Group(), ".") && !strings.Contains(d.Group(), "argo") && !suggest.IsNear(d.Group(), group)
	// A chart's values may have the same fields, with neither an apiVersion nor a kind.
	if isOtherProject || !suggest.IsNear(d.Kind, kind) && (d.Kind != "" || !suggest.IsNear(d.Group(), group)) {
		return ""
	}
	return kind
}

func kindOfFields(d *manifest.Document) string {
	var object struct {
		Spec struct{ Destination, Source, Sources, SourceHydrator, Generators, Template json.RawMessage }
	}
	_ = json.Unmarshal(d.JSON, &object) // An object whose spec is not a map is neither kind.
	switch spec := object.Spec; {
	case spec.Destination != nil && (spec.Source != nil || spec.Sources != nil || spec.SourceHydrator != nil):
		return "Application"
	case spec.Generators != nil && spec.Template != nil:
		return "ApplicationSet"
	}
	return ""
}

// Duplicates returns an error for each key that the manifest sets to two different values.
func (m Manifest) Duplicates() (findings []finding.Finding) {
	for _, key := range m.DuplicateKeys {
		if !key.SameValue {
			findings = append(findings, m.duplicate(key))
		}
	}
	return findings
}

// CheckGenerators fails if a duplicate key may hide some of an ApplicationSet's Applications.
func (m Manifest) CheckGenerators() error {
	at := slices.IndexFunc(m.DuplicateKeys, func(key yamlfile.DuplicateKey) bool {
		return !key.SameValue && (key.Path == "spec" || strings.HasPrefix(key.Path, "spec.generators"))
	})
	if at < 0 {
		return nil
	}
	return m.duplicate(m.DuplicateKeys[at])
}

func (m Manifest) duplicate(key yamlfile.DuplicateKey) finding.Finding {
	f := finding.Errorf(ruleDuplicate, "%s is set twice, to different values", key.Path).At(m.File, 0).About(m.Label()).
		Fix("Remove one of the two, or put a dash before the later one if it starts an item of a list.")
	if m.Line > 0 {
		f.Line = m.linesBefore + key.Line
	}
	return f
}
