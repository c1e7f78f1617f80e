// Package update predicts what happens when Argo CD applies a new version of an object: whether the API server refuses
// it, whether the object is deleted and created again, and whether Pods restart.
//
// It assumes that the cluster has the earlier version as it was written, with the server's defaults. Where the answer depends on
// anything else in the cluster, it does not refuse.
package update

import (
	"bytes"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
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

// Predictor caches what predictions share, such as compiled schemas. The zero value is ready to use. It is safe for concurrent use.
type Predictor struct {
	definitions memo.Map[string, *custom.Definition]
}

// NeedsContent reports whether Predict can return anything but a plain update, given the YAML of both versions. If not, the caller
// need not parse them. For a new object, MayOverflow tells the same.
func NeedsContent(kind schema.GroupKind, before, after []byte) bool {
	hasRules := builtinKinds[kind] != nil || !catalog.IsBuiltinGroup(kind.Group)
	if kind == (schema.GroupKind{Kind: "ConfigMap"}) {
		hasRules = bytes.Contains(before, []byte("immutable:"))
	} else if hasRules && kind.Group == "apps" {
		hasRules = !sameWorkloadSpec(before, after)
	}
	return hasRules || MayOverflow(len(after)) || hasSyncAnnotations(before) || hasSyncAnnotations(after)
}

// sameWorkloadSpec reports whether two workloads, in canonical YAML, differ at most in their own metadata and their number of replicas.
func sameWorkloadSpec(before, after []byte) bool {
	withoutReplicas := func(object []byte) []byte {
		_, spec, _ := bytes.Cut(object, []byte("\nspec:"))
		head, rest, _ := bytes.Cut(spec, []byte("\n  replicas: "))
		_, tail, _ := bytes.Cut(rest, []byte("\n"))
		return slices.Concat(head, []byte("\n"), tail)
	}
	spec := withoutReplicas(before)
	return len(spec) > 1 && bytes.Equal(spec, withoutReplicas(after))
}

// Predict returns what happens when after is applied over before, which is nil for a new object.
// definition returns the CustomResourceDefinition of the object's kind, or nil. It is called only for a custom resource.
func (p *Predictor) Predict(before, after *manifest.Document, sync Sync, definition func() *manifest.Document) Prediction {
	plain := Prediction{Action: change.Update}
	if before == nil {
		plain.Action = change.Create
	}
	a := newApply(before, after, sync)
	switch {
	case !a.next.isSynced() || a.isSkipped():
		return plain
	case before != nil && a.method == serverSide && a.next.hasOption(optionForce) && sync.ArgoCD.AtLeast(3, 3):
		return refused(forceWithServerSide(after.Kind))
	// If the earlier version was too large as well, it reached the cluster in a way that Sluice can't see.
	case a.method == clientSide && overflows(after) && (before == nil || !Overflows(before, sync.Policy)):
		return refused(tooLarge(after.Kind))
	case before == nil:
		return plain
	case after.Name == "":
		return Prediction{Action: change.Create}
	case a.alwaysRecreates():
		return Prediction{Action: change.Replace}
	}

	result := p.simulateAround(a, definition)
	switch {
	case len(result.refusals) > 0 && a.recreatesIfRefused():
		return Prediction{Action: change.Replace}
	// A hook may have been deleted after it ran, or may never have run.
	case len(result.refusals) > 0 && !a.stored.isHook() && !result.mayBeGone && !a.ignoresUnknownFields():
		return refused(a.describe(result.refusals)...)
	case result.restarts:
		return Prediction{Action: change.Restart}
	}
	return plain
}

func refused(findings ...finding.Finding) Prediction {
	return Prediction{Action: change.Refused, Findings: findings}
}

// outcome is what the API server and the controllers make of an update.
type outcome struct {
	refusals []refusal
	restarts bool
	// mayBeGone is true if the cluster deletes the object by itself.
	mayBeGone bool
}

// simulate returns the zero outcome for an object that can't be decoded, which is for the validate task to report.
func (p *Predictor) simulate(a *apply, definition func() *manifest.Document) outcome {
	// What a conversion makes of the stored object is unknown.
	if a.before.APIVersion != a.after.APIVersion {
		return outcome{}
	}
	if simulate := builtinKinds[a.kind]; simulate != nil {
		if a.after.APIVersion != "v1" && !strings.HasSuffix(a.after.APIVersion, "/v1") {
			return outcome{}
		}
		return simulate(a)
	}
	if catalog.IsBuiltinGroup(a.kind.Group) {
		return outcome{}
	}
	result := outcome{restarts: a.kind == schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"} && rolloutRestarts(a)}
	if transitions := p.transitions(definition(), a.after); transitions != nil {
		result.refusals = checkTransitions(a, transitions)
	}
	return result
}

func (p *Predictor) transitions(definition, object *manifest.Document) *custom.Transitions {
	if definition == nil {
		return nil
	}
	parsed, err := p.definitions.Get(definition.Digest, func() (*custom.Definition, error) {
		if !bytes.Contains(definition.JSON, []byte("oldSelf")) {
			return &custom.Definition{}, nil
		}
		return custom.ParseDefinition(definition.JSON)
	})
	if err != nil {
		return nil
	}
	for _, version := range parsed.Versions {
		if object.APIVersion == parsed.Kind.Group+"/"+version.Name {
			// The validate task reports a schema that doesn't compile.
			transitions, _ := version.Transitions()
			return transitions
		}
	}
	return nil
}
