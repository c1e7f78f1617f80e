package vaultplugin

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// RuleCredential is the rule for a credential among the plugin's settings.
const RuleCredential = "vault-plugin-credential"

var (
	// The plugin reads AVP_ itself, and passes the others to its backends' libraries.
	settingName    = regexp.MustCompile(`(?i)^(AVP_|VAULT|AWS|AZURE|GOOGLE|SOPS|OP_CONNECT|K8S_SECRET)`)
	credentialName = regexp.MustCompile(`(?i)(PASS(WORD|WD|PHRASE)?|TOKEN|JWT|SECRET_?ID|CLIENT_SECRET|(API|ACCESS|SECRET|PRIVATE|AGE)_?KEY(_ID)?|_MFA|_HEADERS|GOOGLE_CREDENTIALS)$`)
	credentialText = regexp.MustCompile(`://[^\s/:@]*:[^\s/@]+@|PRIVATE KEY-----`)
	// A site's own command that reads one of these renders something else than the documented one.
	renderingName = regexp.MustCompile(`(?i)HELM|KUSTOMIZE|VALUE|RELEASE|CHART|ARGS|OPTS|OPTIONS`)
)

func isSetting(name string) bool { return settingName.MatchString(name) }

// IsCredential reports whether an entry holds a credential for the plugin's backend.
func IsCredential(entry application.PluginEnv) bool {
	if !isSetting(entry.Name) || entry.Value == "" || secret.PathPlaceholders().Cover(entry.Value) {
		return false
	}
	return credentialName.MatchString(entry.Name) || credentialText.MatchString(entry.Value)
}

// HasOwnSetting reports whether a source sets a variable that no other plugin reads.
func HasOwnSetting(written *application.Plugin) bool {
	return slices.ContainsFunc(written.Env, func(entry application.PluginEnv) bool { return strings.HasPrefix(entry.Name, "AVP_") })
}

// Published returns the plugin that fills a source's placeholders from the branch. expand substitutes build variables.
// The error is a finding.
func (s Settings) Published(written *application.Plugin, expand func(string) string) (*application.Plugin, error) {
	published := &application.Plugin{Name: s.name}
	// Tenants may each have a plain plugin, with a backend of its own.
	if s.FormOf(written.Name) == Plain {
		published.Name = written.Name
	}
	for _, entry := range written.Env {
		switch {
		case !isSetting(entry.Name):
			continue
		case IsCredential(entry):
			return nil, finding.Errorf(RuleCredential, "the plugin's %s is a credential, which would be written to the branch", entry.Name).
				Fix("Set it in the plugin's sidecar, or in a Secret that the sidecar's command names with --secret-name, and remove it from the Application.")
		case strings.EqualFold(entry.Name, "AVP_TYPE") && strings.TrimSpace(entry.Value) == "sops":
			return nil, finding.Errorf(RuleUnsupported, "the plugin's sops backend reads encrypted files of the source, which are not on the branch").
				Fix("Use another backend, or leave the Application to Argo CD with skip in the argocd task.")
		case strings.Contains(entry.Value, "ARGOCD_APP_SOURCE_") || strings.Contains(entry.Value, "ARGOCD_APP_REVISION"):
			// On the branch these variables have other values.
			entry.Value = strings.ReplaceAll(expand(entry.Value), "$", "$$")
		}
		published.Env = append(published.Env, entry)
	}
	return published, nil
}

// Same reports whether two plugins would fill a placeholder alike.
func Same(a, b *application.Plugin) bool {
	return a.Name == b.Name && maps.Equal(byName(a.Env), byName(b.Env))
}

// byName keeps the last of two entries with one name, as a process's environment does.
func byName(env []application.PluginEnv) map[string]string {
	values := map[string]string{}
	for _, entry := range env {
		values[entry.Name] = entry.Value
	}
	return values
}

// Unread returns a finding for each of a source's plugin settings that the documented command of a form doesn't read.
func Unread(form Form, written *application.Plugin) (findings []finding.Finding) {
	const useBlock = "If your sidecar's command reads it, add a plugin block with that command, less the call of argocd-vault-plugin. Otherwise remove it."
	if len(written.Parameters) > 0 {
		findings = append(findings, finding.Errorf(RuleUnsupported, "the plugin has parameters, which argocd-vault-plugin's usual commands don't read").Fix(useBlock))
	}
	for _, name := range slices.Sorted(maps.Keys(byName(written.Env))) {
		isHelm := slices.Contains([]string{helmValues, helmArgs}, strings.ToUpper(name))
		f := finding.Errorf(RuleUnsupported, "the plugin has the variable %s, which the %s form of argocd-vault-plugin doesn't read", name, form).Fix(useBlock)
		switch {
		case isSetting(name) || isHelm && form == Helm:
			continue
		case isHelm:
			f = f.Fix(`If this plugin runs Helm, say so with forms in the vault_plugin block. Otherwise remove the variable.`)
		case !renderingName.MatchString(name):
			f = finding.Warningf(RuleUnsupported, "the plugin's variable %s is neither used for rendering nor published", name).
				Fix("If your sidecar passes it to argocd-vault-plugin, give it a name that starts with AVP_. Otherwise remove it, or add a plugin block that reads it.")
		}
		findings = append(findings, f)
	}
	return findings
}
