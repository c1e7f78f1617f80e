package secret

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// InlineValues returns the settings of an Application or an ApplicationSet that look secret: in its Helm values and parameters, its
// plugin's environment and its generators. Nothing shows where those end up unless it is rendered, so this goes by their names.
// A Match's What is that name, unless it is inside a string.
func InlineValues(d *manifest.Document) []Match {
	if d.Kind != "Application" && d.Kind != "ApplicationSet" || d.Group() != "argoproj.io" || !mayNameSecret(d.JSON) {
		return nil
	}
	return inlineValues(decodeJSON(d.JSON), nil, "")
}

// HasInlineValue reports whether text, such as YAML or a command line, sets something that is named like a secret.
func HasInlineValue(text string) bool {
	return mayNameSecret([]byte(text)) && len(inlineValues(text, nil, "")) > 0
}

func mayNameSecret(text []byte) bool {
	text = bytes.ToLower(text)
	return slices.ContainsFunc([]string{"pass", "pwd", "token", "secret", "credential", "key"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// inlineValues searches value. name is that of the secret setting which it is in, or empty.
func inlineValues(value any, at *place, name string) (matches []Match) {
	add := func(name, text string) {
		if !standIn.MatchString(text) {
			matches = append(matches, Match{Class: Embedded, Path: at.path(), Field: at.String(), What: name, Values: []string{text}})
		}
	}
	switch value := value.(type) {
	case nil:
	case map[string]any, []any:
		fields, _ := value.(map[string]any)
		parameter, _ := fields["name"].(string)
		eachChild(value, at, func(child any, childAt *place) {
			childName := name
			// A plugin's parameter has its value under string or array.
			if slices.Contains([]string{"value", "string", "array"}, childAt.key) && redact.IsSecretKey(parameter) {
				childName = parameter
			} else if isEntry(at.name(), fields, childAt.key) {
				childName = childAt.key
			}
			matches = append(matches, inlineValues(child, childAt, childName)...)
		})
	default:
		text := fmt.Sprint(value)
		if name != "" {
			add(name, text)
			break
		}
		for _, span := range SpansInFile("", text) {
			add("", text[span.Start:span.End])
		}
		for _, c := range credentialsIn(text) {
			add(c.name, c.value)
		}
	}
	return matches
}
