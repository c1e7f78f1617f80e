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

const wholeLayers = "whole_layers"

// chart is a helm block, before the fleet's layers are added to its source.
type chart struct {
	source application.Source
	// certain is whether its place is known, and isRemote whether a repository was written.
	certain, isRemote bool
	// whole is whole_layers, which is true here unless it is set.
	whole, wholeIsSet bool
}

// readContent fills in the Application's sources and overlays.
func (m *member) readContent() (charts []chart) {
	content := m.blocks[0]
	// A module block overrides the first source.
	over := func(block *hcl.Settings) chain {
		if m.module != nil && len(m.app.Sources) == 0 {
			return chain{block, m.own}
		}
		return chain{block}
	}
	for _, block := range content.Blocks("helm") {
		read := m.helm(over(block))
		charts, m.app.Sources = append(charts, read), append(m.app.Sources, read.source)
	}
	for _, block := range content.Blocks("kustomize") {
		source, _ := m.locate(over(block), false)
		source.Kustomize = kustomize(block)
		m.app.Sources = append(m.app.Sources, source)
	}
	for _, block := range content.Blocks("directory") {
		source, _ := m.locate(over(block), false)
		source.Directory = &application.Directory{Recurse: hcl.Get(block, "recurse", false), Include: hcl.Get(block, "include", ""), Exclude: hcl.Get(block, "exclude", "")}
		m.app.Sources = append(m.app.Sources, source)
	}
	if len(m.app.Sources) == 0 && !content.Has("resources") && !content.Has("extra_yamls") {
		content.Invalid("", "The application has no content. Give it a helm, kustomize or directory block, resources or extra_yamls.")
	}
	for _, block := range m.blocks {
		m.extraYAMLs(block)
		m.resources(block)
	}
	return charts
}

// locate reads where a source is, and reports whether that is certain.
func (m *member) locate(blocks chain, isHelm bool) (source application.Source, certain bool) {
	block := blocks[0]
	certain = m.late.Certain(func() {
		source = application.Source{RepoURL: get(blocks, "repository", ""), TargetRevision: get(blocks, "version", ""), Path: hcl.Get(block, "path", "")}
		if isHelm {
			source.Chart = get(blocks, "chart", "")
		}
	})
	if !certain {
		return source, false
	}
	if source.Path != "" {
		if m.module != nil && !block.Has("repository") {
			source.Path = path.Join(m.module.Dir, source.Path)
			source.RepoURL, source.TargetRevision = cmp.Or(source.RepoURL, m.module.URL), cmp.Or(source.TargetRevision, m.module.Revision)
		}
		source.Path = path.Clean(source.Path)
	}
	setting, mistake := judge(source, isHelm)
	if mistake != "" {
		blocks.setting(setting).Invalid(setting, "%s", mistake)
	}
	return source, mistake == ""
}

func judge(source application.Source, isHelm bool) (setting, mistake string) {
	switch {
	case source.Chart != "" && source.Path != "":
		return "chart", "give a chart of a Helm repository, or a path in a git repository, but not both."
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

func (m *member) helm(blocks chain) chart {
	block := blocks[0]
	read := chart{isRemote: blocks.setting("repository").Has("repository"), whole: get(blocks, wholeLayers, true)}
	read.wholeIsSet = get(blocks, wholeLayers, false) == read.whole
	read.source, read.certain = m.locate(blocks, true)
	options := &application.Helm{
		ReleaseName: hcl.Get(block, "release_name", m.name),
		SkipCRDs:    hcl.Get(block, "skip_crds", false), SkipSchemaValidation: hcl.Get(block, "skip_schema_validation", false),
		Provenance: &application.Provenance{},
	}
	if m.module != nil && block.Has("value_files") {
		block.Invalid("value_files", "they are files of the repository that calls the module. For one of the module's, use values = yamldecode(file(PATH)).")
	}
	var values map[string]any
	for _, each := range blocks {
		written := application.Written{Values: object(each, "values"), Position: func(key ...string) (string, int) { return each.PositionIn("values", key...) }}
		values, options.Provenance.Defaults = helm.Merge(values, written.Values), append(options.Provenance.Defaults, written)
		for _, file := range each.Paths("value_files") {
			options.Layers = append(options.Layers, application.Layer{Path: file})
		}
	}
	options.Defaults, _ = json.Marshal(values) // They were decoded from JSON.
	read.source.Helm = options
	return read
}

func kustomize(block *hcl.Settings) *application.Kustomize {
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
