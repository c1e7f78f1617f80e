package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"dario.cat/mergo"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// maxCombinations limits the total number of combinations that all the matrix generators of one ApplicationSet may produce.
const maxCombinations = 100_000

type combination struct {
	Generators []object `json:"generators"`
	MergeKeys  []string `json:"mergeKeys"`
}

// child runs one generator of a matrix or merge.
func (x *expansion) child(parent generatorPath, c combination, index int, outer parameters) ([]parameters, error) {
	at, entry := generatorPath{fmt.Sprintf("%s.generators[%d]", parent.path, index), parent.depth + 1}, c.Generators[index]
	switch kinds := kindsOf(entry); {
	case len(kinds) == 0:
		return nil, finding.Errorf(ruleGenerator, "%s", unknownGeneratorMessage(at.path, entry)).Fix("Add a generator. Write one that has no settings with empty braces, as in clusters: {}.")
	case len(kinds) > 1:
		return nil, finding.Errorf(ruleGenerator, "%s has both %s and %s", at.path, kinds[0], kinds[1]).Fix("Put each generator in its own list item.")
	case at.depth > 1 && (kinds[0] == "matrix" || kinds[0] == "merge"):
		return nil, finding.Errorf(ruleGenerator, "%s is a %s generator inside two other matrix or merge generators", at.path, kinds[0]).Fix("Reduce the nesting. Argo CD allows only one level.")
	default:
		return x.generate(at, kinds[0], entry, outer)
	}
}

func (x *expansion) matrix(at generatorPath, settings any) (sets []parameters, err error) {
	var c combination
	if err := decode(at.path, settings, &c); err != nil {
		return nil, err
	}
	if len(c.Generators) != 2 {
		return nil, finding.Errorf(ruleGenerator, "%s needs two generators, and has %d", at.path, len(c.Generators)).Fix("For more than two, make one of them a matrix.")
	}
	firsts, err := x.child(at, c, 0, nil)
	if err != nil {
		return nil, err
	}
	var needsListing error
	for _, first := range firsts {
		seconds, err := x.child(at, c, 1, first)
		if errors.Is(err, errNeedsListing) {
			needsListing = err
		} else if err != nil {
			return nil, err
		}
		if x.combinations += max(1, len(seconds)); x.combinations > maxCombinations {
			return nil, finding.Errorf(ruleLimit, "the matrix generators produce more than %d combinations", maxCombinations).Fix("Split the ApplicationSet, or narrow its generators.")
		}
		for _, second := range seconds {
			both, err := x.cross(at.path, first, second)
			if err != nil {
				return nil, err
			}
			sets = append(sets, both)
		}
	}
	return sets, needsListing
}

// cross combines one set of parameters from each child of a matrix.
func (x *expansion) cross(at string, first, second parameters) (parameters, error) {
	both := parameters{}
	if x.set.Spec.GoTemplate {
		return both, errors.Join(override(at, both, second), override(at, both, first))
	}
	for key, value := range first {
		both[key] = fmt.Sprint(value)
	}
	for _, key := range sortedKeys(second) {
		value := fmt.Sprint(second[key])
		if earlier, has := both[key]; has && earlier != value {
			return nil, finding.Errorf(ruleGenerator, "the generators of %s produce different values for %s", at, key).
				Fix("Rename one of the parameters. If both are git generators, set pathParamPrefix.")
		}
		both[key] = value
	}
	return both, nil
}

// override deep-merges over into base. It uses the same library as Argo CD, whose handling of empty values and shared maps affects the
// results.
func override(at string, base, over parameters) (err error) {
	defer func() {
		// The library panics if it has to put a value that is not a string into a map of strings.
		if recover() != nil || err != nil {
			err = finding.Errorf(ruleGenerator, "the generators of %s set the same key to values whose types can't be merged", at).
				Fix("Argo CD can't merge a map from a list element or a file over a generator's values or a cluster's labels. Rename that map.")
		}
	}()
	return mergo.Merge(&base, over, mergo.WithOverride)
}

func (x *expansion) merge(at generatorPath, settings any) ([]parameters, error) {
	var c combination
	if err := decode(at.path, settings, &c); err != nil {
		return nil, err
	}
	if len(c.Generators) < 2 || len(c.MergeKeys) == 0 {
		return nil, finding.Errorf(ruleGenerator, "%s needs two or more generators, and mergeKeys", at.path).Fix("Add what is missing.")
	}
	var base []parameters
	// positions maps the original merge key of each of the first child's results to its index in base.
	positions := map[string]int{}
	for i := range c.Generators {
		sets, err := x.child(at, c, i, nil)
		if err != nil {
			return nil, err
		}
		keys, err := mergeKeys(fmt.Sprintf("%s.generators[%d]", at.path, i), c.MergeKeys, sets)
		if err != nil {
			return nil, err
		}
		for j, key := range keys {
			position, found := positions[key]
			switch {
			case i == 0:
				positions[key] = j
				base = append(base, parameters{})
				maps.Copy(base[j], sets[j])
			case found && x.set.Spec.GoTemplate:
				if err := override(at.path, base[position], sets[j]); err != nil {
					return nil, err
				}
			case found:
				maps.Copy(base[position], sets[j])
			}
		}
	}
	return base, nil
}

// mergeKeys returns the key by which each set of parameters is matched.
func mergeKeys(at string, names []string, sets []parameters) (keys []string, err error) {
	seen := map[string]bool{}
	for _, p := range sets {
		picked := parameters{}
		for _, name := range names {
			picked[name] = p[name]
		}
		key, err := json.Marshal(picked)
		if err != nil {
			return nil, err
		}
		if seen[string(key)] {
			return nil, finding.Errorf(ruleGenerator, "%s produces the merge key %s twice", at, key).
				Fix("Choose mergeKeys that tell its results apart. With goTemplate, a key can't be a dotted path.")
		}
		seen[string(key)] = true
		keys = append(keys, string(key))
	}
	return keys, nil
}

// interpolate renders the settings of a matrix's second child with the parameters from its first child.
func (x *expansion) interpolate(at string, entry object, outer parameters) (object, error) {
	if !x.Version.AtLeast(3, 4) {
		return x.engine.object(at, entry, outer)
	}
	rendered := object{}
	for _, kind := range kindsOf(entry) {
		settings, isMap := entry[kind].(object)
		if !isMap {
			return entry, nil
		}
		fields := object{}
		for _, name := range sortedKeys(settings) {
			var err error
			if fields[name], err = x.interpolateField(at+"."+kind+"."+name, name, settings[name], outer); err != nil {
				return nil, err
			}
		}
		rendered[kind] = fields
	}
	var err error
	rendered["selector"], err = x.engine.value(at+".selector", entry["selector"], outer)
	return rendered, err
}

// interpolateField renders one setting. An entry of values that needs parameters beyond outer is left for its own generator.
func (x *expansion) interpolateField(at, name string, value any, outer parameters) (_ any, err error) {
	if values, isMap := value.(object); isMap && name == "values" {
		values = maps.Clone(values)
		for _, key := range sortedKeys(values) {
			if text, isString := values[key].(string); isString {
				if values[key], err = x.engine.textIfKnown(at+"."+key, text, outer); err != nil {
					return nil, err
				}
			}
		}
		return values, nil
	}
	if children, isList := value.([]any); isList && name == "generators" {
		rendered := make([]any, len(children))
		for i, child := range children {
			entry, _ := child.(object)
			if rendered[i], err = x.interpolate(fmt.Sprintf("%s[%d]", at, i), entry, outer); err != nil {
				return nil, err
			}
		}
		return rendered, nil
	}
	return x.engine.value(at, value, outer)
}
