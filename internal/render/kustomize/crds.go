package kustomize

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// maxCRDFields limits the fields of a file of crds, counting those of a definition again for each way that leads to it.
const maxCRDFields = 1_000_000

// checkCRDs fails if the library would follow the $refs in a file of crds until it runs out of stack or time.
func checkCRDs(name string, text []byte) error {
	if _, err := aliasBytes(name, text); err != nil {
		return err
	}
	var definitions map[string]struct{ Schema spec.Schema }
	// The library reports a file that it can't decode.
	if bytes.HasPrefix(text, []byte("{")) {
		_ = json.Unmarshal(text, &definitions)
	} else {
		_ = yaml.Unmarshal(text, &definitions)
	}
	const inProgress = -1
	counts := map[string]int{}
	var count func(definition string) (int, error)
	count = func(definition string) (total int, _ error) {
		if known, isSeen := counts[definition]; known == inProgress {
			return 0, finding.Errorf(ruleFailed, "the definition %s leads back to itself through $ref, which Kustomize would follow without end", definition).
				At(name, yamlfile.RootNode(text).At(definition).Line()).Fix("Remove the $ref that closes the cycle, or list the kind's fields under configurations instead of crds.")
		} else if isSeen {
			return known, nil
		}
		counts[definition] = inProgress
		properties := definitions[definition].Schema.Properties
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			total++
			if ref := properties[key].Ref; ref.GetURL() != nil {
				below, err := count(ref.String())
				if err != nil {
					return 0, err
				}
				total = min(total+below, maxCRDFields+1)
			}
		}
		counts[definition] = total
		return total, nil
	}
	total := 0
	for _, definition := range slices.Sorted(maps.Keys(definitions)) {
		// The library starts only from the definitions of kinds.
		properties := definitions[definition].Schema.Properties
		if slices.ContainsFunc([]string{"apiVersion", "kind", "metadata"}, func(key string) bool { _, has := properties[key]; return !has }) {
			continue
		}
		fields, err := count(definition)
		if err != nil {
			return err
		}
		if total += fields; total > maxCRDFields {
			return finding.Errorf(ruleFailed, "the $refs of the definitions expand to more than the limit of %d fields", maxCRDFields).At(name, 0).
				Fix("Keep only the definitions that the build needs, or list the kinds' fields under configurations instead of crds.")
		}
	}
	return nil
}
