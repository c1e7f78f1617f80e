package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

// ValuesDigests identifies a render's values by what they set, so comments and layout don't count. A digest is empty if nothing is set.
type ValuesDigests struct {
	// Defaults is for the chart's own values.yaml. Those of subcharts are left out, because they change with the dependencies.
	Defaults string
	// Layers has an entry for each of the Request's Layers, and then one for its inline Values.
	Layers []string
}

func (j *job) valuesDigests() *ValuesDigests {
	if !j.chart.hasManifests {
		return nil
	}
	return &ValuesDigests{j.chart.defaultsDigest(), mapSlice(j.layers[:len(j.Layers)+1], func(l *layer) string { return l.digest() })}
}

func digestOfValues(values map[string]any) string {
	if len(values) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(values) // Helm reads values through JSON.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// hasManifests reports whether a chart or any subchart, enabled or not, has a template or a CRD that could become an object.
func hasManifests(c *chart.Chart) bool {
	return len(c.CRDObjects()) > 0 || slices.ContainsFunc(c.Dependencies(), hasManifests) || slices.ContainsFunc(c.Templates, func(file *chart.File) bool {
		name := path.Base(file.Name)
		return name[0] != '_' && name != "NOTES.txt" && len(bytes.TrimSpace(file.Data)) > 0
	})
}
