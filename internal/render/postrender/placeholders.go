package postrender

import (
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// unfilled finds the placeholders of argocd-vault-plugin in an Application that is published without it.
func (s Stage) unfilled(in Input) (findings []finding.Finding) {
	if in.App.ArgoCD.Plugin != nil {
		return nil
	}
	// A child's sources are checked when the child is rendered. Only an Application from a manifest has its children rendered.
	isChilds := argoapp.DefinesSources
	if in.App.ArgoCD.Manifest == nil {
		isChilds = argoapp.MayReachPlugin
	}
	for _, object := range in.Objects {
		paths := slices.DeleteFunc(slices.Clone(s.Scans.of(object.Document).placeholders), func(path []string) bool { return isChilds(object.Document, path) })
		if len(paths) > 0 {
			findings = append(findings, object.Locate(finding.Errorf(secret.RulePlaceholder, "%s has a placeholder of argocd-vault-plugin, and the Application doesn't use that plugin", keypath.Format(paths[0]))).
				About(object.Label()).
				Fix(`Name the plugin in the Application's source. Or, in a vault_plugin block, give your plugin's form, list the Application, or set discover if Argo CD finds the plugin by itself. `+
					`If the text is no placeholder, annotate the object with %s: "true".`, secret.VaultIgnoreAnnotation))
		}
	}
	return findings
}
