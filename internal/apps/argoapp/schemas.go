package argoapp

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// definitionName matches the name of one of Argo CD's CustomResourceDefinitions.
var definitionName = regexp.MustCompile(`\b(applications|applicationsets|appprojects)\.argoproj\.io\b`)

// Schemas checks manifests as the API server of the cluster that Argo CD runs in would. It is safe for concurrent use.
type Schemas struct {
	files   *Files
	pulled  *pulled.Files
	builtin func() *argoschema.Schema
	chosen  memo.Map[[2]string, *argoschema.Schema]
	inFile  memo.Map[string, map[string]*argoschema.Schema]
}

// NewSchemas reads nothing until a manifest is checked.
func NewSchemas(files *Files, pulledFiles *pulled.Files, version argoversion.Version) *Schemas {
	return &Schemas{files: files, pulled: pulledFiles, builtin: sync.OnceValue(func() *argoschema.Schema { return argoschema.Builtin(version) })}
}

// Check returns a finding for each field of a manifest that the API server would refuse. cluster is the one that Argo CD runs in.
func (s *Schemas) Check(m Manifest, cluster string) []finding.Finding {
	return s.check(m.Kind, m.JSON, cluster, (*argoschema.Schema).Problems, func(f finding.Finding, keys []string) finding.Finding {
		return f.At(m.File, s.files.lineOf(m, keys)).About(m.Label())
	})
}

// CheckPatched is like Check, for an Application as the templatePatch of set leaves it.
func (s *Schemas) CheckPatched(text []byte, set Manifest, cluster string) []finding.Finding {
	return s.check("Application", text, cluster, (*argoschema.Schema).PatchProblems, func(f finding.Finding, _ []string) finding.Finding {
		f.Message = "after the templatePatch, " + f.Message
		return f.At(set.File, s.files.lineOf(set, []string{"spec", "templatePatch"}))
	})
}

func (s *Schemas) check(
	kind string, text []byte, cluster string,
	problemsOf func(*argoschema.Schema, map[string]any) []argoschema.Problem, place func(finding.Finding, []string) finding.Finding,
) (findings []finding.Finding) {
	var object map[string]any
	_ = kubejson.Unmarshal(text, &object) // Every manifest is a map.
	schema := s.schemaOf(kind, cluster)
	problems := problemsOf(schema, object)
	// A definition elsewhere in the repository may be what installs Argo CD, or an old copy. So it can only allow more.
	if len(problems) == 0 || schema == s.builtin() && slices.ContainsFunc(s.files.definitions, func(file string) bool {
		other := s.definedIn(file)[kind]
		return other != nil && len(problemsOf(other, object)) == 0
	}) {
		return nil
	}
	secretKeys := secret.KeysIn(object)
	for _, p := range problems {
		p.Path = secretKeys.Hide(p.Path)
		findings = append(findings, place(Describe(kind, p), p.Keys))
	}
	return finding.Finalize(findings)
}

// Describe converts a problem of an object of some kind to a finding with no position.
func Describe(kind string, p argoschema.Problem) finding.Finding {
	switch f := finding.Errorf(RuleInvalid, "%s has no field %s", kind, p.Path); {
	case p.Type == field.ErrorTypeRequired:
		return finding.Errorf(RuleInvalid, "%s lacks the required field %s", kind, p.Path).Fix("Set it, or check its indentation.")
	case strings.HasPrefix(p.Detail, "must be a string"):
		return finding.Errorf(RuleInvalid, "%s %s", p.Path, p.Detail).Fix("Put the value in quotes.")
	case p.Type != field.ErrorTypeForbidden:
		return finding.Errorf(RuleInvalid, "%s %s", p.Path, p.Detail).Fix("Correct the value.")
	case p.Since != "":
		return f.Fix("Argo CD has it from %s on. Set the variable argocd_version to the version that you run.", p.Since)
	case p.Nearest != "":
		return f.Fix("Did you mean %q?", p.Nearest)
	case p.MayBeNew:
		f.Severity = finding.Warning
		return f.Fix("Your Argo CD is newer than the built-in schemas. If it has this field, put its CustomResourceDefinition in %s/.", custom.Folder)
	default:
		return f.Fix("Remove the field, or check its indentation.")
	}
}

// schemaOf prefers a definition in the folder of CRDs, and then the cluster's pulled schemas. The validate task reports damage to either.
func (s *Schemas) schemaOf(kind, cluster string) *argoschema.Schema {
	schema, _ := s.chosen.Get([2]string{kind, cluster}, func() (*argoschema.Schema, error) {
		names, _ := s.files.tree.Reader().Walk(custom.Folder, func(name string, isDir bool) bool { return !isDir && !isManifestFile(name) })
		for _, name := range names {
			if schema := s.definedIn(name)[kind]; schema != nil {
				return schema, nil
			}
		}
		if file, _ := s.pulled.Of(cluster); file != nil && file.Catalog != nil {
			if served, _ := file.Catalog.Kind(argoschema.KindOf(kind)); served.Custom && served.Schema != "" {
				if schema, err := argoschema.FromOpenAPI(kind, file.Catalog.CustomSchema(served)); err == nil {
					return schema, nil
				}
			}
		}
		return s.builtin(), nil
	})
	return schema
}

// definedIn returns the schemas of those of Argo CD's kinds that a file defines.
func (s *Schemas) definedIn(file string) map[string]*argoschema.Schema {
	schemas, _ := s.inFile.Get(file, func() (map[string]*argoschema.Schema, error) {
		schemas := map[string]*argoschema.Schema{}
		text := s.files.textOf(file)
		if !mayDefineKinds(text) {
			return schemas, nil
		}
		documents, _ := manifest.ParseStream(text)
		for _, d := range documents {
			for _, kind := range argoschema.Kinds() {
				if custom.IsDefinition(d.APIVersion, d.Kind) && d.Name == strings.ToLower(kind)+"s."+group {
					schemas[kind], _ = argoschema.FromDefinition(kind, d.JSON)
				}
			}
		}
		return schemas, nil
	})
	return schemas
}

func mayDefineKinds(text []byte) bool {
	return bytes.Contains(text, []byte("openAPIV3Schema")) && bytes.Contains(text, []byte("s."+group)) && definitionName.Match(text)
}

// lineOf returns the line of a manifest's field, or of the nearest field above it. For a template it may return 0.
func (f *Files) lineOf(m Manifest, keys []string) int {
	m, isWritten := f.asWritten(m)
	if !isWritten {
		return f.onlyLineWith(m.File, keys[len(keys)-1])
	}
	node := yamlfile.RootNode(m.text)
	if item := node.At("items", strconv.Itoa(m.index)); item.Exists() {
		node = item
	}
	for ; len(keys) > 0 && node.At(keys[0]).Exists(); keys = keys[1:] {
		node = node.At(keys[0])
	}
	return m.linesBefore + node.Line()
}

// asWritten returns a rendered manifest as its file has it. ok is false if that is a template, or is not among the Files.
func (f *Files) asWritten(m Manifest) (_ Manifest, ok bool) {
	written := f.Manifests
	if IsProject(m.Document) {
		written = f.Projects
	}
	if at := slices.IndexFunc(written, func(other Manifest) bool { return other.File == m.File && other.Label() == m.Label() }); m.text == nil && at >= 0 {
		m = written[at]
	}
	return m, m.text != nil
}

// onlyLineWith returns the line that sets a key, or 0 unless exactly one does.
func (f *Files) onlyLineWith(file, key string) int {
	text := f.textOf(file)
	setsKey := regexp.MustCompile(`(?m)^[ -]*["']?` + regexp.QuoteMeta(key) + `["']?:`)
	if found := setsKey.FindAllIndex(text, 2); len(found) == 1 {
		return 1 + bytes.Count(text[:found[0][0]], []byte("\n"))
	}
	return 0
}
