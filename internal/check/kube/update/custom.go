package update

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-run/sluice/internal/check/kube/custom"
)

func definitionKind() schema.GroupKind {
	return schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}

// definitionVersion is a version of a CustomResourceDefinition without its schema, which is slow to decode.
type definitionVersion struct {
	Name    string
	Storage bool
}

// checkDefinition checks an update to a CustomResourceDefinition. Its group and plural are part of its name, and so can't differ.
func checkDefinition(a *apply) outcome {
	var was, now struct {
		Spec struct {
			Scope    string
			Names    struct{ Kind string }
			Versions []definitionVersion
		}
	}
	target, err := a.target(a.before.JSON, merger{})
	if err != nil || json.Unmarshal(a.before.JSON, &was) != nil || json.Unmarshal(target, &now) != nil {
		return outcome{}
	}
	c := &checker{apply: a}
	immutable(c, "spec.scope", was.Spec.Scope, now.Spec.Scope)
	immutable(c, "spec.names.kind", was.Spec.Names.Kind, now.Spec.Names.Kind)
	// The storage version is always in status.storedVersions. Only the cluster knows which others are.
	for _, version := range was.Spec.Versions {
		if version.Storage && !slices.ContainsFunc(now.Spec.Versions, func(other definitionVersion) bool { return other.Name == version.Name }) {
			c.refusals = append(c.refusals, refusal{path: "spec.versions", reason: "can't lose " + version.Name + ", the version in which objects are stored", cause: storedVersion})
		}
	}
	return c.outcome
}

// checkTransitions runs the oldSelf rules of a custom resource.
func checkTransitions(a *apply, transitions *custom.Transitions) (refusals []refusal) {
	var stored, next map[string]any
	if kubejson.Unmarshal(a.before.JSON, &stored) != nil {
		return nil
	}
	transitions.Default(stored)
	live, err := json.Marshal(stored)
	if err != nil {
		return nil
	}
	merged, err := a.merged(live, merger{})
	if err != nil || kubejson.Unmarshal(merged, &next) != nil {
		return nil
	}
	transitions.Default(next)
	for _, err := range transitions.Check(context.Background(), stored, next) {
		refusals = append(refusals, refusal{
			path:   strings.TrimPrefix(err.Field, "<nil>"),
			reason: "breaks a rule of its CustomResourceDefinition: " + strings.Join(strings.Fields(err.Detail), " "),
		})
	}
	return refusals
}
