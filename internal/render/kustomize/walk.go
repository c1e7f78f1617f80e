package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// walk goes through a kustomization and all that it includes, before the library does. It asks for every file
// that they name, so that one round gets many, and rewrites what would have the library use the network.
type walk struct {
	Request
	disk *disk
	// visited has the namespace that each folder's charts were given.
	visited map[place]string
	charts  []chart
	// result has what the charts gave, beside their objects.
	result helm.Result
	// inflated has the charts' objects, by tag.
	inflated map[string]inflated
	// ownSchema is whether any kustomization has an openapi field, and managedBy whether the top one asks for that label.
	ownSchema, managedBy bool
}

func newWalk(request Request, files worker.Files) *walk {
	round := &filerequest.Round{Answers: request.Answers, Files: files}
	return &walk{Request: request, visited: map[place]string{}, inflated: map[string]inflated{}, disk: &disk{round: round, mounts: map[string]origin{}, written: map[place][]byte{}}}
}

// kustomization is one file, as it is being rewritten.
type kustomization struct {
	*types.Kustomization
	file    place
	outline func() yamlfile.Node
	// namespace is that of its charts: its own, or else that of the nearest which includes it.
	namespace string
}

func (k *kustomization) dir() place { return k.file.parent() }

func (k *kustomization) errorf(key []string, format string, args ...any) finding.Finding {
	return finding.Errorf(ruleFailed, format, args...).At(k.file.String(), k.outline().At(key...).Line())
}

// start walks from the source's own kustomization, and returns its file.
func (w *walk) start() (place, error) {
	k, err := w.load(place{path: w.Dir})
	if err != nil {
		return place{}, err
	}
	if err := w.edit(k); err != nil {
		return k.file, err
	}
	// The library would put Sluice's version in that label.
	w.managedBy = slices.Contains(k.BuildMetadata, types.ManagedByLabelOption)
	k.BuildMetadata = slices.DeleteFunc(k.BuildMetadata, func(option string) bool { return option == types.ManagedByLabelOption })
	w.visited[k.dir()] = ""
	return k.file, w.visit(k, "")
}

func (w *walk) kustomizationFiles(dir place) (found []place, _ error) {
	var failures []error
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if answer, err := w.disk.stat(dir.join(name)); err == nil && !answer.IsDir {
			found = append(found, dir.join(name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return found, errors.Join(failures...)
}

func (w *walk) load(dir place) (*kustomization, error) {
	found, err := w.kustomizationFiles(dir)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, finding.Errorf(ruleFailed, "%s has %d kustomization files, and needs one", dir, len(found)).At(dir.String(), 0).
			Fix("Give it one of kustomization.yaml, kustomization.yml and Kustomization.")
	}
	text, err := w.disk.read(found[0])
	if err != nil {
		return nil, err
	}
	k := &kustomization{Kustomization: &types.Kustomization{}, file: found[0], outline: func() yamlfile.Node { return yamlfile.Outline(text) }}
	if _, err := yamlfile.Map(k.file.String(), text); err != nil {
		return nil, err
	}
	if err := k.Unmarshal(text); err != nil {
		_, field, _ := strings.Cut(err.Error(), "unknown field ")
		return nil, k.errorf([]string{strings.Trim(field, `"`)}, "%s", strings.Replace(err.Error(), "json: ", "", 1)).Fix("Correct the field.")
	}
	k.FixKustomization()
	return k, nil
}

func (w *walk) visit(k *kustomization, namespace string) error {
	if k.namespace = namespace; k.Namespace != "" {
		k.namespace = k.Namespace
	}
	w.ownSchema = w.ownSchema || len(k.OpenAPI) > 0
	// It goes on past what isn't known yet, to ask for the rest. The first error is the one reported.
	var failures []error
	for _, field := range []struct {
		name    string
		entries []string
	}{{"resources", k.Resources}, {"components", k.Components}, {"generators", k.Generators}, {"transformers", k.Transformers}, {"validators", k.Validators}} {
		for i := range field.entries {
			failures = append(failures, w.include(k, []string{field.name, fmt.Sprint(i)}, &field.entries[i]))
		}
	}
	failures = append(failures, w.askForFiles(k), w.askForCharts(k))
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return w.save(k)
}

// include follows one entry that may be a file, a folder, a URL or a plugin's configuration.
func (w *walk) include(k *kustomization, key []string, entry *string) error {
	if isDownload(*entry) {
		return w.download(k, entry)
	}
	target, isRemote := parseBase(*entry)
	if !isRemote && isInline(*entry) {
		return refuseDownloads(k.file, []byte(*entry))
	}
	if !isRemote {
		var err error
		if target, err = k.resolve(key, *entry); err != nil {
			return err
		}
	}
	answer, err := w.disk.stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return k.errorf(key, "%s doesn't exist", target).Fix("Correct the path, or commit the file.")
	}
	if err != nil || !answer.IsDir && !isRemote {
		return err
	}
	if !answer.IsDir {
		return k.errorf(key, "%s is a file, and a remote base must be a folder", target).Fix("Name its folder.")
	}
	target.path = answer.Path
	if isRemote {
		*entry = strings.Repeat("../", strings.Count(w.disk.name(k.dir()), "/")) + w.disk.name(target)[1:]
	}
	return w.descend(k, key, target)
}

func (w *walk) descend(from *kustomization, key []string, dir place) error {
	if namespace, again := w.visited[dir]; again {
		if namespace != from.namespace && slices.ContainsFunc(w.charts, func(c chart) bool { return c.inherits }) {
			return from.errorf(key, "%s is included under two namespaces, and a chart in the build takes its namespace from above", dir).
				Fix("Give each entry of helmCharts a namespace.")
		}
		return nil
	}
	w.visited[dir] = from.namespace
	k, err := w.load(dir)
	if err != nil {
		return err
	}
	return w.visit(k, from.namespace)
}

// resolve finds a path that the file names, which must stay in its repository.
func (k *kustomization) resolve(key []string, name string) (place, error) {
	target := k.dir().join(name)
	if path.IsAbs(name) || !fs.ValidPath(target.path) {
		return target, k.errorf(key, "%s leads outside the repository", name).Fix("Use a relative path that stays inside it.")
	}
	return target, nil
}

// askForFiles covers the fields that name only files.
func (w *walk) askForFiles(k *kustomization) error {
	var failures []error
	ask := func(field string, name *string) {
		if isURL(*name) {
			failures = append(failures, w.download(k, name))
		} else if *name != "" && !isInline(*name) {
			target, err := k.resolve([]string{field}, *name)
			if failures = append(failures, err); err == nil {
				w.disk.round.Ask(target.question(filerequest.Path))
			}
		}
	}
	askAll := func(field string, names []string) {
		for i := range names {
			ask(field, &names[i])
		}
	}
	askAll("crds", k.Crds)
	askAll("configurations", k.Configurations)
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} { //nolint:staticcheck // Deprecated, and still in use.
		for i := range patches {
			ask("patches", &patches[i].Path)
		}
	}
	for merges, i := k.PatchesStrategicMerge, 0; i < len(merges); i++ { //nolint:staticcheck // Likewise.
		ask("patchesStrategicMerge", (*string)(&merges[i]))
	}
	for i := range k.Replacements {
		ask("replacements", &k.Replacements[i].Path)
	}
	if name, ok := k.OpenAPI["path"]; ok {
		ask("openapi", &name)
		k.OpenAPI["path"] = name
	}
	askData := func(field string, data types.KvPairSources) {
		askAll(field, data.EnvSources)
		for i, entry := range data.FileSources {
			key, name, hasKey := strings.Cut(entry, "=")
			if !hasKey {
				key, name = path.Base(entry), entry
			}
			ask(field, &name)
			data.FileSources[i] = key + "=" + name
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		askData("configMapGenerator", generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		askData("secretGenerator", generator.KvPairSources)
	}
	return errors.Join(failures...)
}

// save puts the rewritten file where the library will read it.
func (w *walk) save(k *kustomization) error {
	// The same as commonLabels, about which the library prints a warning.
	if labels := k.CommonLabels; len(labels) > 0 { //nolint:staticcheck // Argo CD still writes it.
		k.Labels = append(k.Labels, types.Label{Pairs: labels, IncludeSelectors: true})
	}
	isEmpty := k.CheckEmpty() != nil
	k.CommonLabels = nil //nolint:staticcheck // Likewise.
	// An empty list makes a file valid, and would be lost in writing.
	if !isEmpty && k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{}
	}
	text, err := json.Marshal(k.Kustomization)
	w.disk.written[k.file] = text
	return err
}

// isInline tells a patch or a plugin's configuration from the name of a file that holds one.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{") || strings.Contains(entry, ": ")
}
