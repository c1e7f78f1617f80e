package declared

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// object reads a setting that is an object, with its numbers exact.
func object(block *hcl.Settings, name string) (fields map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(hcl.Get(block, name, json.RawMessage("{}"))))
	if decoder.UseNumber(); decoder.Decode(&fields) != nil {
		block.Invalid(name, "it must be an object, such as { key = \"value\" }.")
	}
	return fields
}

func (m *member) overlay(asJSON []byte, file string, line int) {
	m.app.Overlays = append(m.app.Overlays, application.Overlay{JSON: asJSON, DefaultNamespace: m.app.Destination.Namespace, File: file, Line: line, List: m.lists})
}

func (m *member) extraYAMLs(block *hcl.Settings) {
	const setting = "extra_yamls"
	m.lists++
	for i, text := range hcl.Get[[]string](block, setting, nil) {
		at := []string{strconv.Itoa(i)}
		documents, err := manifest.ParseStream([]byte(text))
		if err != nil {
			block.InvalidIn(setting, at, "%s", describeUnreadable(text, err))
		}
		file, line := block.PositionIn(setting, at...)
		for _, document := range documents {
			if len(document.Repeats) > 0 {
				block.InvalidIn(setting, at, "%s has %s twice.", document.Label(), document.Repeats[0].Path)
			}
			if document.APIVersion == "" || document.Kind == "" {
				block.InvalidIn(setting, at, "a document lacks apiVersion or kind.")
			} else if document.Name == "" && !bytes.Contains(document.JSON, []byte(`"generateName":`)) {
				block.InvalidIn(setting, at, "a %s has no metadata.name, or one that isn't a string.", document.Kind)
			}
			m.overlay(document.JSON, file, line)
		}
	}
}

var fileNamePattern = regexp.MustCompile(`^[\w./-]+\.(ya?ml|json)$`)

// describeUnreadable counts lines from the top of the text, where the parser starts again at each document.
func describeUnreadable(text string, err error) string {
	if fileNamePattern.MatchString(text) {
		return fmt.Sprintf("it takes YAML, not the name of a file. Write file(%q).", text)
	}
	parts, cut := yamlfile.Parts("", []byte(text))
	line, cause := yamlfile.Cause(err)
	if f, ok := errors.AsType[finding.Finding](cut); ok {
		line, cause = f.Line, f.Message
	}
	for _, part := range parts {
		if _, err := manifest.Parse(part.Text); err != nil {
			line, cause = yamlfile.Cause(err)
			// The line of --- is a part's first.
			line = part.Before + max(line, min(2, part.Before+1))
			break
		}
	}
	return fmt.Sprintf("not valid YAML near line %d of the text: %s.", max(1, line), cause)
}

var (
	apiVersionPattern = regexp.MustCompile(`^([a-z0-9.-]+/)?[a-z][a-z0-9-]*$`)
	kindPattern       = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*$`)
)

const resourcesShape = `Write { "apps/v1" = { Deployment = { NAME = { … } } } }.`

// resources reads objects by apiVersion, kind and name. A null stands for nothing, at each of those levels.
func (m *member) resources(block *hcl.Settings) {
	m.lists++
	var visit func(fields map[string]any, keys []string)
	visit = func(fields map[string]any, keys []string) {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			at := append(slices.Clip(keys), key)
			below, isObject := fields[key].(map[string]any)
			switch {
			case len(at) == 1 && !apiVersionPattern.MatchString(key):
				block.InvalidIn("resources", at, "%q is not an apiVersion. %s", key, resourcesShape)
			case len(at) == 2 && !kindPattern.MatchString(key):
				block.InvalidIn("resources", at, "%q is not a kind. %s", key, resourcesShape)
			case fields[key] == nil:
			case !isObject:
				block.InvalidIn("resources", at, "%q is %s, not an object. %s", key, yamlfile.Describe(fields[key]), resourcesShape)
			case len(at) < 3:
				visit(below, at)
			default:
				m.resource(block, at, below)
			}
		}
	}
	visit(object(block, "resources"), nil)
}

func (m *member) resource(block *hcl.Settings, keys []string, fields map[string]any) {
	for i, field := range []string{"apiVersion", "kind"} {
		if written, isText := fields[field].(string); fields[field] != nil && (!isText || written != keys[i]) {
			block.InvalidIn("resources", append(slices.Clip(keys), field), "its %s is not %s, the key that it stands under.", field, keys[i])
		}
		fields[field] = keys[i]
	}
	if fields["metadata"] == nil {
		fields["metadata"] = map[string]any{}
	}
	metadata, isObject := fields["metadata"].(map[string]any)
	if !isObject {
		block.InvalidIn("resources", append(slices.Clip(keys), "metadata"), "metadata must be an object.")
		return
	}
	if metadata["name"] == nil {
		metadata["name"] = keys[2]
	}
	asJSON, _ := json.Marshal(fields) // They were decoded from JSON.
	file, line := block.PositionIn("resources", keys...)
	m.overlay(asJSON, file, line)
}
