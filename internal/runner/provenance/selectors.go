package provenance

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/report/explain/marker"
)

// withMarkedSelectors returns an ApplicationSet whose generators select the same things with and without markers.
// A label often both selects a cluster and supplies a value, and marking it must not make the Application go missing.
func withMarkedSelectors(set []byte, marking *marker.Marking) []byte {
	var fields map[string]any
	if marking == nil || plainjson.Decode(set, &fields) != nil {
		return set
	}
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(item)
			}
		case map[string]any:
			for key, entry := range value {
				if key == "selector" {
					value[key] = markedSelector(entry, marking)
				} else if key != "template" && key != "elements" && key != "values" {
					visit(entry)
				}
			}
		}
	}
	visit(yamlfile.MapAt(fields, "spec")["generators"])
	marked, _ := json.Marshal(fields) // It was decoded from JSON.
	return marked
}

func markedSelector(written any, marking *marker.Marking) any {
	var selector metav1.LabelSelector
	if text, _ := json.Marshal(written); json.Unmarshal([]byte(marking.Restore(string(text))), &selector) != nil {
		return written
	}
	for label, value := range selector.MatchLabels {
		if len(marking.Variants(value)) > 0 {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: label, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
			delete(selector.MatchLabels, label)
		}
	}
	for i := range selector.MatchExpressions {
		requirement := &selector.MatchExpressions[i]
		for _, value := range requirement.Values {
			requirement.Values = append(requirement.Values, marking.Variants(value)...)
		}
	}
	return selector
}
