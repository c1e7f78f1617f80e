package argoapp

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// RuleGate is the rule for an Application that relies on something which stops working once it syncs from the branch.
const RuleGate = "argocd-gate"

// StagingBranch returns the branch on which the source hydrator stages the changes of the Application in text, or "".
func StagingBranch(text []byte) string {
	var app struct {
		Spec struct {
			SourceHydrator struct{ HydrateTo, SyncSource struct{ TargetBranch string } }
		}
	}
	_ = json.Unmarshal(text, &app) // A field of the wrong type is reported where the Application is read.
	if hydrator := app.Spec.SourceHydrator; hydrator.HydrateTo != hydrator.SyncSource {
		return hydrator.HydrateTo.TargetBranch
	}
	return ""
}

var (
	inSource     = regexp.MustCompile(`^\s*[./]spec([./]source|\s*$)`)
	inFinalizers = regexp.MustCompile(`[./]metadata[./]finalizers`)
)

// IgnoresSource reports whether the owner of an Application leaves part of its live source alone. owner is an ApplicationSet, or a parent.
func IgnoresSource(owner []byte, app string) bool {
	var fields struct {
		Spec struct{ IgnoreDifferences, IgnoreApplicationDifferences []application.IgnoreRule }
	}
	_ = json.Unmarshal(owner, &fields) // A field of the wrong type is reported where the owner is read.
	ofApplications := slices.DeleteFunc(fields.Spec.IgnoreDifferences, func(r application.IgnoreRule) bool { return r.Kind != "Application" })
	return slices.ContainsFunc(append(ofApplications, fields.Spec.IgnoreApplicationDifferences...), func(r application.IgnoreRule) bool {
		return (r.Name == "" || r.Name == app) && slices.ContainsFunc(slices.Concat(r.JSONPointers, r.JQPathExpressions), inSource.MatchString)
	})
}

// KeepsHookFinalizers reports whether a parent leaves alone the finalizers that Argo CD adds to a child with delete hooks.
func KeepsHookFinalizers(ignoreDifferences []byte, syncOptions []string) bool {
	var rules []application.IgnoreRule
	_ = json.Unmarshal(ignoreDifferences, &rules) // A parent may have none.
	isIgnored := slices.ContainsFunc(rules, func(r application.IgnoreRule) bool {
		return (r.Kind == "Application" || r.Kind == "*") && slices.ContainsFunc(slices.Concat(r.JSONPointers, r.JQPathExpressions), inFinalizers.MatchString)
	})
	// A server-side apply merges finalizers by value.
	return slices.Contains(syncOptions, "ServerSideApply=true") ||
		isIgnored && (slices.Contains(syncOptions, "ApplyOutOfSyncOnly=true") || slices.Contains(syncOptions, "RespectIgnoreDifferences=true"))
}

// HasImageUpdaterAnnotation reports whether an Application lists images for Argo CD Image Updater.
func HasImageUpdaterAnnotation(app *application.Application) bool {
	return app.ArgoCD.Annotations[outline.ImageUpdaterGroup+"/image-list"] != ""
}

// ImageUpdaterError is the finding for an Application that Argo CD Image Updater manages.
func ImageUpdaterError() finding.Finding {
	return finding.Errorf(RuleGate, "Argo CD Image Updater sets this Application's images, and passes over a plain directory, so on the branch they would go back to those in git and stay there").
		Fix("Leave the Application to Argo CD with skip in the argocd task. Or commit the images that it runs now, update them in git from then on, and take it out of Image Updater.")
}
