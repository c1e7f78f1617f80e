package kustomize

import (
	"cmp"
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
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// walk visits a kustomization and everything that it includes, before the library runs. It requests all the files
// they name together, to save calls to the worker, and rewrites entries that would make the library use the network.
type walk struct {
	Request
	files *virtualFS
	// visited maps each visited folder to the namespace that it inherited.
	visited map[repoPath]string
	charts  []chart
	// result collects the charts' findings and random fields, and finally the built objects.
	result helm.Result
	// chartObjects has the charts' objects by tag.
	chartObjects map[string]chartObject
	// customSchema is true if any kustomization has an openapi field. managedBy is true if the root one asks for the managed-by label.
	customSchema, managedBy bool
	// manifestFiles have resources or patches. secretEnvFiles are the env files of the secretGenerators.
	manifestFiles, secretEnvFiles []repoPath
	// encrypted are the files that KSOPS generators read. stamped is true to build with text that is made from their ciphertext.
	encrypted []*sops.File
	stamped   bool
}

func newWalk(request Request, files worker.Files) *walk {
	round := &filerequest.Round{Responses: request.Responses, Files: files}
	return &walk{Request: request, visited: map[repoPath]string{}, chartObjects: map[string]chartObject{}, files: &virtualFS{round: round, mounts: map[string]origin{}, overrides: map[repoPath][]byte{}}}
}

// kustomization is a parsed kustomization file that the walk is rewriting.
type kustomization struct {
	*types.Kustomization
	file     repoPath
	rootNode func() yamlfile.Node
	// namespace is the default for its charts: its own, or else that of the nearest kustomization that includes it.
	namespace string
	// added and merged count the files and the patches that were added in place of KSOPS generators.
	added, merged int
}

func (k *kustomization) dir() repoPath { return k.file.parent() }

func (k *kustomization) errorf(key []string, format string, args ...any) finding.Finding {
	return finding.Errorf(ruleFailed, format, args...).At(k.file.String(), k.rootNode().At(key...).Line())
}

// start walks from the root kustomization, and returns the path of its file.
func (w *walk) start() (repoPath, error) {
	k, err := w.load(repoPath{path: w.Dir})
	if err != nil {
		return repoPath{}, err
	}
	if err := w.edit(k); err != nil {
		return k.file, err
	}
	// The library would put Sluice's version in the managed-by label, so run sets the label instead.
	w.managedBy = slices.Contains(k.BuildMetadata, types.ManagedByLabelOption)
	k.BuildMetadata = slices.DeleteFunc(k.BuildMetadata, func(option string) bool { return option == types.ManagedByLabelOption })
	w.visited[k.dir()] = ""
	return k.file, w.visit(k, "")
}

func (w *walk) kustomizationFiles(dir repoPath) (found []repoPath, _ error) {
	var failures []error
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if response, err := w.files.stat(dir.join(name)); err == nil && !response.IsDir {
			found = append(found, dir.join(name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return found, errors.Join(failures...)
}

func (w *walk) load(dir repoPath) (*kustomization, error) {
	found, err := w.kustomizationFiles(dir)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, finding.Errorf(ruleFailed, "%s has %d kustomization files, and needs one", dir, len(found)).At(dir.String(), 0).
			Fix("Keep exactly one of kustomization.yaml, kustomization.yml and Kustomization.")
	}
	text, err := w.files.read(found[0])
	if err != nil {
		return nil, err
	}
	k := &kustomization{Kustomization: &types.Kustomization{}, file: found[0], rootNode: func() yamlfile.Node { return yamlfile.RootNode(text) }}
	fields, err := yamlfile.Map(k.file.String(), text)
	if err != nil {
		return nil, err
	}
	if err := k.Unmarshal(text); err != nil {
		_, field, _ := strings.Cut(err.Error(), "unknown field ")
		return nil, k.errorf([]string{strings.Trim(field, `"`)}, "%s", secret.KeysIn(fields).Hide(yamlfile.WithoutValues(strings.Replace(err.Error(), "json: ", "", 1)))).Fix("Correct the field.")
	}
	k.FixKustomization()
	return k, w.checkDropped(k, text)
}

func (w *walk) visit(k *kustomization, namespace string) error {
	k.namespace = cmp.Or(k.Namespace, namespace)
	w.customSchema = w.customSchema || len(k.OpenAPI) > 0
	// Continue after a file that isn't fetched yet, to request the others too. Only the first error is reported.
	var failures []error
	for _, field := range []struct {
		name    string
		entries []string
	}{{"resources", k.Resources}, {"components", k.Components}, {"generators", k.Generators}, {"transformers", k.Transformers}, {"validators", k.Validators}} {
		for i := range field.entries {
			failures = append(failures, w.include(k, []string{field.name, fmt.Sprint(i)}, &field.entries[i]))
		}
	}
	failures = append(failures, w.requestFiles(k), w.requestCharts(k), w.replaceKSOPS(k))
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return w.save(k)
}

// include follows one entry, which may be a file, a folder, a URL or an inline plugin configuration.
func (w *walk) include(k *kustomization, key []string, entry *string) error {
	if isFileURL(*entry) {
		if err := w.download(k, entry); err != nil {
			return err
		}
		return w.checkManifests(k.dir().join(*entry))
	}
	target, isRemote := parseRemoteBase(*entry)
	if !isRemote && isInline(*entry) {
		if err := k.checkInline(key[0], *entry); err != nil {
			return err
		}
		return rejectPluginURLs(k.file, []byte(*entry))
	}
	if !isRemote {
		var err error
		if target, err = k.resolve(key, *entry); err != nil {
			return err
		}
	}
	response, err := w.files.stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return k.errorf(key, "%s doesn't exist", target).Fix("Correct the path, or commit the file.")
	}
	if err != nil {
		return err
	}
	if !response.IsDir && !isRemote {
		return w.checkManifests(target)
	}
	if !response.IsDir {
		return k.errorf(key, "%s is a file, and a remote base must be a folder", target).Fix("Use the URL of the folder that contains it.")
	}
	target.path = response.Path
	if isRemote {
		*entry = strings.Repeat("../", strings.Count(w.files.mountedPath(k.dir()), "/")) + w.files.mountedPath(target)[1:]
	}
	return w.descend(k, key, target)
}

func (w *walk) descend(from *kustomization, key []string, dir repoPath) error {
	if namespace, seen := w.visited[dir]; seen {
		if namespace != from.namespace && slices.ContainsFunc(w.charts, func(c chart) bool { return c.inheritsNamespace }) {
			return from.errorf(key, "%s is included under two namespaces, and a chart in the build inherits its namespace", dir).
				Fix("Set namespace in each entry of helmCharts.")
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

// resolve joins name to the kustomization's folder. The result must be inside the repository.
func (k *kustomization) resolve(key []string, name string) (repoPath, error) {
	target := k.dir().join(name)
	if path.IsAbs(name) || !fs.ValidPath(target.path) {
		return target, k.errorf(key, "%s leads outside the repository", name).Fix("Use a relative path that stays inside it.")
	}
	return target, nil
}

// requestFiles requests the files named by fields that can't name a folder.
func (w *walk) requestFiles(k *kustomization) error {
	var failures []error
	request := func(field string, name *string) {
		if isURL(*name) {
			failures = append(failures, w.download(k, name))
		} else if *name != "" && !isInline(*name) {
			target, err := k.resolve([]string{field}, *name)
			if failures = append(failures, err); err == nil {
				w.files.round.Lookup(target.fileRequest(filerequest.Path))
			}
			if err == nil && strings.HasPrefix(field, "patches") {
				failures = append(failures, w.checkManifests(target))
			}
		}
	}
	requestAll := func(field string, names []string) {
		for i := range names {
			request(field, &names[i])
		}
	}
	requestAll("crds", k.Crds)
	requestAll("configurations", k.Configurations)
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} { //nolint:staticcheck // Deprecated, and still in use.
		for i := range patches {
			request("patches", &patches[i].Path)
			failures = append(failures, k.checkInline("patches", patches[i].Patch))
		}
	}
	for merges, i := k.PatchesStrategicMerge, 0; i < len(merges); i++ { //nolint:staticcheck // The field is deprecated, but still in use.
		request("patchesStrategicMerge", (*string)(&merges[i]))
		failures = append(failures, k.checkInline("patchesStrategicMerge", string(merges[i])))
	}
	for i := range k.Replacements {
		request("replacements", &k.Replacements[i].Path)
	}
	if name, ok := k.OpenAPI["path"]; ok {
		request("openapi", &name)
		k.OpenAPI["path"] = name
	}
	requestData := func(field string, data types.KvPairSources) {
		requestAll(field, data.EnvSources)
		for _, name := range data.EnvSources {
			if target, err := k.resolve([]string{field}, name); err == nil {
				if failures = append(failures, w.checkEnvFile(target)); field == "secretGenerator" {
					w.secretEnvFiles = append(w.secretEnvFiles, target)
				}
			}
		}
		for i, entry := range data.FileSources {
			key, name, hasKey := strings.Cut(entry, "=")
			if !hasKey {
				key, name = path.Base(entry), entry
			}
			request(field, &name)
			data.FileSources[i] = key + "=" + name
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		requestData("configMapGenerator", generator.KvPairSources)
	}
	for i, generator := range k.SecretGenerator {
		failures = append(failures, w.checkSecretFiles(k, i))
		requestData("secretGenerator", generator.KvPairSources)
	}
	return errors.Join(failures...)
}

// save puts the rewritten file where the library will read it.
func (w *walk) save(k *kustomization) error {
	// This is equivalent to commonLabels, and avoids the library's deprecation warning.
	if labels := k.CommonLabels; len(labels) > 0 { //nolint:staticcheck // Argo CD still writes it.
		k.Labels = append(k.Labels, types.Label{Pairs: labels, IncludeSelectors: true})
	}
	isEmpty := k.CheckEmpty() != nil
	k.CommonLabels = nil //nolint:staticcheck // The field is deprecated, but still in use.
	// A file with only an empty list is valid, but encoding drops the list. Empty metadata keeps the file valid.
	if !isEmpty && k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{}
	}
	text, err := json.Marshal(k.Kustomization)
	w.files.overrides[k.file] = text
	return err
}

// isInline reports whether entry is an inline patch or plugin configuration, and not a file name.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{") || strings.Contains(entry, ": ")
}
