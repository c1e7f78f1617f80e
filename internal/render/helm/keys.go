package helm

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Shape is what a chart knows of one place in its values.
type Shape struct {
	// Keys are those that its defaults, schemas and templates name here.
	Keys map[string]*Shape
	// Others is what it knows of keys that it doesn't name, or nil.
	Others *Shape
	// Read is whether a template asks for the place by name.
	Read bool
	// Whole is whether a template prints the place or ranges over it, and so reads every key.
	Whole bool
	// Passed is whether a template hands it to something that can't be followed.
	Passed bool
	// Closed is whether a schema refuses other keys.
	Closed bool
}

// Keys is what a chart and its subcharts can be told.
type Keys struct {
	Root *Shape
	// Loose are names that templates look up in things that can't be traced to a place.
	Loose map[string]bool
	// Defaults are the chart's own values.
	Defaults map[string]any
}

// ReadKeys gathers the keys of a packed chart. It fails if any part can't be read, since its keys would seem unknown.
func ReadKeys(p *Package) (*Keys, error) {
	l, err := load(p.Data, &schemaCache{})
	if err != nil {
		return nil, err
	}
	k := &Keys{Root: &Shape{}, Loose: map[string]bool{}, Defaults: l.root.Values}
	return k, k.add(l.root, k.Root, k.Root)
}

// add records a chart whose values stand at own, and whose templates see seen as .Values.
func (k *Keys) add(c *chart.Chart, own, seen *Shape) error {
	if own != k.Root {
		own.child("global")
		own.Keys["global"] = k.Root.child("global")
	}
	own.addDefaults(c.Values)
	if c.Schema != nil {
		var document any
		if err := json.Unmarshal(c.Schema, &document); err != nil {
			return err
		}
		own.addSchema(document, document, nil)
	}
	for _, file := range c.Templates {
		if !k.addReferences(string(file.Data), seen, true) {
			return finding.Errorf(ruleTemplate, "%s doesn't parse", file.Name)
		}
	}
	// tpl may run any file, and any string among the values.
	for _, file := range c.Files {
		if path.Ext(file.Name) != ".md" && bytes.Contains(file.Data, []byte(".Values")) {
			k.addReferences(string(file.Data), seen, false)
		}
	}
	k.addEmbedded(c.Values, seen)

	for _, dependency := range c.Metadata.Dependencies {
		for condition := range strings.SplitSeq(dependency.Condition, ",") {
			if condition = strings.TrimSpace(condition); condition != "" {
				own.addPath(strings.Split(condition, "."))
			}
		}
		for _, tag := range dependency.Tags {
			k.Root.addPath([]string{"tags", tag})
		}
	}
	for _, subchart := range c.Dependencies() {
		for _, name := range namesOf(subchart, c) {
			place := own.child(name)
			view := place
			if subchart.Metadata.Type == "library" {
				// A library's templates run with their caller's values.
				view = seen
			}
			if err := k.add(subchart, place, view); err != nil {
				return err
			}
		}
	}
	return nil
}

// Embedded returns the keys that templates inside values refer to.
func Embedded(layers []map[string]any) *Keys {
	k := &Keys{Root: &Shape{}, Loose: map[string]bool{}}
	for _, values := range layers {
		k.addEmbedded(values, k.Root)
	}
	return k
}

func (k *Keys) addEmbedded(value any, seen *Shape) {
	switch v := value.(type) {
	case map[string]any:
		k.addEmbedded(slices.Collect(maps.Values(v)), seen)
	case []any:
		for _, item := range v {
			k.addEmbedded(item, seen)
		}
	case string:
		if strings.Contains(v, ".Values") {
			k.addReferences(v, seen, false)
		}
	}
}

// namesOf lists the keys under which a parent holds a subchart's values.
func namesOf(subchart, parent *chart.Chart) (names []string) {
	for _, dependency := range parent.Metadata.Dependencies {
		if dependency.Name == subchart.Name() && dependency.Alias != "" {
			names = append(names, dependency.Alias)
		} else if dependency.Name == subchart.Name() {
			names = append(names, dependency.Name)
		}
	}
	if names == nil {
		return []string{subchart.Name()}
	}
	return names
}

func (s *Shape) child(key string) *Shape {
	if s.Keys == nil {
		s.Keys = map[string]*Shape{}
	}
	if s.Keys[key] == nil {
		s.Keys[key] = &Shape{}
	}
	return s.Keys[key]
}

func (s *Shape) addPath(keys []string) {
	for _, key := range keys {
		s = s.child(key)
	}
}

func (s *Shape) others() *Shape {
	if s.Others == nil {
		s.Others = &Shape{}
	}
	return s.Others
}

func (s *Shape) addDefaults(value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			s.child(key).addDefaults(item)
		}
	case []any:
		for _, item := range v {
			s.others().addDefaults(item)
		}
	}
}

// addSchema follows a JSON Schema. following holds the $refs being expanded, which may form a cycle.
func (s *Shape) addSchema(value, document any, following []string) {
	const deepest = 6
	schema, _ := value.(map[string]any)
	if reference, ok := schema["$ref"].(string); ok && strings.HasPrefix(reference, "#/") && !slices.Contains(following, reference) && len(following) < deepest {
		target, _ := valueAt(document, strings.Split(reference, "/")[1:])
		s.addSchema(target, document, append(slices.Clip(following), reference))
	}
	properties, _ := schema["properties"].(map[string]any)
	for key, property := range properties {
		s.child(key).addSchema(property, document, following)
	}
	patterns, _ := schema["patternProperties"].(map[string]any)
	for _, other := range append(slices.Collect(maps.Values(patterns)), schema["additionalProperties"], schema["items"]) {
		if _, isSchema := other.(map[string]any); isSchema {
			s.others().addSchema(other, document, following)
		}
	}
	s.Closed = s.Closed || schema["additionalProperties"] == false
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			s.addBranch(branch, document, following, keyword == "allOf")
		}
	}
	for _, keyword := range []string{"then", "else"} {
		if branch := schema[keyword]; branch != nil {
			s.addBranch(branch, document, following, false)
		}
	}
}

// addBranch is addSchema for a branch, which closes nothing unless it always binds.
func (s *Shape) addBranch(branch, document any, following []string, binds bool) {
	wasClosed := s.Closed
	s.addSchema(branch, document, following)
	s.Closed = wasClosed || binds && s.Closed
}
