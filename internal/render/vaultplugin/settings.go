// Package vaultplugin says what argocd-vault-plugin's documented sidecars do before they fill placeholders, so that the
// built-in renderers can do the same, and which plugin settings the published Application then needs.
package vaultplugin

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
)

// RuleUnsupported is the rule for a use of the plugin that can't be rendered or published as it is.
const RuleUnsupported = "vault-plugin"

// Form is what a sidecar runs first. It is empty for a plugin that isn't argocd-vault-plugin.
type Form string

// The forms that the plugin's manual describes.
const (
	Plain     Form = "plain"
	Helm      Form = "helm"
	Kustomize Form = "kustomize"
)

const usualName = "argocd-vault-plugin"

// Settings describe a site's sidecars. With the zero value, no Application uses the plugin.
type Settings struct {
	// name is the plain plugin that replaces the other forms.
	name  string
	forms map[string]Form
	// includeCRDs is nil if the configuration doesn't say.
	includeCRDs *bool
	// Discover is true if the sidecars have the documented discovery rules, and so take sources that don't ask for them.
	Discover bool

	applications application.Globs
	env          []application.PluginEnv
}

// Decode reads the vault_plugin block, if there is one. Errors are added to the configuration's findings.
func Decode(blocks []*hcl.Settings) Settings {
	settings := Settings{name: usualName, forms: map[string]Form{
		usualName: Plain, usualName + "-kustomize": Kustomize,
		usualName + "-helm": Helm, usualName + "-helm-with-args": Helm, usualName + "-helm-with-values": Helm,
	}}
	for i, block := range blocks {
		if i > 0 {
			block.Invalid("", "There can be only one vault_plugin block.")
		}
		settings.decode(block)
		block.Finish()
	}
	return settings
}

func (s *Settings) decode(block *hcl.Settings) {
	s.name, s.Discover = hcl.Get(block, "name", usualName), hcl.Get(block, "discover", false)
	s.forms[s.name] = Plain
	for name, form := range hcl.Get[map[string]string](block, "forms", nil) {
		if s.forms[name] = Form(form); !slices.Contains([]Form{Plain, Helm, Kustomize}, Form(form)) {
			block.InvalidIn("forms", []string{name}, `%q must be "plain", "helm" or "kustomize".`, form)
		}
	}
	if s.name == "" || s.forms[s.name] != Plain {
		block.Invalid("name", "it must name a plugin of the plain form, since only that can read a folder of the rendered branch.")
	}
	if include := hcl.Get(block, "include_crds", false); block.Has("include_crds") {
		s.includeCRDs = &include
	}
	s.applications = block.NameGlobs("applications")
	env := hcl.Get[map[string]string](block, "env", nil)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entry := application.PluginEnv{Name: name, Value: env[name]}
		switch s.env = append(s.env, entry); {
		case !block.Has("applications"):
			block.Invalid("env", "it applies only to applications, which isn't set.")
		case !isSetting(name):
			block.InvalidIn("env", []string{name}, "argocd-vault-plugin doesn't read %s.", name)
		case IsCredential(entry):
			block.Invalid("", "%s in env is a credential, which would be written to git. Set it in the plugin's sidecar.", name)
		}
	}
}

// FormOf returns the form of the plugin with this name.
func (s Settings) FormOf(name string) Form { return s.forms[name] }

// Listed returns the plugin for an Application that the applications setting names, or else nil.
func (s Settings) Listed(app string) *application.Plugin {
	if !s.applications.Match(app) {
		return nil
	}
	return &application.Plugin{Name: s.name, Env: s.env}
}

// Discover returns the form whose documented discovery rule takes a folder, in the order in which Argo CD tries the usual names.
func Discover(reader *source.Reader, dir string) (Form, error) {
	if form := FormOfFolder(reader, dir); form != Plain {
		return form, nil
	}
	names, err := reader.Walk(dir, func(name string, isDir bool) bool { return !isDir && path.Ext(name) != ".yaml" })
	for _, name := range names {
		file, err := reader.ReadStored(name)
		if err != nil {
			return "", err
		}
		if bytes.Contains(file.Data, []byte("<path")) || bytes.Contains(file.Data, []byte("avp.kubernetes.io")) {
			return Plain, nil
		}
	}
	return "", err
}

// FormOfFolder returns the only form that can render a folder.
func FormOfFolder(reader *source.Reader, dir string) Form {
	has := func(name string) bool {
		_, err := reader.Stat(path.Join(dir, name))
		return err == nil
	}
	switch {
	case has("Chart.yaml"):
		return Helm
	case slices.ContainsFunc(source.KustomizationNames(), has):
		return Kustomize
	}
	return Plain
}
