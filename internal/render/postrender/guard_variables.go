package postrender

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// exposedVariables finds the objects that hold the value of a sensitive variable. Secrets have their own rule.
func exposedVariables(objects []manifest.Object, sensitive map[string]string) (findings []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(sensitive)) {
		value := redact.NewValues(sensitive[name])
		for _, object := range objects {
			if value.In(object.JSON) && !secret.HasData(object.Document) {
				findings = append(findings, object.Locate(finding.Errorf("sensitive-value", "the object holds the value of the sensitive variable %s, which would be written to git", name)).
					About(value.Hide(object.Label())).Fix("Have the object refer to a Secret that the cluster has, or add a waiver if the branch may hold the value."))
			}
		}
	}
	return findings
}

// quotedItem matches a string in a list or a map. Its second group is set if that is a key.
var quotedItem = regexp.MustCompile(`("(?:[^"\\]|\\.)*")\s*([=:])?`)

// Variables finds what the sensitive variables may have become in a task's settings: each value, its items if it is a
// list or a map, and those in either case.
func (s Stage) Variables() redact.Values {
	const shortestItem = 4
	var forms []string
	for _, value := range s.Sensitive {
		items := []string{value}
		if trimmed := strings.TrimSpace(value); strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{") {
			for _, quoted := range quotedItem.FindAllStringSubmatch(value, -1) {
				if item, err := strconv.Unquote(quoted[1]); err == nil && quoted[2] == "" {
					items = append(items, item)
				}
			}
		} else if strings.Contains(value, ",") {
			items = append(items, strings.Split(value, ",")...)
		}
		for _, item := range items {
			if item == value || len(item) >= shortestItem {
				forms = append(forms, item, strings.ToUpper(item), strings.ToLower(item))
			}
		}
	}
	return redact.NewValues(forms...)
}

// holdVariable reports whether any of the objects, Secrets included, holds the value of a sensitive variable.
func (s Stage) holdVariable(objects []manifest.Object) bool {
	if len(s.Sensitive) == 0 {
		return false
	}
	variables := s.Variables()
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return variables.In(o.JSON) })
}
