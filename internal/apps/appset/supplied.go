package appset

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Supplied holds parameters from a file, for generators that would otherwise call a live service. The first matching entry is used.
type Supplied []suppliedEntry

type suppliedEntry struct {
	Set, Generator string
	// When holds the settings that a generator must have to match, by dotted path.
	When map[string]string
	// Parameters is a JSON list of maps.
	Parameters json.RawMessage
}

// ParseSupplied reads a file of parameters. The error is a finding.
func ParseSupplied(file string, text []byte) (supplied Supplied, err error) {
	entries, err := parseFile(file, text)
	if f := finding.From(err, ruleSupplied); err != nil && f.Rule != ruleGenerator {
		return nil, f
	}
	const remedy = "Write a list of maps, each with set, generator, parameters and optionally when."
	if err != nil {
		return nil, finding.Errorf(ruleSupplied, "the file is not a list of maps").At(file, 0).Fix(remedy)
	}
	for i, entry := range entries {
		if entry == nil {
			continue
		}
		s, problem := parseSuppliedEntry(entry)
		if problem != "" {
			return nil, finding.Errorf(ruleSupplied, "%s", problem).At(file, yamlfile.RootNode(text).At(strconv.Itoa(i)).Line()).Fix(remedy)
		}
		supplied = append(supplied, s)
	}
	return supplied, nil
}

func parseSuppliedEntry(entry object) (s suppliedEntry, problem string) {
	known := []string{"set", "generator", "when", "parameters"}
	for _, key := range sortedKeys(entry) {
		if !slices.Contains(known, key) {
			return s, "an entry has the unknown key " + strconv.Quote(key) + "." + suggest.Hint(key, known)
		}
	}
	var typed struct {
		Set        string       `json:"set"`
		Generator  string       `json:"generator"`
		When       object       `json:"when"`
		Parameters []parameters `json:"parameters"`
	}
	switch err := decode("", entry, &typed); {
	case err != nil:
		return s, err.Error()
	case typed.Set == "" || typed.Parameters == nil:
		return s, "an entry lacks set or parameters"
	case !slices.Contains([]string{"scmProvider", "pullRequest", "clusterDecisionResource", "plugin", "oci"}, typed.Generator):
		return s, "generator must be scmProvider, pullRequest, clusterDecisionResource, plugin or oci"
	}
	encoded, err := json.Marshal(typed.Parameters)
	if err != nil {
		return s, err.Error()
	}
	return suppliedEntry{typed.Set, typed.Generator, flatten(typed.When, false), encoded}, ""
}

func (s suppliedEntry) matches(set applicationSet, kind string, settings map[string]string) bool {
	for key, want := range s.When {
		if got, has := settings[key]; !has || got != want {
			return false
		}
	}
	return s.Generator == kind && (s.Set == set.Metadata.Name || s.Set == set.Metadata.Namespace+"/"+set.Metadata.Name)
}

func (x *expansion) supplied(at, kind string, settings any) (sets []parameters, err error) {
	var g struct {
		Values map[string]string `json:"values"`
		Input  struct {
			Parameters object `json:"parameters"`
		} `json:"input"`
	}
	if err := decode(at, settings, &g); err != nil {
		return nil, err
	}
	fields, _ := settings.(object)
	flat := flatten(fields, false)
	i := slices.IndexFunc(x.Supplied, func(s suppliedEntry) bool { return s.matches(x.set, kind, flat) })
	if i < 0 {
		return nil, finding.Errorf(ruleLive, "the %s generator at %s needs a live service, and no parameters were supplied for it", kind, at).
			Fix("Set the variable generator_parameters to a file that has an entry with set: %s and generator: %s. If the entry has a when, it must match the generator's settings.", x.set.Metadata.Name, kind)
	}
	if err := json.Unmarshal(x.Supplied[i].Parameters, &sets); err != nil {
		return nil, err
	}
	for i := range sets {
		sets[i] = x.toParameters(sets[i])
		if kind == "plugin" {
			sets[i]["generator"] = object{"input": object{"parameters": g.Input.Parameters}}
		}
		if kind == "clusterDecisionResource" {
			// Argo CD doesn't render templates in this generator's values.
			x.addStringMap(sets[i], "values", g.Values)
		} else if err := x.addValues(at, g.Values, sets[i]); err != nil {
			return nil, err
		}
	}
	return sets, nil
}
