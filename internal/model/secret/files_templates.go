package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Uses is what Helm templates put in the data of Secrets, as far as their text shows. It stands in for the Secrets when a chart wasn't rendered.
type Uses struct {
	// Values are key paths under .Values. Files are names and globs that are passed to .Files.
	Values [][]string
	Files  []string
}

var (
	documentMarker = regexp.MustCompile(`(?m)^---`)
	secretTemplate = regexp.MustCompile(`(?m)^kind:\s*["']?Secret\b`)
	dataSection    = regexp.MustCompile(`(?m)^(?:data|stringData):.*(?:\n(?:[^a-zA-Z\n].*)?$)*`)
	templateAction = regexp.MustCompile(`(?s)\{\{-?\s*(.*?)\s*-?\}\}`)
	valuesPath     = regexp.MustCompile(`\.Values((?:\.\w+)*)((?:\s+"[^"]+")*)`)
	filesCall      = regexp.MustCompile(`\.Files\.\w+\s+"([^"]+)"`)
	// namedPart matches the use of a named template or of a variable, and partStart its definition.
	namedPart = regexp.MustCompile(`(?:include|template)\s+("[^"]+")|(\$\w+)`)
	partStart = regexp.MustCompile(`^(?:define\s+("[^"]+")|(?:with\s+|range\s+(?:\$\w+\s*,\s*)?)?(\$\w+)\s*:?=)`)
)

// UsesInTemplates reads the templates of one chart and its subcharts. It follows named templates and variables.
func UsesInTemplates(templates []string) (uses Uses) {
	var pending []string
	for _, text := range templates {
		if !strings.Contains(text, "Secret") {
			continue
		}
		for _, document := range documentMarker.Split(text, -1) {
			if !secretTemplate.MatchString(document) {
				continue
			}
			data := strings.Join(dataSection.FindAllString(document, -1), "\n")
			pending = append(pending, actionsOf(data)...)
			// A Secret inside "with .Values.db" reads its data from there.
			head, _, _ := strings.Cut(document, "\nkind:")
			pending = append(pending, slices.DeleteFunc(actionsOf(head), func(action string) bool {
				return !strings.HasPrefix(action, "with ") && !strings.HasPrefix(action, "range ")
			})...)
		}
	}
	if len(pending) == 0 {
		return uses
	}
	for parts := partsOf(templates); len(pending) > 0; pending = pending[1:] {
		action := pending[0]
		for _, match := range valuesPath.FindAllStringSubmatch(action, -1) {
			keys := strings.FieldsFunc(match[1], func(r rune) bool { return r == '.' })
			if strings.Contains(action, "index ") || strings.Contains(action, "get ") {
				keys = append(keys, strings.Fields(strings.ReplaceAll(match[2], `"`, ""))...)
			}
			if len(keys) > 0 {
				uses.Values = append(uses.Values, keys)
			}
		}
		for _, match := range filesCall.FindAllStringSubmatch(action, -1) {
			uses.Files = append(uses.Files, match[1])
		}
		for _, match := range namedPart.FindAllStringSubmatch(action, -1) {
			pending = append(pending, parts[match[1]+match[2]]...)
			delete(parts, match[1]+match[2])
		}
	}
	return uses
}

// actionsOf leaves out comments and conditions, whose values aren't printed.
func actionsOf(text string) (actions []string) {
	for _, match := range templateAction.FindAllStringSubmatch(text, -1) {
		if action := match[1]; !strings.HasPrefix(action, "if ") && !strings.HasPrefix(action, "else if ") && !strings.HasPrefix(action, "/*") {
			actions = append(actions, action)
		}
	}
	return actions
}

// partsOf maps each named template and variable to the actions that make its value. A named template is taken to last until the next.
func partsOf(templates []string) map[string][]string {
	parts := map[string][]string{}
	for _, text := range templates {
		defined := ""
		for _, action := range actionsOf(text) {
			match := partStart.FindStringSubmatch(action)
			switch {
			case match != nil && match[1] != "":
				defined = match[1]
			case match != nil:
				parts[match[2]] = append(parts[match[2]], action)
			case defined != "":
				parts[defined] = append(parts[defined], action)
			}
		}
	}
	return parts
}

// InValues returns the values that the templates put in a Secret, other than names, hosts and the like. A key path counts at any depth,
// since a subchart's values, or an Application's, are under further keys.
func (u Uses) InValues(value any) []string {
	if len(u.Values) == 0 {
		return nil
	}
	return u.below(nil, value, false)
}

func (u Uses) below(at []string, value any, isUsed bool) (found []string) {
	isUsed = isUsed || slices.ContainsFunc(u.Values, func(keys []string) bool { return len(at) >= len(keys) && slices.Equal(at[len(at)-len(keys):], keys) })
	switch value := value.(type) {
	case map[string]any:
		if name, isNamed := value["name"].(string); isNamed && slices.Contains(at, "parameters") {
			return u.below(strings.Split(name, "."), value["value"], false)
		}
		for key, item := range value {
			found = append(found, u.below(append(slices.Clip(at), key), item, isUsed)...)
		}
		return found
	case []any:
		for _, item := range value {
			found = append(found, u.below(at, item, isUsed)...)
		}
		return found
	case string:
		// An Application's inline values may be YAML in a string.
		var inline map[string]any
		if slices.Equal(at[max(0, len(at)-2):], []string{"helm", "values"}) && yamlfile.Decode("", []byte(value), &inline) == nil {
			return u.below(nil, inline, false)
		}
	}
	if !isUsed || redact.IsPublicKey(at[len(at)-1]) || strings.HasSuffix(at[len(at)-1], "Override") {
		return nil
	}
	return Scalars(value)
}

// MayBeInText is InValues for a file that doesn't parse: it reports whether a line sets the last key of one of the paths.
func (u Uses) MayBeInText(text string) bool {
	return slices.ContainsFunc(u.Values, func(keys []string) bool {
		key := keys[len(keys)-1]
		return !redact.IsPublicKey(key) && regexp.MustCompile(`(?m)(^|[\s{,"'])`+regexp.QuoteMeta(key)+`["']?:`).MatchString(text)
	})
}
