package render

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/vaultplugin"
	"github.com/sluice-run/sluice/internal/reuse"
)

// vaultUse is how a source depends on argocd-vault-plugin.
type vaultUse struct {
	// plugin fills the source's placeholders from the branch. It is nil if the source doesn't go through the plugin.
	plugin *application.Plugin
	// inherited are the placeholders in the settings of such a source that its parent's plugin would have filled.
	inherited []string
	// isGuess is true if the source names no plugin, so that only a placeholder can show that it means this one.
	isGuess bool
	// guessesCRDs is true if it isn't known whether the sidecar runs Helm with --include-crds.
	guessesCRDs bool
}

// useVaultPlugin records that a source goes through the plugin, whatever renders it. name is the plugin that it names or finds.
func (s *resolvedSource) useVaultPlugin(name string) (err error) {
	written := *cmp.Or(s.Plugin, &application.Plugin{})
	written.Name = name
	for _, entry := range written.Env {
		if vaultplugin.IsCredential(entry) {
			s.deps.PostRender.Seen.Add(entry.Value)
		}
	}
	if s.vault.plugin, err = s.deps.VaultPlugin.Published(&written, s.expandPluginEnv); err != nil {
		return err
	}
	inSettings, parent := secret.PathPlaceholders().All(asJSON(s.vault.plugin)), s.request.App.ParentPlugin
	switch {
	case parent == nil && len(inSettings) > 0:
		return finding.Errorf(secret.RulePlaceholder, "a setting of argocd-vault-plugin is itself a placeholder, and no parent fills it").
			Fix("Write the value, or set it in the plugin's sidecar.")
	case parent != nil && !vaultplugin.Same(parent, s.vault.plugin) && !slices.Equal(inSettings, secret.PathPlaceholders().All(asJSON(written))):
		return finding.Errorf(secret.RulePlaceholder, "the parent's argocd-vault-plugin fills the Application's values today, and its own, which would fill them from the branch, has other settings").
			Fix(`Give both the same settings, or annotate the Application with %s: "true" to leave them to its own plugin.`, secret.VaultIgnoreAnnotation)
	}
	return nil
}

// discoverVaultPlugin handles a source that names no plugin and that no plugin block takes. It returns nil if this plugin doesn't either.
func (s *resolvedSource) discoverVaultPlugin(ctx context.Context) (sourceRenderer, error) {
	settings := s.deps.VaultPlugin
	if s.deps.IsArgoCDPlugin || s.Plugin == nil && !settings.Discover {
		return nil, nil
	}
	_, reader, dir, err := s.files(ctx)
	if err != nil {
		return nil, err
	}
	form, err := vaultplugin.Discover(reader, dir)
	if form == "" || err != nil {
		return nil, err
	}
	s.vault.isGuess = !settings.Discover && !vaultplugin.HasOwnSetting(s.Plugin)
	if s.vault.isGuess && len(vaultplugin.Unread(form, s.Plugin)) > 0 {
		return nil, nil
	}
	return s.newVaultForm(form)
}

// newVaultForm returns the built-in renderer that does what the plugin's sidecar does before it fills placeholders.
func (s *resolvedSource) newVaultForm(form vaultplugin.Form) (_ sourceRenderer, err error) {
	written := cmp.Or(s.Plugin, &application.Plugin{})
	if err := s.useVaultPlugin(written.Name); err != nil {
		return nil, err
	}
	needed := vaultplugin.Helm
	if s.remote == nil {
		needed = vaultplugin.FormOfFolder(s.reader, s.dir)
	}
	if form != needed && (form == vaultplugin.Plain || s.remote != nil) {
		return nil, finding.Errorf(vaultplugin.RuleUnsupported, "the plugin %s has the %s form, and %s needs the %s form", written.Name, form, s.Name(), needed).
			Fix("Name another plugin, or give this one's form with forms in the vault_plugin block.")
	}
	for _, f := range vaultplugin.Unread(form, written) {
		if f.Severity == finding.Error {
			return nil, f
		}
		s.warnings = append(s.warnings, f)
	}
	switch form {
	case vaultplugin.Helm:
		if s.Helm, s.vault.guessesCRDs, err = s.deps.VaultPlugin.HelmSettings(written, s.instanceName(), s.expandPluginEnv); err != nil {
			return nil, err
		}
		return newHelmSource(s)
	case vaultplugin.Kustomize:
		return newKustomizeSource(s)
	}
	s.Directory = &application.Directory{Recurse: true, Exclude: "*.jsonnet"}
	return newDirectorySource(s)
}

// addVaultPlugin gives the job's Application the plugin that it is published with, if any of its sources needs one.
func (j *job) addVaultPlugin() error {
	app := *j.request.App
	listed := j.deps.VaultPlugin.Listed(app.Name)
	if listed != nil && len(j.renderers) == 0 {
		// It has only overlays.
		j.renderers = append(j.renderers, inlineSource{&resolvedSource{job: j}})
	}
	var plugin *application.Plugin
	for _, renderer := range j.renderers {
		s := renderer.resolved()
		s.vault.plugin = cmp.Or(s.vault.plugin, listed)
		needed := s.vault.plugin
		if needed == nil && app.ParentPlugin != nil {
			s.vault.inherited = secret.PathPlaceholders().All(asJSON([]any{s.Source, app.Destination.Namespace}))
			if len(s.vault.inherited) > 0 {
				needed = app.ParentPlugin
			}
		}
		if plugin != nil && needed != nil && !vaultplugin.Same(plugin, needed) {
			return finding.Errorf(vaultplugin.RuleUnsupported, "the sources use argocd-vault-plugin under different names or with different settings, and the published Application has only one source").
				Fix("Give them the same settings, or split the Application.")
		}
		plugin = cmp.Or(plugin, needed)
	}
	if plugin == nil {
		return nil
	}
	for i, renderer := range j.renderers {
		j.renderers[i] = vaultSource{renderer}
	}
	app.ArgoCD.Plugin = plugin
	j.request.App = &app
	return nil
}

// vaultSource is any source of an Application that is published with the plugin. The plugin will read the objects of all of them.
type vaultSource struct{ sourceRenderer }

func (v vaultSource) findInputs(ctx context.Context) (*inputSet, error) {
	inputs, err := v.sourceRenderer.findInputs(ctx)
	return v.withUse(inputs), err
}

// withUse adds what changes the findings and the published files. The plugin's settings change neither.
func (v vaultSource) withUse(inputs *inputSet) *inputSet {
	if inputs != nil {
		s := v.resolved()
		use := reuse.Digest(fmt.Sprint(s.vault.plugin != nil, s.vault.isGuess, s.vault.guessesCRDs), s.vault.inherited)
		inputs.add("argocd-vault-plugin", use)
		inputs.digest = reuse.Digest(inputs.digest, use)
	}
	return inputs
}

func (v vaultSource) render(ctx context.Context) (helm.Result, *inputSet, error) {
	s := v.resolved()
	result, inputs, err := v.sourceRenderer.render(ctx)
	if err != nil {
		result.Findings = []finding.Finding{finding.From(err, ruleFailed)}
	}
	hasPlaceholder := func(o manifest.Object) bool { return secret.HasPlaceholder(o.Document) }
	switch {
	case s.vault.isGuess && !slices.ContainsFunc(result.Objects, hasPlaceholder):
		result.Findings = append(result.Findings, unnamedPlugin())
	case finding.HasError(result.Findings):
	case s.vault.plugin == nil:
		result.Findings = slices.Concat(result.Findings, s.checkBesidePlugin(result.Objects))
	case s.vault.guessesCRDs:
		result.Findings = slices.Concat(result.Findings, s.checkCRDs(ctx))
	}
	return result, v.withUse(inputs), nil
}

// checkCRDs warns if it matters whether the sidecar has --include-crds, on which the plugin's own examples differ.
func (s *resolvedSource) checkCRDs(ctx context.Context) []finding.Finding {
	if _, reader, dir, err := s.files(ctx); err != nil || !reader.IsDir(path.Join(dir, "crds")) {
		return nil
	}
	assumed := "has"
	if s.Helm.SkipCRDs {
		assumed = "lacks"
	}
	return []finding.Finding{finding.Warningf(vaultplugin.RuleUnsupported, "the chart has a crds folder, and Sluice assumes that the plugin's command %s --include-crds", assumed).
		Fix("Set include_crds in a vault_plugin block. If the command has the flag and Sluice leaves the definitions out, Argo CD prunes them.")}
}

// checkBesidePlugin checks a source that doesn't go through the plugin. The plugin must fill all that the source inherits, and nothing else.
func (s *resolvedSource) checkBesidePlugin(objects []manifest.Object) (findings []finding.Finding) {
	used := secret.PathPlaceholders().All(asJSON(s.request.App.Destination.Namespace))
	for _, object := range objects {
		var foreign []string
		secret.PlaceholdersOf(object.Document).Greedy().Each(object.JSON, func(at []string, placeholder string) {
			used = append(used, placeholder)
			if foreign == nil && !argoapp.MayReachPlugin(object.Document, at) && !slices.Contains(s.vault.inherited, placeholder) {
				foreign = slices.Clone(at)
			}
		})
		if foreign != nil {
			findings = append(findings, object.Locate(finding.Errorf(secret.RulePlaceholder, "argocd-vault-plugin would fill %s, although the source %s doesn't use the plugin", keypath.Format(foreign), s.Name())).
				About(object.Label()).
				Fix(`Name the plugin in that source too. If the text is no placeholder, annotate the object with %s: "true", or give the source an Application of its own.`, secret.VaultIgnoreAnnotation))
		}
	}
	for _, placeholder := range s.vault.inherited {
		if !slices.Contains(used, placeholder) {
			findings = append(findings, finding.Errorf(secret.RulePlaceholder, "the parent fills %s before the Application is rendered, and no object has it unchanged, so it can't be filled afterwards", placeholder).
				Fix("Remove the value if it is unused. If the chart computes something from it, write the value itself, or have the chart use an existing Secret."))
		}
	}
	return findings
}
