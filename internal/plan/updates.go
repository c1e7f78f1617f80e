package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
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
	applied := appliedObject{object: after, action: change.Update, before: before}
	if before == nil {
		applied.action = change.Create
	}
	// A cluster that is new to the branch may have been synced before, so nothing is known of its objects.
	if before == nil && (in.published.Clusters[s.ID.Cluster] == nil || !update.MayOverflow(after.Size)) {
		return applied
	}
	key := predictionKey{after: after.Hash, sync: update.Sync{
		Policy: string(app.Spec.SyncPolicy), IgnoreDifferences: string(app.Spec.IgnoreDifferences), Namespace: app.Spec.Destination.Namespace, ArgoCD: in.ArgoCD,
	}}
	if spec := s.After.Spec; spec != nil {
		key.sync.KubeVersion = spec.Cluster.KubeVersion
	}
	var crd *object
	if before != nil {
		if key.before, crd = before.Hash, in.definitionForUpdate(s, after.key, nearby); crd != nil {
			key.definition = crd.Hash
		}
	}
	prediction := once(in.predictor.made, key, func() update.Prediction {
		plain := update.Prediction{Action: applied.action}
		var old *manifest.Document
		if before != nil {
			if !update.NeedsContent(groupKind(after.key), in.read.text(*before), in.read.text(after)) {
				return plain
			}
			old = in.read.parse(*before)
		}
		next := in.read.parse(after)
		if next == nil || before != nil && old == nil {
			return plain
		}
		return in.predictor.Predict(old, next, key.sync, func() *manifest.Document {
			if crd == nil {
				return nil
			}
			return in.read.parse(*crd)
		})
	})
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

// definitionForUpdate returns a custom resource's CustomResourceDefinition, or nil. One that is rendered comes first, as in validate.
func (in inputs) definitionForUpdate(s step, key branch.ObjectKey, nearby []object) *object {
	if catalog.IsBuiltinGroup(key.Group) {
		return nil
	}
	if crd, found := in.definition(s.ID.Cluster, key, nearby); found {
		return &crd
	}
	if s.After.Spec == nil {
		return nil
	}
	var first *manifest.Document
	for _, source := range in.desired.Definitions {
		// If several tasks know the kind, the choice must not depend on which was faster.
		if crd := source.Definition(s.After.Spec, groupKind(key)); crd != nil && (first == nil || crd.Digest < first.Digest) {
			first = crd
		}
	}
	if first == nil {
		return nil
	}
	return &object{ObjectSummary: branch.Summarize(first), document: first}
}

func groupKind(key branch.ObjectKey) schema.GroupKind {
	return schema.GroupKind{Group: key.Group, Kind: key.Kind}
}

// refusals returns the findings about a step's refused updates. Those that a waiver covers are warnings.
func (s step) refusals() (findings []finding.Finding) {
	for _, o := range s.applied {
		findings = append(findings, o.refusals...)
	}
	return findings
}
