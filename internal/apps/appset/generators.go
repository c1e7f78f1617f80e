package appset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// generatorKinds are in the order in which Argo CD runs those of one entry.
func generatorKinds() []string {
	return []string{"list", "clusters", "git", "scmProvider", "clusterDecisionResource", "pullRequest", "matrix", "merge", "plugin", "oci"}
}

func kindsOf(entry object) []string {
	return slices.DeleteFunc(generatorKinds(), func(kind string) bool { return entry[kind] == nil })
}

// place is where a generator stands, and within how many others.
type place struct {
	path  string
	depth int
}

// generate runs one generator of an entry, and applies the entry's selector.
// Within a matrix, outer is what the first child gave.
func (x *expansion) generate(at place, kind string, entry object, outer parameters) ([]parameters, error) {
	keep, err := parseSelector(at.path+".selector", entry["selector"])
	if err != nil {
		return nil, err
	}
	if len(outer) > 0 {
		if entry, err = x.interpolate(at.path, entry, outer); err != nil {
			return nil, err
		}
	}
	at.path += "." + kind
	var sets []parameters
	switch settings := entry[kind]; kind {
	case "list":
		sets, err = x.list(at.path, settings)
	case "clusters":
		sets, err = x.clusters(at.path, settings)
	case "git":
		sets, err = x.git(at.path, settings)
	case "matrix":
		sets, err = x.matrix(at, settings)
	case "merge":
		sets, err = x.merge(at, settings)
	default:
		sets, err = x.supplied(at.path, kind, settings)
	}
	if err != nil || len(keep) == 0 {
		return sets, err
	}
	return slices.DeleteFunc(sets, func(p parameters) bool { return !keep.matches(flatten(p, x.Version.AtLeast(3, 4))) }), nil
}

func (x *expansion) list(at string, settings any) ([]parameters, error) {
	var list struct {
		Elements     []parameters `json:"elements"`
		ElementsYAML string       `json:"elementsYaml"`
	}
	if err := decode(at, settings, &list); err != nil {
		return nil, err
	}
	sets := list.Elements
	for i := 0; !x.set.Spec.GoTemplate && i < len(sets); i++ {
		var err error
		if sets[i], err = plainElement(fmt.Sprintf("%s.elements[%d]", at, i), sets[i]); err != nil {
			return nil, err
		}
	}
	var more []parameters
	if err := unmarshalYAML(list.ElementsYAML, &more); err != nil {
		return nil, finding.Errorf(ruleGenerator, "%s.elementsYaml is not a YAML list of maps: %v", at, err).
			Fix("Correct it. In a matrix, end its template with toJson.")
	}
	return append(sets, more...), nil
}

// plainElement makes parameters for the engine that knows only strings.
func plainElement(at string, element object) (parameters, error) {
	p := maps.Clone(element)
	if values, isMap := element["values"].(object); isMap {
		delete(p, "values")
		for key, value := range values {
			p["values."+key] = value
		}
	} else if _, has := element["values"]; has {
		return nil, finding.Errorf(ruleGenerator, "%s.values is not a map", at).Fix("Give the key another name, or set goTemplate: true.")
	}
	for _, key := range sortedKeys(p) {
		if _, isString := p[key].(string); !isString {
			return nil, finding.Errorf(ruleGenerator, "%s.%s is %s, not a string", at, key, yamlfile.Describe(p[key])).Fix("Quote it, or set goTemplate: true.")
		}
	}
	return p, nil
}

// unmarshalYAML reads text that a template or a setting gave. The error shows no value.
func unmarshalYAML[T any](text string, into *T) error {
	if err := yamlfile.CheckLimits("", []byte(text)); err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		_, cause := yamlfile.Cause(err)
		return finding.Errorf(ruleGenerator, "%s", cause)
	}
	return nil
}

// addValues renders a generator's values against p, and then adds them, so that none sees another.
func (x *expansion) addValues(at string, values map[string]string, p parameters) error {
	rendered := make(map[string]string, len(values))
	for _, key := range sortedKeys(values) {
		var err error
		if rendered[key], err = x.engine.text(at+".values."+key, values[key], p); err != nil {
			return err
		}
	}
	x.put(p, "values", rendered)
	return nil
}

// put adds a map of strings in the shape that the set's engine reads.
func (x *expansion) put(p parameters, name string, entries map[string]string) {
	if x.set.Spec.GoTemplate && len(entries) > 0 {
		p[name] = maps.Clone(entries)
		return
	}
	for key, value := range entries {
		p[name+"."+key] = value
	}
}

// shaped gives a map from a file the shape that the set's engine reads.
func (x *expansion) shaped(content object) parameters {
	p := parameters{}
	if x.set.Spec.GoTemplate {
		maps.Copy(p, content)
		return p
	}
	for key, value := range flatten(content, false) {
		p[key] = value
	}
	return p
}

// flatten gives each leaf as text under its dotted path. Argo CD before 3.4 takes a map of strings for a leaf.
func flatten(p parameters, intoStringMaps bool) map[string]string {
	flat := map[string]string{}
	var visit func(name string, value any)
	visit = func(name string, value any) {
		switch value := value.(type) {
		case object:
			for _, key := range sortedKeys(value) {
				visit(name+"."+key, value[key])
			}
		case []any:
			for i, item := range value {
				visit(name+"."+strconv.Itoa(i), item)
			}
		default:
			entries, isStringMap := value.(map[string]string)
			if !isStringMap || !intoStringMaps {
				flat[name] = fmt.Sprint(value)
				return
			}
			for key, entry := range entries {
				flat[name+"."+key] = entry
			}
		}
	}
	for _, key := range sortedKeys(p) {
		visit(key, p[key])
	}
	return flat
}
