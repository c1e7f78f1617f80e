package argocd

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// checkPlaceholders handles the placeholders of argocd-vault-plugin in the manifest that a definition was read from.
// plugin is that of the parent, or nil. The placeholders that reach an Application's objects are checked when it is rendered.
func (def *definition) checkPlaceholders(written *manifest.Document, plugin *application.Plugin) {
	rules, full := secret.PlaceholdersOf(written), secret.PathPlaceholders()
	if len(rules.All(written.JSON)) == 0 {
		return
	}
	for _, found := range def.apps {
		if found.app == nil {
			continue
		}
		// Sources were decoded from JSON.
		sources, _ := json.Marshal(found.app.Sources)
		withoutPlugin, _ := json.Marshal(slices.DeleteFunc(slices.Clone(found.app.Sources), func(s application.Source) bool { return s.Plugin != nil }))
		kept, short := rules.All(found.app.ArgoCD.Manifest), slices.DeleteFunc(rules.All(sources), full.In)
		switch {
		case plugin == nil && def.isSkipped:
			if unfilled := rules.All(withoutPlugin); len(unfilled) > 0 {
				found.unfilled = finding.Errorf(secret.RulePlaceholder, "the skipped child %s has the placeholder %s, and neither it nor its parent uses argocd-vault-plugin", def.name, unfilled[0]).
					Fix(`Name the plugin in the source of one of them. If the child only passes it on to a plugin, annotate the child with %s: "true".`, secret.VaultIgnoreAnnotation)
			}
		case plugin == nil && len(kept) > 0:
			found.findings = append(found.findings, finding.Errorf(secret.RulePlaceholder, "the Application's own manifest has the placeholder %s, and no parent fills it", kept[0]).
				At(found.file, found.line).Fix("Write the value itself, or have a parent that uses argocd-vault-plugin render this Application."))
		case len(short) > 0:
			found.invalid = cmp.Or(found.invalid, error(finding.Errorf(secret.RulePlaceholder, "the source has the placeholder %s, whose path is in an annotation that the rendered objects won't have", short[0]).
				Fix("Write it in full, as <path:PATH#KEY>.")))
		default:
			found.app.ParentPlugin = plugin
		}
	}
}
