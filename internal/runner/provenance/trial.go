package provenance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report/explain/marker"
	"github.com/sluice-run/sluice/internal/task"
)

var errMissing = errors.New("the manifest is not there")

// trial makes Applications again, from their topmost manifest down, with a Marking applied to the files.
// The baseline is the trial with no Marking. It finds out which files and addresses the others need.
type trial struct {
	*Tracer
	marking *marker.Marking
	// edits has the Marking's texts by tree and path.
	edits map[*source.Tree]map[string][]byte
	trees map[*source.Tree]*source.Tree
	// steps has the outcome of each step that has been repeated. current is the one that is reading files.
	steps   map[stepKey]*step
	current *step
}

// stepKey identifies a step: rendering a parent, expanding a set, or reading a root or a file. One field is set.
type stepKey struct {
	parent *task.Parent
	set    *task.Definition
	root   *argoapp.Root
	file   string
}

// step is the outcome of a step.
type step struct {
	// manifests has the JSON of Applications and ApplicationSets.
	manifests map[manifestKey][]byte
	err       error
	// files are those that it read. Only the baseline has any.
	files []*file
}

// manifestKey has no markers, and is in lower case, since a template may have changed the case of a marked word.
type manifestKey struct {
	isSet           bool
	namespace, name string
}

// file is a file that a step reads. tree is nil if it is outside any repository, and root is set for a root block.
type file struct {
	marker.File
	fileKey
}

type fileKey struct {
	tree *source.Tree
	path string
	root *argoapp.Root
}

func (t *Tracer) newTrial(marking *marker.Marking) *trial {
	made := &trial{Tracer: t, marking: marking, edits: map[*source.Tree]map[string][]byte{}, trees: map[*source.Tree]*source.Tree{}, steps: map[stepKey]*step{}}
	if marking != nil {
		for marked, text := range marking.Texts {
			f := t.fileOf[marked]
			if made.edits[f.tree] == nil {
				made.edits[f.tree] = map[string][]byte{}
			}
			made.edits[f.tree][f.path] = text
		}
	}
	return made
}

// Tree implements task.Trial.
func (t *trial) Tree(tree *source.Tree) *source.Tree {
	if t.edits[tree] == nil {
		return tree
	}
	if t.trees[tree] == nil {
		t.trees[tree] = tree.Edited(t.edits[tree])
	}
	return t.trees[tree]
}

// Read implements task.Trial.
func (t *trial) Read(tree *source.Tree, content source.Content) []byte {
	return t.read(fileKey{tree: tree, path: content.Path}, content.Data)
}

// chartVersions are all that is marked in a Chart.yaml. A marker in a dependency would have Helm download something else.
var chartVersions = regexp.MustCompile(`^(appVersion|version):`)

func (t *trial) read(key fileKey, data []byte) []byte {
	f := t.files[key]
	if t.marking != nil {
		if f != nil && t.isMarked(f) {
			return t.marking.Texts[&f.File]
		}
		return data
	}
	if f == nil {
		f = &file{fileKey: key}
		text := argoapp.Decoded(data)
		if !bytes.Contains(text, []byte("\n")) {
			// YAML also takes a carriage return alone for the end of a line.
			text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
		}
		switch name := path.Base(key.path); {
		case bytes.IndexByte(text, 0) >= 0, slices.Contains([]string{"Chart.lock", "requirements.yaml", "requirements.lock", "values.schema.json"}, name):
		case name == "Chart.yaml":
			f.Text, f.Only = text, chartVersions
		default:
			f.Text = text
		}
		t.files[key], t.fileOf[&f.File] = f, f
	}
	t.current.files = append(t.current.files, f)
	return data
}

// Restore implements task.Trial.
func (t *trial) Restore(text string) string { return t.marking.Restore(text) }

// Allow implements task.Trial.
func (t *trial) Allow(address ...string) error {
	key := fmt.Sprintf("%q", address)
	if t.marking == nil {
		t.addresses[key] = true
	} else if !t.addresses[key] {
		return errors.New("a marker has changed an address")
	}
	return nil
}

func (t *trial) key(isSet bool, namespace, name string) manifestKey {
	return manifestKey{isSet, strings.ToLower(t.marking.Restore(namespace)), strings.ToLower(t.marking.Restore(name))}
}

// sourceStep returns the step that yields a Definition's manifest.
func sourceStep(def *task.Definition) stepKey {
	if def.Parent != nil || def.Root != nil {
		return stepKey{parent: def.Parent, root: def.Root}
	}
	return stepKey{file: def.File}
}

// lastStep returns the step that yields a Definition's Applications.
func lastStep(def *task.Definition) stepKey {
	if def.Generate != nil {
		return stepKey{set: def}
	}
	return sourceStep(def)
}

// application returns what has become of app, which def defines.
func (t *trial) application(ctx context.Context, def *task.Definition, app *application.Application) (*application.Application, error) {
	text, err := t.manifest(ctx, lastStep(def), def, app.Name)
	if err != nil {
		return nil, err
	}
	// A marker in a boolean makes an error, and leaves the other fields usable.
	decoded, err := argoapp.Decode(text, argoapp.Namespaces{})
	if decoded == nil {
		return nil, err
	}
	// A value may also choose the files to render, and those must stay the same.
	for i := range decoded.Sources {
		s := &decoded.Sources[i]
		for _, field := range []*string{&s.RepoURL, &s.TargetRevision, &s.Path, &s.Chart} {
			*field = t.Restore(*field)
		}
		for j := 0; s.Helm != nil && j < len(s.Helm.ValueFiles); j++ {
			s.Helm.ValueFiles[j] = t.Restore(s.Helm.ValueFiles[j])
		}
	}
	changed := *app
	changed.Name, changed.Sources, changed.Destination = decoded.Name, decoded.Sources, decoded.Destination
	return &changed, nil
}

// manifest returns def's manifest from its sourceStep, or the named Application from its set.
func (t *trial) manifest(ctx context.Context, from stepKey, def *task.Definition, name string) ([]byte, error) {
	if t.steps[from] == nil {
		t.steps[from] = &step{manifests: map[manifestKey][]byte{}}
		t.steps[from].err = t.repeat(ctx, from, t.steps[from])
	}
	done := t.steps[from]
	// A root has no namespace, and one in a file may have been given another by a kustomization.
	for _, namespace := range []string{def.Namespace, ""} {
		if text := done.manifests[manifestKey{from.set == nil && def.Generate != nil, strings.ToLower(namespace), strings.ToLower(name)}]; text != nil {
			return text, nil
		}
	}
	return nil, errors.Join(done.err, errMissing)
}

func (t *trial) repeat(ctx context.Context, key stepKey, into *step) error {
	names := map[manifestKey]string{}
	add := func(isSet bool, namespace, name string, text []byte) {
		key := t.key(isSet, namespace, name)
		if earlier, isRepeat := names[key]; isRepeat && earlier != name {
			// A marker in one of several places that name a manifest has split it in two, and neither is the real one.
			text = nil
		}
		names[key] = name
		into.manifests[key], into.manifests[t.key(isSet, "", name)] = text, text
	}
	switch {
	case key.parent != nil:
		app, err := t.parent(ctx, key.parent)
		if err != nil {
			return err
		}
		if before := t.baseline.steps[key]; t.marking != nil && isSame(app, key.parent.App) && !slices.ContainsFunc(before.files, t.isMarked) {
			into.manifests = before.manifests
			return before.err
		}
		t.current = into
		objects, err := t.trials.Render(ctx, app, t)
		for _, object := range objects {
			if argoapp.IsApplicationOrSet(object) {
				add(argoapp.IsSet(object.Document), object.Namespace, object.Name, object.JSON)
			}
		}
		return err
	case key.set != nil:
		set, err := t.manifest(ctx, sourceStep(key.set), key.set, key.set.Name)
		if err != nil {
			return err
		}
		t.current = into
		generated, err := key.set.Generate(ctx, withMarkedSelectors(set, t.marking), t)
		for name, text := range generated {
			add(false, "", name, text)
		}
		return err
	case key.root != nil:
		t.current = into
		// A Result has one Place for each line.
		var indented bytes.Buffer
		err := json.Indent(&indented, key.root.JSON, "", " ")
		text := t.read(fileKey{root: key.root}, indented.Bytes())
		if app, _ := argoapp.Decode(text, argoapp.Namespaces{}); app != nil {
			add(false, "", app.Name, text)
		}
		return err
	}
	t.current = into
	content, err := t.tree.Reader().ReadFile(key.file)
	if err != nil {
		return err
	}
	manifests, err := argoapp.Parse(key.file, argoapp.Decoded(t.Read(t.tree, content)))
	for _, m := range manifests {
		add(argoapp.IsSet(m.Document), m.Namespace, m.Name, m.JSON)
	}
	return err
}

// parent returns what has become of a parent.
func (t *trial) parent(ctx context.Context, parent *task.Parent) (*application.Application, error) {
	if t.fixed[parent] {
		return parent.App, nil
	}
	app, err := t.application(ctx, parent.Definition, parent.App)
	if t.marking == nil && (err != nil || !isSame(app, parent.App)) {
		t.fixed[parent] = true
		return parent.App, nil //nolint:nilerr // A parent that fails even unmarked is taken as the run made it.
	}
	return app, err
}

func (t *trial) isMarked(f *file) bool { return t.marking.Texts[&f.File] != nil }

func isSame(a, b *application.Application) bool {
	return a.Name == b.Name && a.Destination == b.Destination && reflect.DeepEqual(a.Sources, b.Sources)
}
