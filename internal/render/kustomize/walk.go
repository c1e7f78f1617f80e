package kustomize

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/sluice-run/sluice/internal/base/redact"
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
	files   *virtualFS
	charts  *helm.Renderer
	visited map[repoPath]*kustomization
	// result collects the charts' findings and random fields, and finally the built objects.
	result helm.Result
	// customSchema is true if any kustomization has an openapi field, and customFields if any has configurations.
	customSchema, customFields bool
	// manifestFiles have resources or patches. secretEnvFiles are the env files of the secretGenerators.
	manifestFiles, secretEnvFiles []repoPath
	// added has the files that only the library sees, by name. stages counts the kustomizations that only it sees.
	added  map[string]*entry
	stages int
	// encrypted are the files that KSOPS generators read. stamped is true to build with text that is made from their ciphertext.
	encrypted []*sops.File
	stamped   bool
}

func newWalk(request Request, files worker.Files, charts *helm.Renderer) *walk {
	round := &filerequest.Round{Responses: request.Responses, Files: files}
	return &walk{Request: request, charts: charts, files: newVirtualFS(round), visited: map[repoPath]*kustomization{}, added: map[string]*entry{}}
}

// kustomization is a parsed kustomization file that the walk is rewriting.
type kustomization struct {
	*types.Kustomization
	file     repoPath
	rootNode func() yamlfile.Node
	// origin is its folder as origin annotations name it.
	origin *resource.Origin
	// These take the place of the Kustomization's fields of the same names.
	resources, components, generators, transformers, validators []*entry
	// generated are the objects that its ConfigMap and Secret generators create.
	generated []input
	// changes is nil until changesOf has read them.
	changes []change
	// aliasBytes is how much aliases add to the file and to the YAML in its strings.
	aliasBytes int
	// merged counts the patches that were added in place of KSOPS generators.
	merged int
	// isVisited is true once the walk has left it, with the error failure.
	isVisited bool
	failure   error
}

// entry is an item of resources, components, generators, transformers or validators.
type entry struct {
	// name is the item as the library sees it.
	name string
	// key is its place in the kustomization file.
	key []string
	// file has its text, unless it is inline, a folder or a chart.
	file   repoPath
	folder *kustomization
	chart  *chart
	// label is the file that findings name, and origin is what origin annotations name.
	label  string
	origin *resource.Origin
}

func (k *kustomization) dir() repoPath { return k.file.parent() }

func (k *kustomization) errorf(key []string, format string, args ...any) finding.Finding {
	return finding.Errorf(ruleFailed, format, args...).At(k.file.String(), k.rootNode().At(key...).Line())
}

// start walks from the root kustomization, which is nil if it can't be loaded.
func (w *walk) start(ctx context.Context) (*kustomization, error) {
	k, err := w.load(repoPath{path: w.Dir})
	if err != nil {
		return nil, err
	}
	if err := w.edit(k); err != nil {
		return k, err
	}
	k.origin = &resource.Origin{}
	return k, w.visit(ctx, k)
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
	k.aliasBytes, _ = yamlfile.AliasBytes("", text) // Map has checked them.
	return k, w.checkDropped(k, text)
}

func (w *walk) visit(ctx context.Context, k *kustomization) error {
	w.visited[k.dir()] = k
	w.customSchema, w.customFields = w.customSchema || len(k.OpenAPI) > 0, w.customFields || len(k.Configurations) > 0
	w.files.parsesStrings = w.files.parsesStrings || len(k.Replacements)+len(k.Transformers)+len(k.Validators) > 0
	// A file with only an empty list is valid, but encoding drops the list. Empty metadata keeps the file valid.
	if k.CheckEmpty() == nil && k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{}
	}
	// Continue after a file that isn't fetched yet, to request the others too. Only the first error is reported.
	var failures []error
	includeAll := func(field string, names []string) (entries []*entry) {
		for i, name := range names {
			e := &entry{name: name, key: []string{field, strconv.Itoa(i)}}
			entries, failures = append(entries, e), append(failures, w.include(ctx, k, e))
		}
		return entries
	}
	k.resources, k.components, k.generators = includeAll("resources", k.Resources), includeAll("components", k.Components), includeAll("generators", k.Generators)
	k.transformers, k.validators = includeAll("transformers", k.Transformers), includeAll("validators", k.Validators)
	if k.failure = cmp.Or(append(failures, w.requestFiles(k))...); k.failure == nil {
		k.failure = w.replaceGenerators(ctx, k)
	}
	k.isVisited = true
	return k.failure
}

// include follows one entry, which may be a file, a folder, a URL or an inline plugin configuration.
func (w *walk) include(ctx context.Context, k *kustomization, e *entry) error {
	e.origin = k.origin.Append(e.name)
	if isFileURL(e.name) {
		e.label = redact.URLs(e.name)
		if err := w.download(k, &e.name); err != nil {
			return err
		}
		e.file = k.dir().join(e.name)
		return w.checkManifests(e.file)
	}
	// The library first tries a plugin's entry as YAML.
	if err := k.checkInline(e.key[0], e.name); err != nil {
		return err
	}
	target, isRemote := parseRemoteBase(e.name)
	if !isRemote && isInline(e.name) {
		e.label, e.origin = k.file.String(), k.fileOrigin()
		return rejectPluginURLs(k.file, []byte(e.name))
	}
	if !isRemote {
		var err error
		if target, err = k.resolve(e.key, e.name); err != nil {
			return err
		}
	}
	response, err := w.files.stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return k.errorf(e.key, "%s doesn't exist", target).Fix("Correct the path, or commit the file.")
	}
	if err != nil {
		return err
	}
	if !response.IsDir && !isRemote {
		e.file, e.label = target, target.String()
		return cmp.Or(w.checkRestriction(k, e.key, target), w.checkManifests(target))
	}
	if !response.IsDir {
		return k.errorf(e.key, "%s is a file, and a remote base must be a folder", target).Fix("Use the URL of the folder that contains it.")
	}
	if target.path = response.Path; isRemote {
		e.name = w.files.relativePath(k.dir(), target)
	}
	return w.descend(ctx, k, e, target)
}

func (w *walk) descend(ctx context.Context, from *kustomization, e *entry, dir repoPath) (err error) {
	if e.folder = w.visited[dir]; e.folder != nil && !e.folder.isVisited {
		return from.errorf(e.key, "%s includes itself", dir).Fix("Remove the entry that closes the cycle.")
	} else if e.folder != nil {
		return e.folder.failure
	}
	if e.folder, err = w.load(dir); err != nil {
		return err
	}
	e.folder.origin = e.origin
	return w.visit(ctx, e.folder)
}

// fileOrigin returns the kustomization file as origin annotations name it.
func (k *kustomization) fileOrigin() *resource.Origin { return k.origin.Append(path.Base(k.file.path)) }

// addFile puts text in a new file beside the kustomization, which stands for label in findings and for origin in annotations.
func (w *walk) addFile(k *kustomization, text []byte, label string, origin *resource.Origin) *entry {
	name := addedPrefix + strconv.Itoa(len(w.added))
	w.added[name] = &entry{name: name, file: k.dir().join(name), label: label, origin: origin}
	w.files.overrides[k.dir().join(name)] = text
	return w.added[name]
}

const addedPrefix = ".sluice-added-"

// loadsAnywhere is false if the load restrictor keeps a kustomization to the files below its folder, as it always does in a remote base.
func (w *walk) loadsAnywhere(k *kustomization) bool { return w.LoadAnywhere && k.file.url == "" }

// isRestricted reports whether a file exists, and the load restrictor keeps k from reading it.
func (w *walk) isRestricted(k *kustomization, file repoPath) bool {
	response, _ := w.files.stat(file)
	return response.Path != "" && !k.dir().contains(response.Path) && !w.loadsAnywhere(k)
}

func (w *walk) checkRestriction(k *kustomization, key []string, file repoPath) error {
	if !w.isRestricted(k, file) {
		return nil
	}
	return outsideFolder(k, file.String()).At(k.file.String(), k.rootNode().At(key...).Line())
}

func outsideFolder(k *kustomization, file string) finding.Finding {
	f := finding.Errorf(ruleFailed, "%s is not in or below the kustomization's folder, which Kustomize requires for security", file)
	if k.file.url != "" {
		return f.Fix("Move it. No build option lifts the restriction in a remote base.")
	}
	return f.Fix("Move it, or add --load-restrictor LoadRestrictionsNone to the variable kustomize_build_options.")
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
				failures = append(failures, w.checkRestriction(k, []string{field}, target))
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
	for _, name := range k.Crds {
		if file, err := k.resolve(nil, name); err == nil {
			text, _ := w.files.read(file) // The build reports a file that can't be read.
			failures = append(failures, checkCRDs(w.labelOf(file.String()), text))
		}
	}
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
			data.FileSources[i], w.files.isData[k.dir().join(name)] = key+"="+name, true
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

// isInline reports whether entry is an inline patch or plugin configuration, and not a file name.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{") || strings.Contains(entry, ": ")
}
