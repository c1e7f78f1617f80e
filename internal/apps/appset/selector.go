package appset

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// selector filters parameters. It is a label selector, except that a value may be any text.
type selector []metav1.LabelSelectorRequirement

func parseSelector(at string, settings any) (selector, error) {
	var given metav1.LabelSelector
	if err := decode(at, settings, &given); err != nil {
		return nil, err
	}
	requirements := given.MatchExpressions
	for _, key := range sortedKeys(given.MatchLabels) {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{given.MatchLabels[key]}})
	}
	anyValue := metavalidation.LabelSelectorValidationOptions{AllowInvalidLabelValueInSelector: true}
	for _, requirement := range requirements {
		if faults := metavalidation.ValidateLabelSelectorRequirement(requirement, anyValue, field.NewPath(at)); len(faults) > 0 {
			return nil, finding.Errorf(ruleGenerator, "%v", faults[0]).Fix("Correct the selector. Its keys must be valid as label keys.")
		}
	}
	return requirements, nil
}

func (s selector) matches(flat map[string]string) bool {
	return !slices.ContainsFunc(s, func(r metav1.LabelSelectorRequirement) bool {
		value, found := flat[r.Key]
		if len(r.Values) > 0 {
			found = found && slices.Contains(r.Values, value)
		}
		return found != (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists)
	})
}
