package application

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Source is one thing to render. Its JSON is that of an Argo CD Application's source.
// With none of Helm, Kustomize, Directory and Plugin, the files at Path tell which it is.
type Source struct {
	// RepoURL is empty for the tree that the Application came with.
	RepoURL        string `json:"repoURL,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	// Path is a folder of a git repository, and Chart a chart of a Helm repository or registry.
	Path  string `json:"path,omitempty"`
	Chart string `json:"chart,omitempty"`
	// Ref is the name by which other sources read this one's files, as $ref/path.
	Ref string `json:"ref,omitempty"`

	Helm      *Helm      `json:"helm,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Directory *Directory `json:"directory,omitempty"`
	Plugin    *Plugin    `json:"plugin,omitempty"`
}

// Name is what a person would call it.
func (s Source) Name() string { return cmp.Or(s.Chart, s.Path, s.RepoURL) }

// Helm says how to render a chart. Its values are listed weakest first.
type Helm struct {
	// Defaults is a JSON object, and Layers are files in the tree that the Application came with. Argo CD has neither.
	Defaults json.RawMessage `json:"-"`
	Layers   []Layer         `json:"-"`
	// Provenance is set if Defaults and ValuesObject were merged from several places.
	Provenance *Provenance `json:"-"`

	ValueFiles              []string `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool     `json:"ignoreMissingValueFiles,omitempty"`
	// Values is YAML, and counts only if there is no ValuesObject.
	Values         string          `json:"values,omitempty"`
	ValuesObject   json.RawMessage `json:"valuesObject,omitempty"`
	Parameters     []HelmParameter `json:"parameters,omitempty"`
	FileParameters []FileParameter `json:"fileParameters,omitempty"`

	ReleaseName string   `json:"releaseName,omitempty"`
	Namespace   string   `json:"namespace,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
	Version     string   `json:"version,omitempty"`

	PassCredentials      bool `json:"passCredentials,omitempty"`
	SkipCRDs             bool `json:"skipCrds,omitempty"`
	SkipTests            bool `json:"skipTests,omitempty"`
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
}

// HasLayer reports whether the chart takes a layer, whole or a section of it. A nil Helm takes none.
func (h *Helm) HasLayer(path string) bool {
	isIt := func(l Layer) bool { return l.Path == path }
	return h != nil && (slices.ContainsFunc(h.Layers, isIt) || h.Provenance != nil && slices.ContainsFunc(h.Provenance.Layers, isIt))
}

// Layer is one values file, from the repository's root.
type Layer struct {
	Path     string
	Optional bool
}

// Provenance says where values were written, for explaining them and placing findings. It has no bearing on the objects.
type Provenance struct {
	// Defaults are the parts of a chart's Defaults, weakest first.
	Defaults []Written
	// ValuesObject is what each of Layers has under Section, and then Injected.
	Layers   []Layer
	Section  []string
	Injected map[string]any
}

// Written is values that stand in a file of the configuration.
type Written struct {
	Values   map[string]any
	Position func(key ...string) (file string, line int)
}

// HelmParameter is a --set, or a --set-string.
type HelmParameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// FileParameter is a --set-file.
type FileParameter struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

// Kustomize is edits to a kustomization file, made before it is built.
type Kustomize struct {
	NamePrefix string    `json:"namePrefix,omitempty"`
	NameSuffix string    `json:"nameSuffix,omitempty"`
	Namespace  string    `json:"namespace,omitempty"`
	Images     []string  `json:"images,omitempty"`
	Replicas   []Replica `json:"replicas,omitempty"`

	CommonLabels          map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels     bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector  bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates bool              `json:"labelIncludeTemplates,omitempty"`

	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`

	Patches                 []json.RawMessage `json:"patches,omitempty"`
	Components              []string          `json:"components,omitempty"`
	IgnoreMissingComponents bool              `json:"ignoreMissingComponents,omitempty"`

	Version     string   `json:"version,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
}

// Replica sets the count of one workload.
type Replica struct {
	Name  string      `json:"name"`
	Count json.Number `json:"count"`
}

// Directory says which files of a folder are manifests.
type Directory struct {
	Recurse bool    `json:"recurse,omitempty"`
	Include string  `json:"include,omitempty"`
	Exclude string  `json:"exclude,omitempty"`
	Jsonnet Jsonnet `json:"jsonnet,omitzero"`

	DisableExtensionFilter bool `json:"disableExtensionFilter,omitempty"`
}

// Jsonnet is what a folder's Jsonnet files are given.
type Jsonnet struct {
	ExtVars []JsonnetVar `json:"extVars,omitempty"`
	TLAs    []JsonnetVar `json:"tlas,omitempty"`
	Libs    []string     `json:"libs,omitempty"`
}

// JsonnetVar is a string, or code.
type JsonnetVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// Plugin names a config management plugin, or leaves that to discovery.
type Plugin struct {
	Name       string            `json:"name,omitempty"`
	Env        []PluginEnv       `json:"env,omitempty"`
	Parameters []PluginParameter `json:"parameters,omitempty"`
}

// PluginEnv is a variable, which the plugin sees with ARGOCD_ENV_ before its name.
type PluginEnv struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// PluginParameter is a string, a list or a map.
type PluginParameter struct {
	Name   string            `json:"name,omitempty"`
	String *string           `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// Overlay is an object that merges over a rendered one, or else joins them.
type Overlay struct {
	JSON json.RawMessage
	// DefaultNamespace is where objects that name no namespace go.
	DefaultNamespace string
	// File and Line are where it was written.
	File string
	Line int
	// List is the same for the overlays of one setting. It is 0 for one that stands alone.
	List int
}
