package custom

import (
	"bytes"
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Transitions are the rules of a schema that compare an object with its earlier version, oldSelf. It is safe for concurrent use.
type Transitions struct {
	structural *structuralschema.Structural
	rules      *cel.Validator
}

func compileTransitions(openAPI []byte) (*Transitions, error) {
	if !bytes.Contains(openAPI, []byte("oldSelf")) {
		return nil, nil
	}
	_, structural, err := parseSchema(openAPI)
	if err != nil {
		return nil, err
	}
	// Only the cluster knows the status.
	structural.XValidations = slices.DeleteFunc(structural.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return strings.Contains(rule.Rule, ".status") || strings.Contains(rule.Rule, ".?status")
	})
	(&structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		s.XValidations = slices.DeleteFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
			return !strings.Contains(rule.Rule, "oldSelf")
		})
		for i := range s.XValidations {
			// A computed message may quote the object's values.
			s.XValidations[i].MessageExpression = ""
		}
		return true
	}}).Visit(structural)
	return &Transitions{structural, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}

// Default prunes and defaults an object as the server does before it stores it, and removes its status.
func (t *Transitions) Default(object map[string]any) {
	pruning.Prune(object, t.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, t.structural)
	defaulting.Default(object, t.structural)
	delete(object, "status")
}

// Check returns the rules that an update breaks. Both objects must have their defaults.
func (t *Transitions) Check(ctx context.Context, stored, next map[string]any) field.ErrorList {
	errs, _ := t.rules.Validate(ctx, nil, t.structural, next, stored, celconfig.RuntimeCELCostBudget)
	// A newer server may have CEL functions that these libraries lack.
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return strings.HasPrefix(err.Detail, "rule compile") })
}
