package plan

import (
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// predictor caches predictions, because a change to a chart makes the same update on many clusters.
type predictor struct {
	update.Predictor
	made map[predictionKey]update.Prediction
}

// predictionKey has the hashes of the two versions and of their CustomResourceDefinition.
type predictionKey struct {
	before, after, definition uint64
	sync                      update.Sync
}

// predict says what applying an object does. before is nil for a new object.
func (in inputs) predict(s step, app *argoApplication, before *object, after object, nearby []object) appliedObject {
	applied := appliedObject{object: after, action: change.Update}
	if before == nil {
		applied.action = change.Create
	}
	// A cluster that is new to the branch may have been synced before, so nothing is known of its objects.
	if before == nil && in.published.Clusters[s.ID.Cluster] == nil || !update.NeedsContent(after.key.Group, after.key.Kind, after.Size, before == nil) {
		return applied
	}
	key := predictionKey{after: after.Hash, sync: update.Sync{
		Policy: string(app.Spec.SyncPolicy), IgnoreDifferences: string(app.Spec.IgnoreDifferences), Namespace: app.Spec.Destination.Namespace, ArgoCD: in.ArgoCD,
	}}
	if spec := s.After.Spec; spec != nil {
		key.sync.KubeVersion = spec.Cluster.KubeVersion
	}
	if before != nil {
		key.before = before.Hash
	}
	crd, hasDefinition := in.definition(s.ID.Cluster, after.key, nearby)
	key.definition = crd.Hash
	prediction, cached := in.predictor.made[key]
	if !cached {
		var old *manifest.Document
		if before != nil {
			old = in.read.parse(*before)
		}
		next := in.read.parse(after)
		if next == nil || before != nil && old == nil {
			return applied
		}
		prediction = remember(in.predictor.made, key, in.predictor.Predict(old, next, key.sync, func() *manifest.Document {
			if !hasDefinition {
				return nil
			}
			return in.read.parse(crd)
		}))
	}
	for _, f := range prediction.Findings {
		f = f.About(after.key.Label())
		if spec := s.After.Spec; spec != nil && f.File == "" {
			f = f.At(spec.Origin(), 0)
		}
		if in.Waivers.Covering(s.ID, f) != nil {
			f.Severity = finding.Warning
		}
		applied.refusals = append(applied.refusals, f)
	}
	if prediction.Action != change.Refused || finding.HasError(applied.refusals) {
		applied.action = prediction.Action
	}
	return applied
}

// refusals returns the findings about a step's refused updates. Those that a waiver covers are warnings.
func (s step) refusals() (findings []finding.Finding) {
	for _, o := range s.applied {
		findings = append(findings, o.refusals...)
	}
	return findings
}
