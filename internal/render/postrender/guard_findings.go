package postrender

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/reuse"
)

// Subject is the Application that a record is about. It has what findings depend on, but the record's digest doesn't cover.
type Subject struct {
	App  *application.Application
	Tree *source.Tree
	// Children has the labels of the Applications and ApplicationSets among the objects that Sluice renders.
	Children map[string]bool
}

// secretFindings returns the findings about secrets, whether the record is new or from the cache.
func (s Stage) secretFindings(record *reuse.Render, of Subject) []finding.Finding {
	findings := slices.DeleteFunc(slices.Concat(record.SensitiveFindings, s.argoApplicationFindings(of.App)), func(f finding.Finding) bool {
		return f.Rule == waiver.RuleSecret && slices.Contains(record.Sealed, f.Object) && !s.Waivers.Omits(of.App.ID(), f)
	})
	for _, f := range record.ChildFindings {
		if !of.Children[f.Object] {
			findings = append(findings, f)
		}
	}
	for i, f := range findings {
		// Only a finding that is printed is worth a search of the repository.
		if f.Rule == waiver.RuleSecret && f.Remedy == "" && !s.Waivers.Covers(of.App.ID(), f) {
			findings[i].Remedy = secretRemedy(s.Scans.toolOf(of.Tree))
		}
	}
	return findings
}

func secretFinding(object manifest.Object) finding.Finding {
	f := object.Locate(finding.Errorf(waiver.RuleSecret, "the Secret has data, which would be written to git")).About(object.Label())
	if secret.HasPlaceholder(object.Document) {
		f.Remedy = "It has placeholders for argocd-vault-plugin, so it can't be sealed. Write its other values as placeholders too, or add a waiver if they aren't secret."
	}
	return f
}

// secretRemedy names the ways to publish a Secret, and first the one that fits what the repository uses.
func secretRemedy(uses secret.Tool) string {
	const (
		seal    = "seal it with a sealed_secrets block"
		decrypt = "keep its values in a SOPS file and seal the result"
		fill    = "have argocd-vault-plugin fill it at sync time"
		waive   = " See docs/secrets.md. A waiver with omit = true keeps it off the branch, and one without publishes it in clear."
	)
	switch uses {
	case secret.SealedSecrets:
		return "This repository uses Sealed Secrets, so " + seal + ". You can also " + decrypt + ", or " + fill + "." + waive
	case secret.SOPS:
		return "This repository uses SOPS, so " + decrypt + ". You can also " + seal + " alone, or " + fill + "." + waive
	case secret.VaultPlugin:
		return "This repository uses argocd-vault-plugin, so write the values as its placeholders. You can also " + seal + ", or " + decrypt + "." + waive
	case secret.ExternalSecrets:
		return "This repository uses External Secrets, so replace it with an ExternalSecret. You can also " + seal + ", " + decrypt + ", or " + fill + "." + waive
	}
	return "Have the chart use an existing Secret, " + seal + ", " + decrypt + ", or " + fill + "." + waive
}

// matchFindings returns one finding for each field that has a match.
func matchFindings(matches []secret.Match, object manifest.Object) (findings []finding.Finding) {
	// A key in a Secret in a string is one cause, and the lowest class names it best.
	slices.SortStableFunc(matches, func(a, b secret.Match) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), cmp.Compare(a.Class, b.Class))
	})
	for _, match := range slices.CompactFunc(matches, func(a, b secret.Match) bool { return a.Field == b.Field }) {
		findings = append(findings, object.Locate(matchFinding(match)).About(object.Label()))
	}
	return findings
}

func matchFinding(match secret.Match) finding.Finding {
	const (
		toGit   = ", which would be written to git"
		orWaive = " If the branch may hold it, add a waiver."
	)
	field := cmp.Or(match.Field, "the object")
	switch match.Class {
	case secret.Malformed:
		return finding.Errorf(waiver.RuleMalformedSecret, "%s holds a value of a malformed Secret"+toGit, field).
			Fix("Write apiVersion: v1 and kind: Secret, with each value as a string directly under a top-level data or stringData. Check the spelling, the indentation and the space after each colon.")
	case secret.PrivateKey:
		return finding.Errorf(waiver.RulePrivateKey, "%s holds %s"+toGit, field, match.What).Fix("Move the key to a Secret, and have the object refer to that." + orWaive)
	case secret.Token:
		return finding.Errorf(waiver.RuleToken, "%s holds %s"+toGit, field, match.What).Fix("Move it to a Secret, and have the object refer to that." + orWaive)
	case secret.Copy:
		return finding.Errorf(waiver.RuleCopiedSecret, "%s repeats a secret from a Secret's key %s"+toGit, field, match.What).
			Fix("Have the object read it from the Secret, as with secretKeyRef, or move the whole field into the Secret." + orWaive)
	}
	return finding.Errorf(waiver.RuleEmbeddedSecret, "%s holds a value of an embedded Secret"+toGit, field).
		Fix("Replace the value with a reference that is filled in on the cluster, or make the Secret an object of its own, which can be sealed or omitted." + orWaive)
}

// argoApplicationFindings searches what the published Argo CD Application keeps of the one that the user wrote.
func (s Stage) argoApplicationFindings(app *application.Application) []finding.Finding {
	type fields = map[string]any
	argo, text := app.ArgoCD, []byte(app.ArgoCD.Manifest)
	if text == nil {
		// The settings were decoded from HCL or YAML, so they can be encoded.
		text, _ = json.Marshal(fields{
			"metadata": fields{"labels": argo.Labels, "annotations": argo.Annotations},
			"spec":     fields{"syncPolicy": orNull(argo.SyncPolicy), "ignoreDifferences": orNull(argo.IgnoreDifferences)},
		})
	}
	// The text serves as its digest, so that Applications with the same settings share one search.
	object := manifest.Object{Document: &manifest.Document{Kind: "Application", Name: app.Name, Digest: string(text), JSON: text}, File: app.File}
	return slices.Concat(matchFindings(slices.Clone(s.scan(object.Document).Matches), object), exposedVariables([]manifest.Object{object}, s.Sensitive))
}

func orNull(text json.RawMessage) json.RawMessage {
	if len(text) == 0 {
		return nil
	}
	return text
}
