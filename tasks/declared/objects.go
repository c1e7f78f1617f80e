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
	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// decodeObject reads a setting that is an object, without rounding its numbers.
func decodeObject(block *hcl.Settings, name string) (fields map[string]any) {
	if plainjson.Decode(hcl.Get(block, name, json.RawMessage("{}")), &fields) != nil {
		block.Invalid(name, "it must be an object, such as { key = \"value\" }.")
	}
	return fields
}

func (a *clusterApp) addOverlay(asJSON []byte, file string, line int) {
	a.app.Overlays = append(a.app.Overlays, application.Overlay{JSON: asJSON, DefaultNamespace: a.app.Destination.Namespace, File: file, Line: line, List: a.overlayLists})
}

func (a *clusterApp) decodeExtraYAMLs(block *hcl.Settings) {
	const setting = "extra_yamls"
	a.overlayLists++
	for i, text := range hcl.Get[[]string](block, setting, nil) {
		at := []string{strconv.Itoa(i)}
		documents, err := manifest.ParseStream([]byte(text))
		if err != nil {
			block.InvalidIn(setting, at, "%s", describeYAMLError(text, err))
		}
		file, line := block.PositionIn(setting, at...)
		for _, document := range documents {
			if len(document.DuplicateKeys) > 0 {
				block.InvalidIn(setting, at, "%s has %s twice.", document.Label(), document.DuplicateKeys[0].Path)
			}
			if document.APIVersion == "" || document.Kind == "" {
				block.InvalidIn(setting, at, "a document lacks apiVersion or kind.")
			} else if document.Name == "" && !bytes.Contains(document.JSON, []byte(`"generateName":`)) {
				block.InvalidIn(setting, at, "a %s has no metadata.name, or one that isn't a string.", document.Kind)
			}
			a.addOverlay(document.JSON, file, line)
		}
	}
}

var fileNamePattern = regexp.MustCompile(`^[\w./-]+\.(ya?ml|json)$`)

// describeYAMLError counts lines from the start of the text. The parser counts from the start of each document.
func describeYAMLError(text string, err error) string {
	if fileNamePattern.MatchString(text) {
		return fmt.Sprintf("it takes YAML, not the name of a file. Write file(%q).", text)
	}
	parts, splitErr := yamlfile.Parts("", []byte(text))
	line, cause := yamlfile.SplitError(err)
	if f, ok := errors.AsType[finding.Finding](splitErr); ok {
		line, cause = f.Line, f.Message
	}
	for _, part := range parts {
		if _, err := manifest.Parse(part.Text); err != nil {
			line, cause = yamlfile.SplitError(err)
			// The --- separator is the first line of a part.
			line = part.LinesBefore + max(line, min(2, part.LinesBefore+1))
			break
		}
	}
	return fmt.Sprintf("not valid YAML near line %d of the text: %s.", max(1, line), cause)
}

var (
	apiVersionPattern = regexp.MustCompile(`^([a-z0-9.-]+/)?[a-z][a-z0-9-]*$`)
	kindPattern       = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*$`)
)

const resourcesHint = `Write { "apps/v1" = { Deployment = { NAME = { … } } } }.`

// decodeResources reads objects that are keyed by apiVersion, kind and name. A null at any of those levels is skipped.
func (a *clusterApp) decodeResources(block *hcl.Settings) {
	a.overlayLists++
	var visit func(fields map[string]any, keys []string)
	visit = func(fields map[string]any, keys []string) {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			at := append(slices.Clip(keys), key)
			below, isObject := fields[key].(map[string]any)
			switch {
			case len(at) == 1 && !apiVersionPattern.MatchString(key):
				block.InvalidIn("resources", at, "%q is not an apiVersion. %s", key, resourcesHint)
			case len(at) == 2 && !kindPattern.MatchString(key):
				block.InvalidIn("resources", at, "%q is not a kind. %s", key, resourcesHint)
			case fields[key] == nil:
			case !isObject:
				block.InvalidIn("resources", at, "%q is %s, not an object. %s", key, yamlfile.Describe(fields[key]), resourcesHint)
			case len(at) < 3:
				visit(below, at)
			default:
				a.addResource(block, at, below)
			}
		}
	}
	visit(decodeObject(block, "resources"), nil)
}

func (a *clusterApp) addResource(block *hcl.Settings, keys []string, fields map[string]any) {
	for i, field := range []string{"apiVersion", "kind"} {
		if written, isText := fields[field].(string); fields[field] != nil && (!isText || written != keys[i]) {
			block.InvalidIn("resources", append(slices.Clip(keys), field), "its %s is not %s, the key that it is listed under.", field, keys[i])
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
	a.addOverlay(asJSON, file, line)
}
