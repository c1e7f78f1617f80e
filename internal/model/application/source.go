package application

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Source is one source of an Application, with the same JSON form as in Argo CD.
// If Helm, Kustomize, Directory and Plugin are all nil, the type is detected from the files at Path.
type Source struct {
	// RepoURL is empty if the source is in the same tree as the Application's declaration.
	RepoURL        string `json:"repoURL,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	// TagPrefix is the start of the names of the git tags that a version or range in TargetRevision refers to.
	TagPrefix string `json:"tagPrefix,omitempty"`
	// Path is a folder in a git repository. Chart is a chart in a Helm repository or OCI registry.
	Path  string `json:"path,omitempty"`
	Chart string `json:"chart,omitempty"`
	// Ref is the name by which other sources read this one's files, as $ref/path.
	Ref string `json:"ref,omitempty"`

	Helm      *Helm      `json:"helm,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Directory *Directory `json:"directory,omitempty"`
	Plugin    *Plugin    `json:"plugin,omitempty"`
}

// Name returns the source's chart, path or URL, for use in messages.
func (s Source) Name() string { return cmp.Or(s.Chart, s.Path, s.RepoURL) }

// Helm says how to render a chart. The fields that hold values are listed from lowest to highest precedence.
type Helm struct {
	// Defaults is a JSON object, and Layers are values files in the tree that declares the Application. Both are Sluice's own.
	Defaults json.RawMessage `json:"-"`
	Layers   []Layer         `json:"-"`
	// Provenance is set if Defaults and ValuesObject were merged from several places.
	Provenance *Provenance `json:"-"`

	ValueFiles              []string `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool     `json:"ignoreMissingValueFiles,omitempty"`
	// Values is YAML text. It is ignored if ValuesObject is set.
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

// InlineValues returns valuesObject if it is set, and otherwise values, as Argo CD does.
func (h *Helm) InlineValues() []byte {
	if len(h.ValuesObject) == 0 || string(h.ValuesObject) == "null" {
		return []byte(h.Values)
	}
	return h.ValuesObject
}

// HasLayer reports whether the chart reads all or part of the values file at path. It returns false if h is nil.
func (h *Helm) HasLayer(path string) bool {
	isIt := func(l Layer) bool { return l.Path == path }
	return h != nil && (slices.ContainsFunc(h.Layers, isIt) || h.Provenance != nil && slices.ContainsFunc(h.Provenance.Layers, isIt))
}

// Layer is one values file. Path is relative to the repository's root.
type Layer struct {
	Path     string
	Optional bool
}

// Provenance records where merged values came from, for `sluice explain` and the positions of findings. Rendering reads it only to decrypt them.
type Provenance struct {
	// Defaults are the parts that were merged into Helm.Defaults, lowest precedence first.
	Defaults []InlineValues
	// Helm.ValuesObject was merged from the key path Section in each of Layers, followed by Injected.
	Layers   []Layer
	Section  []string
	Injected map[string]any
}

// InlineValues is a set of values written in an HCL file. Position returns the file and line of one key.
type InlineValues struct {
	Values   map[string]any
	Position func(key ...string) (file string, line int)
}

// HelmParameter is the equivalent of Helm's --set or --set-string.
type HelmParameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// FileParameter is the equivalent of Helm's --set-file.
type FileParameter struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

// Kustomize lists the edits to make to a kustomization file before it is built.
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

// Replica sets the replica count of one workload.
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

// Jsonnet holds the variables, top-level arguments and library paths for a folder's Jsonnet files.
type Jsonnet struct {
	ExtVars []JsonnetVar `json:"extVars,omitempty"`
	TLAs    []JsonnetVar `json:"tlas,omitempty"`
	Libs    []string     `json:"libs,omitempty"`
}

// JsonnetVar is a Jsonnet variable. Value is Jsonnet code if Code is true, and otherwise a string.
type JsonnetVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// Plugin selects a config management plugin. If Name is empty, the plugin is found by its discovery rules.
type Plugin struct {
	Name       string            `json:"name,omitempty"`
	Env        []PluginEnv       `json:"env,omitempty"`
	Parameters []PluginParameter `json:"parameters,omitempty"`
}

// PluginEnv is an environment variable. The plugin sees it with the prefix ARGOCD_ENV_.
type PluginEnv struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// PluginParameter is a plugin parameter, whose value is a string, a list or a map.
type PluginParameter struct {
	Name   string            `json:"name,omitempty"`
	String *string           `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// Overlay is an object that is merged over the matching rendered object, or added to the output if none matches.
type Overlay struct {
	JSON json.RawMessage
	// DefaultNamespace is the namespace of objects that don't set one.
	DefaultNamespace string
	// File and Line are where the overlay was written.
	File string
	Line int
	// List is a number shared by the overlays that were written in the same list. It is 0 for an overlay that is not in a list.
	List int
}
