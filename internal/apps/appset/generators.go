package appset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// generatorKinds lists the generators in the order in which Argo CD runs them within one entry.
func generatorKinds() []string {
	return []string{"list", "clusters", "git", "scmProvider", "clusterDecisionResource", "pullRequest", "matrix", "merge", "plugin", "oci"}
}

func kindsOf(entry object) []string {
	return slices.DeleteFunc(generatorKinds(), func(kind string) bool { return entry[kind] == nil })
}

// generatorPath is a generator's path in the ApplicationSet, and the number of matrix or merge generators around it.
type generatorPath struct {
	path  string
	depth int
}

// generate runs one generator of an entry, and applies the entry's selector.
// For the second child of a matrix, outer holds the parameters from the first child.
func (x *expansion) generate(at generatorPath, kind string, entry object, outer parameters) ([]parameters, error) {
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

// plainElement converts a list element to parameters for plain replacement, which supports only strings.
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

// unmarshalYAML decodes YAML from a template or a setting. The error never quotes a value.
func unmarshalYAML[T any](text string, into *T) error {
	if err := yamlfile.CheckLimits("", []byte(text)); err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		_, cause := yamlfile.SplitError(err)
		return finding.Errorf(ruleGenerator, "%s", cause)
	}
	return nil
}

// addValues renders all of a generator's values with p before adding them to p, so that one value can't refer to another.
func (x *expansion) addValues(at string, values map[string]string, p parameters) error {
	rendered := make(map[string]string, len(values))
	for _, key := range sortedKeys(values) {
		var err error
		if rendered[key], err = x.engine.text(at+".values."+key, values[key], p); err != nil {
			return err
		}
	}
	x.addStringMap(p, "values", rendered)
	return nil
}

// addStringMap adds entries to p: as a nested map for Go templates, or under dotted keys for plain replacement.
func (x *expansion) addStringMap(p parameters, name string, entries map[string]string) {
	if x.set.Spec.GoTemplate && len(entries) > 0 {
		p[name] = maps.Clone(entries)
		return
	}
	for key, value := range entries {
		p[name+"."+key] = value
	}
}

// toParameters converts a file's content to parameters: nested for Go templates, or flattened for plain replacement.
func (x *expansion) toParameters(content object) parameters {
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

// flatten returns each leaf as text under its dotted path. Argo CD before 3.4 treats a map of strings as a single leaf.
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
