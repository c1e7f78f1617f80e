package helm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// KeyNode is a node in the tree of values keys that a chart knows.
type KeyNode struct {
	// Keys are the child keys that the chart's defaults, schemas and templates name.
	Keys map[string]*KeyNode
	// Others describes list items and child keys that the chart doesn't name. It may be nil.
	Others *KeyNode
	// Read is true if a template refers to this key by name.
	Read bool
	// AllKeysRead is true if a template prints this value or ranges over it, and so reads every key below it.
	AllKeysRead bool
	// PassedOn is true if a template passes this value to something that the analysis can't follow.
	PassedOn bool
	// Closed is true if a schema rejects other keys.
	Closed bool
}

// Keys describes the values that a chart and its subcharts accept.
type Keys struct {
	Root *KeyNode
	// Untraced holds the key names that templates read from something that can't be traced to a key in the values.
	Untraced map[string]bool
	// Defaults are the chart's own values.
	Defaults map[string]any
}

// ReadKeys collects the keys of a packed chart. It fails if any part is unreadable, since that part's keys would look unknown.
func ReadKeys(p *Package) (*Keys, error) {
	l, err := load(p.Data, &schemaCache{})
	if err != nil {
		return nil, err
	}
	k := &Keys{Root: &KeyNode{}, Untraced: map[string]bool{}, Defaults: l.root.Values}
	return k, k.add(l.root, k.Root, k.Root)
}

// add records the keys of a chart whose values are at own, and whose templates see visible as .Values.
func (k *Keys) add(c *chart.Chart, own, visible *KeyNode) error {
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
		if !k.addReferences(string(file.Data), visible, true) {
			return finding.Errorf(ruleTemplate, "%s doesn't parse", file.Name)
		}
	}
	// tpl may run any file, and any string in the values.
	for _, file := range c.Files {
		if path.Ext(file.Name) != ".md" && bytes.Contains(file.Data, []byte(".Values")) {
			k.addReferences(string(file.Data), visible, false)
		}
	}
	k.addEmbedded(c.Values, visible)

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
		for _, name := range valuesKeysOf(subchart, c) {
			node := own.child(name)
			view := node
			if subchart.Metadata.Type == "library" {
				// A library's templates run with their caller's values.
				view = visible
			}
			if err := k.add(subchart, node, view); err != nil {
				return err
			}
		}
	}
	return nil
}

// KeysInValues returns the keys that are referred to by templates embedded in values.
func KeysInValues(layers []map[string]any) *Keys {
	k := &Keys{Root: &KeyNode{}, Untraced: map[string]bool{}}
	for _, values := range layers {
		k.addEmbedded(values, k.Root)
	}
	return k
}

func (k *Keys) addEmbedded(values map[string]any, visible *KeyNode) {
	eachString(values, func(text string) {
		if strings.Contains(text, ".Values") {
			k.addReferences(text, visible, false)
		}
	})
}

// valuesKeysOf lists the keys under which a parent chart keeps a subchart's values: its name or its aliases.
func valuesKeysOf(subchart, parent *chart.Chart) (names []string) {
	for _, dependency := range parent.Metadata.Dependencies {
		if dependency.Name == subchart.Name() {
			names = append(names, cmp.Or(dependency.Alias, dependency.Name))
		}
	}
	if names == nil {
		return []string{subchart.Name()}
	}
	return names
}

func (n *KeyNode) child(key string) *KeyNode {
	if n.Keys == nil {
		n.Keys = map[string]*KeyNode{}
	}
	if n.Keys[key] == nil {
		n.Keys[key] = &KeyNode{}
	}
	return n.Keys[key]
}

func (n *KeyNode) addPath(keys []string) {
	for _, key := range keys {
		n = n.child(key)
	}
}

func (n *KeyNode) others() *KeyNode {
	if n.Others == nil {
		n.Others = &KeyNode{}
	}
	return n.Others
}

func (n *KeyNode) addDefaults(value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			n.child(key).addDefaults(item)
		}
	case []any:
		for _, item := range v {
			n.others().addDefaults(item)
		}
	}
}

// addSchema records the keys in a JSON Schema. expanding lists the $refs being expanded, because they may form a cycle.
func (n *KeyNode) addSchema(value, document any, expanding []string) {
	const maxRefDepth = 6
	schema, _ := value.(map[string]any)
	if reference, ok := schema["$ref"].(string); ok && strings.HasPrefix(reference, "#/") && !slices.Contains(expanding, reference) && len(expanding) < maxRefDepth {
		n.addSchema(keypath.At(document, strings.Split(reference, "/")[1:]), document, append(slices.Clip(expanding), reference))
	}
	properties, _ := schema["properties"].(map[string]any)
	for key, property := range properties {
		n.child(key).addSchema(property, document, expanding)
	}
	patterns, _ := schema["patternProperties"].(map[string]any)
	for _, other := range append(slices.Collect(maps.Values(patterns)), schema["additionalProperties"], schema["items"]) {
		if _, isSchema := other.(map[string]any); isSchema {
			n.others().addSchema(other, document, expanding)
		}
	}
	n.Closed = n.Closed || schema["additionalProperties"] == false
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			n.addBranch(branch, document, expanding, keyword == "allOf")
		}
	}
	for _, keyword := range []string{"then", "else"} {
		if branch := schema[keyword]; branch != nil {
			n.addBranch(branch, document, expanding, false)
		}
	}
}

// addBranch is addSchema for a branch such as anyOf. Only a branch that always applies can set Closed.
func (n *KeyNode) addBranch(branch, document any, expanding []string, alwaysApplies bool) {
	wasClosed := n.Closed
	n.addSchema(branch, document, expanding)
	n.Closed = wasClosed || alwaysApplies && n.Closed
}
