package declared

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/helm"
)

const wholeLayersSetting = "whole_layers"

// chart is a helm block, before the fleet's layers are added to its source.
type chart struct {
	source application.Source
	// isKnown is true if the chart's location is known and valid, and isRemote if the block sets repository.
	isKnown, isRemote bool
	// wholeLayers is the whole_layers setting, which defaults to true here. wholeLayersSet is true if a block sets it.
	wholeLayers, wholeLayersSet bool
}

// decodeContent fills in the Application's sources and overlays.
func (a *clusterApp) decodeContent() (charts []chart) {
	content := a.blocks[0]
	// A module block overrides the first source.
	withOverrides := func(block *hcl.Settings) blockChain {
		if a.module != nil && len(a.app.Sources) == 0 {
			return blockChain{block, a.settings}
		}
		return blockChain{block}
	}
	for _, block := range content.Blocks("helm") {
		decoded := a.decodeHelm(withOverrides(block))
		charts, a.app.Sources = append(charts, decoded), append(a.app.Sources, decoded.source)
	}
	for _, block := range content.Blocks("kustomize") {
		source, _ := a.decodeLocation(withOverrides(block), false)
		source.Kustomize = decodeKustomize(block)
		a.app.Sources = append(a.app.Sources, source)
	}
	for _, block := range content.Blocks("directory") {
		source, _ := a.decodeLocation(withOverrides(block), false)
		source.Directory = &application.Directory{Recurse: hcl.Get(block, "recurse", false), Include: hcl.Get(block, "include", ""), Exclude: hcl.Get(block, "exclude", "")}
		a.app.Sources = append(a.app.Sources, source)
	}
	if len(a.app.Sources) == 0 && !content.Has("resources") && !content.Has("extra_yamls") {
		content.Invalid("", "The application has no content. Give it a helm, kustomize or directory block, resources or extra_yamls.")
	}
	for _, block := range a.blocks {
		a.decodeExtraYAMLs(block)
		a.decodeResources(block)
	}
	return charts
}

// decodeLocation reads a source's repository, version, and path or chart. isKnown is false if one of them is unknown or invalid.
func (a *clusterApp) decodeLocation(blocks blockChain, isHelm bool) (source application.Source, isKnown bool) {
	block := blocks[0]
	isKnown = a.eval.AllKnown(func() {
		source = application.Source{RepoURL: get(blocks, "repository", ""), TargetRevision: get(blocks, "version", ""), Path: hcl.Get(block, "path", "")}
		if isHelm {
			source.Chart = get(blocks, "chart", "")
		}
	})
	if !isKnown {
		return source, false
	}
	if source.Path != "" {
		if a.module != nil && !block.Has("repository") {
			source.Path = path.Join(a.module.Dir, source.Path)
			source.RepoURL, source.TargetRevision = cmp.Or(source.RepoURL, a.module.URL), cmp.Or(source.TargetRevision, a.module.Revision)
		}
		source.Path = path.Clean(source.Path)
	}
	setting, problem := validateLocation(source, isHelm)
	if problem != "" {
		blocks.blockWith(setting).Invalid(setting, "%s", problem)
	}
	// In a source, an oci:// URL would be the chart's whole address.
	if source.Chart != "" {
		source.RepoURL = strings.TrimPrefix(source.RepoURL, "oci://")
	}
	return source, problem == ""
}

func validateLocation(source application.Source, isHelm bool) (setting, problem string) {
	switch {
	case source.Chart != "" && source.Path != "":
		return "chart", "set either chart, for a Helm repository, or path, for a git repository, but not both."
	case source.Chart != "" && source.RepoURL == "":
		return "chart", "it needs a repository. For a folder of this repository, set path instead."
	case source.Chart != "" && source.TargetRevision == "":
		return "chart", "it needs a version."
	case source.Chart == "" && source.Path == "" && isHelm:
		return "path", "a helm block needs a path, or else a repository, chart and version."
	case source.Chart == "" && source.Path == "":
		return "path", "it is required."
	case source.Chart == "" && !fs.ValidPath(source.Path):
		return "path", "it leads outside the repository."
	case source.RepoURL == "" && source.TargetRevision != "":
		return "version", "it needs a repository. A folder of this repository is read at the cluster's revision."
	case strings.HasPrefix(source.RepoURL, "-"):
		return "repository", "a URL can't start with a dash."
	}
	return "", ""
}

func (a *clusterApp) decodeHelm(blocks blockChain) chart {
	block := blocks[0]
	decoded := chart{isRemote: blocks.blockWith("repository").Has("repository"), wholeLayers: get(blocks, wholeLayersSetting, true)}
	decoded.wholeLayersSet = get(blocks, wholeLayersSetting, false) == decoded.wholeLayers
	decoded.source, decoded.isKnown = a.decodeLocation(blocks, true)
	options := &application.Helm{
		ReleaseName: hcl.Get(block, "release_name", a.name),
		SkipCRDs:    hcl.Get(block, "skip_crds", false), SkipSchemaValidation: hcl.Get(block, "skip_schema_validation", false),
		Provenance: &application.Provenance{},
	}
	if a.module != nil && block.Has("value_files") {
		block.Invalid("value_files", "a module can't set it, because the paths would be in the repository that calls the module. For a file in the module, use values = yamldecode(file(PATH)).")
	}
	var values map[string]any
	for _, valuesBlock := range blocks {
		inline := application.InlineValues{Values: decodeObject(valuesBlock, "values"), Position: func(key ...string) (string, int) { return valuesBlock.PositionIn("values", key...) }}
		values, options.Provenance.Defaults = helm.Merge(values, inline.Values), append(options.Provenance.Defaults, inline)
		for _, file := range valuesBlock.Paths("value_files") {
			options.Layers = append(options.Layers, application.Layer{Path: file})
		}
	}
	options.Defaults, _ = json.Marshal(values) // They were decoded from JSON.
	decoded.source.Helm = options
	return decoded
}

func decodeKustomize(block *hcl.Settings) *application.Kustomize {
	edits := &application.Kustomize{
		Namespace: hcl.Get(block, "namespace", ""), NamePrefix: hcl.Get(block, "name_prefix", ""), NameSuffix: hcl.Get(block, "name_suffix", ""),
		Images: hcl.Get[[]string](block, "images", nil), Components: hcl.Get[[]string](block, "components", nil),
		CommonLabels:      hcl.Get[map[string]string](block, "common_labels", nil),
		CommonAnnotations: hcl.Get[map[string]string](block, "common_annotations", nil),
	}
	if patches := hcl.Get[json.RawMessage](block, "patches", nil); patches != nil && json.Unmarshal(patches, &edits.Patches) != nil {
		block.Invalid("patches", "it must be a list.")
	}
	return edits
}
