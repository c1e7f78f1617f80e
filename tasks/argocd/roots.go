package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// DecodeRoots reads the configuration's root blocks. It returns one Root for each instance of each block.
func DecodeRoots(blocks []*hcl.Settings, version argoversion.Version) (roots []argoapp.Root) {
	declared := map[[2]string]bool{}
	for _, s := range blocks {
		block := decodeRoot(s)
		file, line := s.Position("")
		for _, instance := range instancesOf(s) {
			key := [2]string{instance, s.Label()}
			if declared[key] {
				s.Invalid("", "One Argo CD instance has two roots named %q.", s.Label())
			}
			declared[key] = true
			text, err := block.manifest(instance, version)
			if err != nil {
				f := finding.From(err, "")
				s.Invalid("", "%s", strings.TrimSpace("In this root, "+strings.TrimSuffix(f.Message, ".")+". "+f.Remedy))
				break
			}
			roots = append(roots, argoapp.Root{JSON: text, Instance: instance, File: file, Line: line, InSources: func(keys ...string) (string, int) {
				return positionInSource(s, keys)
			}})
		}
		s.Finish()
	}
	return roots
}

// positionInSource takes keys that start with an index, although the block's source may be one object and not a list.
func positionInSource(s *hcl.Settings, keys []string) (file string, line int) {
	if len(keys) > 0 && !strings.HasPrefix(s.Text("source"), "[") {
		keys = keys[1:]
	}
	return s.PositionIn("source", keys...)
}

func instancesOf(s *hcl.Settings) []string {
	if hasInstance := s.Has("instance"); s.Has("instances") {
		names := hcl.Get[[]string](s, "instances", nil)
		if hasInstance {
			s.Invalid("instances", "set either instance or instances, not both.")
		}
		for _, name := range names {
			checkInstance(s, "instances", name)
		}
		return names
	}
	name := hcl.Get(s, "instance", "")
	if name != "" {
		checkInstance(s, "instance", name)
	}
	return []string{name}
}

// root is a root block. Its expressions may refer to `instance`.
type root struct {
	name                            string
	source, syncPolicy              *hcl.Deferred[json.RawMessage]
	destination, namespace, project *hcl.Deferred[string]
	labels, annotations             *hcl.Deferred[map[string]string]
	finalizers                      *hcl.Deferred[[]string]
}

func decodeRoot(s *hcl.Settings) root {
	s.Require("source")
	variables := task.InstanceType()
	return root{
		name:        s.Label(),
		source:      hcl.Defer[json.RawMessage](s, "source", variables),
		syncPolicy:  hcl.Defer[json.RawMessage](s, "sync_policy", variables),
		destination: hcl.Defer[string](s, "destination", variables),
		namespace:   hcl.Defer[string](s, "namespace", variables),
		project:     hcl.Defer[string](s, "project", variables),
		labels:      hcl.Defer[map[string]string](s, "labels", variables),
		annotations: hcl.Defer[map[string]string](s, "annotations", variables),
		finalizers:  hcl.Defer[[]string](s, "finalizers", variables),
	}
}

type metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

type spec struct {
	Project     string                  `json:"project"`
	Sources     json.RawMessage         `json:"sources"`
	Destination application.Destination `json:"destination"`
	SyncPolicy  json.RawMessage         `json:"syncPolicy,omitempty"`
}

func encodeRoot(meta metadata, appSpec spec) ([]byte, error) {
	return json.Marshal(map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": meta, "spec": appSpec})
}

func (d *discovery) decodeRoot(root argoapp.Root) *foundApp {
	var app struct{ Spec spec }
	_ = json.Unmarshal(root.JSON, &app) // encodeRoot made it.
	suggested := d.files.Namespace()
	if app.Spec.Destination.Namespace == argoapp.OpenShiftNamespace {
		suggested = argoapp.OpenShiftNamespace
	} else if root.Instance != "" && root.Instance != d.instance && suggested == argoapp.OpenShiftNamespace {
		// The files' namespace is another instance's.
		suggested = argoapp.DefaultNamespace
	}
	in, err := d.scopeOf(cmp.Or(root.Instance, d.instance), suggested)
	found := d.decodeApp(root.JSON, in, root.File, root.Line)
	found.invalid = cmp.Or(err, found.invalid)
	return found
}

// guessRoot returns a root if no manifest in a file is topmost, and exactly one chart or kustomization contains Applications.
// A run that pushes never guesses, because the guess could replace a root block that was deleted by mistake.
func (d *discovery) guessRoot() []argoapp.Root {
	folders := d.files.TopLevelSources()
	if len(folders) != 1 || len(topmost(d.waiting))+len(d.files.Unreadable) > 0 || !d.deps.MayGuessRoot {
		return nil
	}
	dir, name := folders[0], argoapp.RootName(folders[0])
	// Encoding strings can't fail.
	sources, _ := json.Marshal([]application.Source{{Path: dir}})
	text, _ := encodeRoot(metadata{Name: name}, spec{
		Project: "default", Sources: sources,
		Destination: application.Destination{Server: inventory.LocalServer, Namespace: d.inFiles.argoNamespace},
	})
	d.run.Report(application.ID{}, finding.Warningf("argocd-implied", "no Application renders %s, so it is taken for a root named %s, with no settings", dir, name).
		Fix(`Before you push, declare it in sluice.hcl under its name in Argo CD: root %q { source = { path = %q } }`, name, dir))
	return []argoapp.Root{{JSON: text, File: dir}}
}

// manifest returns the root's Application as JSON. It returns nil if source is missing or unknown, which is already reported.
func (r root) manifest(instance string, version argoversion.Version) ([]byte, error) {
	b := &hcl.Bindings{Objects: task.InstanceValue(instance)}
	meta := metadata{r.name, r.labels.Eval(b, nil), r.annotations.Eval(b, nil), r.finalizers.Eval(b, nil)}
	appSpec := spec{Project: r.project.Eval(b, "default"), SyncPolicy: r.syncPolicy.Eval(b, nil)}
	appSpec.Destination = application.Destination{Name: r.destination.Eval(b, inventory.LocalServer), Namespace: r.namespace.Eval(b, argoapp.DefaultNamespace)}
	if d := &appSpec.Destination; strings.Contains(d.Name, "://") {
		d.Name, d.Server = "", d.Name
	}
	source := r.source.Eval(b, nil)
	if b.Err != nil || source == nil {
		return nil, b.Err
	}
	if appSpec.SyncPolicy != nil && appSpec.SyncPolicy[0] != '{' {
		return nil, errors.New("sync_policy must be an object")
	}
	if appSpec.Sources = source; source[0] != '[' {
		appSpec.Sources = json.RawMessage("[" + string(source) + "]")
	}
	text, err := encodeRoot(meta, appSpec)
	if err == nil {
		err = checkRootFields(text, version, source[0] == '[')
	}
	if err == nil {
		_, err = argoapp.Decode(text, argoapp.Namespaces{})
	}
	return text, err
}
