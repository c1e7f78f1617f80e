package sidecar

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleInput     = "plugin-input"
	ruleNamespace = "plugin-namespace"

	defaultAnnotation = "sluice.run/default-namespace"
)

var applicationBlock = regexp.MustCompile(`(?m)^[\s\x{FEFF}]*(application|module)\s+[\w"]`)

// hasApplicationBlock looks for an application or module block. It doesn't parse the file, which may be invalid.
func hasApplicationBlock(file source.Content) bool { return applicationBlock.Match(file.Data) }

// Inputs is the content of the files and folders that a Request names.
type Inputs struct {
	// hclFiles are added to the configuration.
	hclFiles []source.Content

	request *Request
	reader  *source.Reader
	// folder is the source's folder, relative to the ConfigRoot.
	folder string
	seen   map[string]bool
	// requests have no Cluster and no Tree yet.
	requests []task.Request
	findings []finding.Finding
	// difference is the first way in which Sluice would render the folder differently from Argo CD.
	difference string
	// hasBlockReader is true if the pipeline has a task that reads the blocks in hclFiles.
	hasBlockReader bool
}

// readInputs doesn't fail. It keeps its findings, and the run reports them.
func readInputs(r *Request, p *ConfigRoot, tree *source.Tree) *Inputs {
	in := &Inputs{request: r, reader: tree.Reader(), folder: p.folder, seen: map[string]bool{}}
	for _, input := range r.Inputs {
		in.addError(in.read(input))
	}
	return in
}

// HCLPaths returns the paths of the HCL files among the inputs.
func (in *Inputs) HCLPaths() (paths []string) {
	for _, file := range in.hclFiles {
		paths = append(paths, file.Path)
	}
	return paths
}

func (in *Inputs) addError(err error) {
	if err != nil {
		in.findings = append(in.findings, finding.From(err, ruleInput))
	}
}

func (in *Inputs) addDifference(format string, args ...any) {
	in.difference = cmp.Or(in.difference, fmt.Sprintf(format, args...))
}

func (in *Inputs) read(input string) error {
	name := path.Join(in.folder, input)
	if path.IsAbs(input) || !fs.ValidPath(name) {
		return finding.Errorf(ruleInput, "the input %s is not inside the repository", input).Fix("Use a path that is relative to the source's folder.")
	}
	entry, err := in.reader.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		siblings, _ := in.reader.ReadDir(path.Dir(name))
		return finding.Errorf(ruleInput, "there is no input %s.%s", name, suggest.Hint(path.Base(name), siblings)).Fix("Use a path that is relative to the source's folder.")
	case err != nil:
		return err
	case entry.Kind == source.Dir:
		return in.readFolder(name)
	}
	return in.readFile(name)
}

func (in *Inputs) readFolder(dir string) error {
	names, err := in.reader.ReadDir(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, func(name string) bool { return name == "Chart.yaml" || source.IsKustomization(name) }) {
		in.addSource(dir)
		return nil
	}
	files := slices.DeleteFunc(names, func(name string) bool { return !in.includes(path.Join(dir, name)) })
	if dir == "." {
		more, _ := in.reader.ReadDir("sluice.d") // It is optional.
		for _, name := range more {
			if path.Ext(name) == ".hcl" {
				files = append(files, "sluice.d/"+name)
			}
		}
	}
	if len(files) == 0 {
		return in.noInputsError(dir)
	}
	for _, name := range files {
		in.addError(in.readFile(path.Join(dir, name)))
	}
	return nil
}

func (in *Inputs) noInputsError(what string) finding.Finding {
	return finding.Errorf(ruleInput, "there are no manifests, Applications or application blocks in %s", what).
		Fix("Name files in SLUICE_CMP_TEMPLATE_INPUT, or one of the repository's Applications in the parameter \"application\".")
}

// includes reports whether a file is an input when only its folder is named. An unreadable file is, so that its error is reported.
func (in *Inputs) includes(name string) bool {
	extension := path.Ext(name)
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet", ".hcl"}, extension) || in.reader.IsDir(name) {
		return false
	}
	text, err := in.text(name)
	isManifest := err != nil || extension == ".jsonnet" || bytes.Contains(text, []byte("apiVersion")) || bytes.Contains(text, []byte("kind:"))
	switch {
	case bytes.Contains(text, []byte("+argocd:skip-file-rendering")):
		return false
	case strings.ContainsAny(path.Base(name)[:1], "._"):
		if isManifest {
			in.addDifference("Sluice would skip %s", name)
		}
		return false
	}
	return isManifest || extension == ".hcl"
}

func (in *Inputs) text(name string) ([]byte, error) {
	content, err := in.reader.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content.Data)
	return text, err
}

// addSource adds a chart or a kustomization, to be rendered as Argo CD would render it.
func (in *Inputs) addSource(dir string) {
	r := in.request
	app := &application.Application{
		Name: path.Base(dir), File: dir, Sources: []application.Source{{Path: dir}},
		Destination: application.Destination{Namespace: r.namespace}, ArgoCD: application.ArgoCD{Namespace: r.appNamespace, Project: r.project},
	}
	if dir == in.folder && r.name != "" {
		app.Name = r.name
	} else if dir == "." {
		app.Name = "release-name"
	}
	in.requests = append(in.requests, task.Request{App: app})
}

func (in *Inputs) readFile(name string) error {
	if in.seen[name] {
		return nil
	}
	in.seen[name] = true
	switch path.Ext(name) {
	case ".hcl":
		content, err := in.reader.ReadFile(name)
		if err == nil {
			in.hclFiles = append(in.hclFiles, content)
		}
		return err
	case ".jsonnet":
		in.addDifference("%s is Jsonnet", name)
		return finding.Errorf(ruleInput, "Jsonnet can't be an input").At(name, 0).Fix("Move it to a folder of its own, and use an Application that points at that folder as the input.")
	}
	objects, apps, err := in.parse(name)
	if err != nil {
		return err
	}
	namespace := in.defaultNamespace(name, objects)
	for _, m := range apps {
		in.addDifference("Sluice would replace the Applications in %s", name)
		app, err := argoapp.Decode(m.JSON, argoapp.Namespaces{ArgoCD: argoapp.DefaultNamespace})
		if err != nil {
			in.addError(finding.From(err, argoapp.RuleInvalid).At(name, m.Line))
			continue
		}
		app.File, app.Destination.Namespace = name, cmp.Or(app.Destination.Namespace, namespace)
		in.requests = append(in.requests, task.Request{App: app})
	}
	if len(objects)+len(apps) == 0 {
		in.findings = append(in.findings, finding.Warningf(ruleInput, "the file has no objects").At(name, 0).Fix("If that is intended, delete the file and its Application."))
	}
	if len(objects) > 0 || len(apps) == 0 {
		label := strings.ReplaceAll(strings.TrimPrefix(name, in.folder+"/"), "/", "-")
		app := &application.Application{Name: label, File: name, Destination: application.Destination{Namespace: namespace}}
		in.requests = append(in.requests, task.Request{App: app, Inline: objects})
	}
	return nil
}

// parse fails on an invalid document. Skipping it, as Argo CD does, would get its objects pruned.
func (in *Inputs) parse(name string) (objects []manifest.Object, apps []argoapp.Manifest, err error) {
	text, err := in.text(name)
	if err != nil {
		return nil, nil, err
	}
	parts, err := yamlfile.Parts(name, text)
	if err != nil {
		return nil, nil, err
	}
	// Parsing the whole stream limits the total size that YAML aliases expand to.
	_, tooLarge := manifest.ParseStream(text)
	for _, part := range parts {
		parsed, err := manifest.Parse(part.Text)
		line := part.LinesBefore + max(yamlfile.RootNode(part.Text).Line(), 1)
		if err != nil {
			f := yamlfile.SyntaxError(name, err)
			return nil, nil, f.At(name, max(part.LinesBefore+f.Line, line))
		}
		for _, d := range parsed.Documents {
			switch {
			case tooLarge != nil:
			case d.APIVersion == "" || d.Kind == "":
				return nil, nil, finding.Errorf(ruleInput, "a document lacks apiVersion or kind").At(name, line).Fix("Add both, or move it out of the inputs.")
			case argoapp.IsApplication(d):
				apps = append(apps, argoapp.Manifest{Document: d, File: name, Line: line})
			default:
				objects = append(objects, manifest.Object{Document: d, File: name})
			}
		}
	}
	if tooLarge != nil {
		return nil, nil, yamlfile.SyntaxError(name, tooLarge)
	}
	return objects, apps, nil
}

// defaultNamespace returns the Namespace that a file declares, or else the destination's namespace.
func (in *Inputs) defaultNamespace(file string, objects []manifest.Object) string {
	var declared, marked []string
	for _, object := range objects {
		if object.Kind != "Namespace" || object.Group() != "" {
			continue
		}
		var namespace struct {
			Metadata struct{ Annotations map[string]string }
		}
		_ = json.Unmarshal(object.JSON, &namespace) // The validate task reports annotations of the wrong type.
		if declared = append(declared, object.Name); namespace.Metadata.Annotations[defaultAnnotation] == "true" {
			marked = append(marked, object.Name)
		}
	}
	chosen := in.request.namespace
	switch {
	case len(marked) > 1:
		in.addError(finding.Errorf(ruleNamespace, "several Namespaces are marked as the default: %s", strings.Join(marked, ", ")).At(file, 0).Fix("Keep the annotation on only one of them."))
	case len(marked) == 1:
		chosen = marked[0]
	case len(declared) == 0 && chosen == "":
		chosen = strings.TrimSuffix(path.Base(file), path.Ext(file))
		in.findings = append(in.findings, finding.Warningf(ruleNamespace, "no namespace is given, so the default is the file's name, %s", chosen).At(file, 0).
			Fix("Set the Application's destination.namespace, or add a Namespace to the file."))
	case len(declared) > 0 && !slices.Contains(declared, chosen):
		if chosen = slices.Min(declared); len(declared) > 1 {
			in.findings = append(in.findings, finding.Warningf(ruleNamespace, "there are several Namespaces, and the first by name, %s, is taken as the default", chosen).At(file, 0).
				Fix(`Annotate one with %s: "true".`, defaultAnnotation))
		}
	}
	if chosen != in.request.namespace {
		in.addDifference("Sluice would put the objects of %s in the namespace %s", file, chosen)
	}
	return chosen
}
