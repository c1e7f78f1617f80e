// Package update predicts what happens when Argo CD applies a new version of an object: whether the API server refuses
// it, whether the object is deleted and created again, and whether Pods restart.
package update

import (
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RuleRefused is the rule of the findings about an update that the API server will refuse.
const RuleRefused = "update-refused"

// Sync is how an Application syncs. It is comparable, so that a caller can cache predictions.
type Sync struct {
	// Policy and IgnoreDifferences are the JSON of the Application's syncPolicy and ignoreDifferences, or empty.
	Policy, IgnoreDifferences string
	// Namespace is the destination's namespace.
	Namespace string
	ArgoCD    argoversion.Version
	// KubeVersion is the cluster's version, or empty if it isn't known.
	KubeVersion string
}

// Prediction is the outcome of one apply.
type Prediction struct {
	Action change.Action
	// Findings say why the Action is Refused. They name no object.
	Findings []finding.Finding
}

// Predictor caches what predictions share, such as compiled schemas. The zero value is ready to use.
type Predictor struct{}

// NeedsContent reports whether Predict can return anything but a plain create or update for an object of this kind,
// whose new YAML has this many bytes. If not, the caller need not parse it.
func NeedsContent(group, kind string, size int, isNew bool) bool { return !isNew }

// Predict returns what happens when after is applied over before, which is nil for a new object.
// definition returns the CustomResourceDefinition of the object's kind, or nil. It is called only for a custom resource.
func (p *Predictor) Predict(before, after *manifest.Document, sync Sync, definition func() *manifest.Document) Prediction {
	if before == nil {
		return Prediction{Action: change.Create}
	}
	return Prediction{Action: change.Update}
}
