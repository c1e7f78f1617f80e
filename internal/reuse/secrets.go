package reuse

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// dropSecrets removes the records whose findings quote a secret. It is called last, when the run has seen all its secrets.
// Masking those findings would not do: a later run matches waivers against their text.
func (c *Cache) dropSecrets(f *recordFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.changed {
		return
	}
	maps.DeleteFunc(f.next.Renders, func(_ string, r *Render) bool {
		return c.quotesSecret(r.Findings, r.SensitiveFindings, r.ChildFindings)
	})
	maps.DeleteFunc(f.next.Others, func(_ string, encoded []byte) bool {
		var record any
		return bytes.Contains(encoded, []byte(`"Message":`)) && (json.Unmarshal(encoded, &record) != nil || c.quotesSecret(findingsIn(record)))
	})
}

func (c *Cache) quotesSecret(lists ...[]finding.Finding) bool {
	return slices.ContainsFunc(slices.Concat(lists...), func(f finding.Finding) bool { return f.Masked(c.Secrets) != f })
}

// findingsIn returns the findings at any depth of a decoded record, so that no kind of record can forget to be checked.
func findingsIn(record any) (findings []finding.Finding) {
	items, _ := record.([]any)
	if fields, isMap := record.(map[string]any); isMap {
		text := func(name string) string {
			value, _ := fields[name].(string)
			return value
		}
		items = slices.Collect(maps.Values(fields))
		if _, isFinding := fields["Message"].(string); isFinding {
			findings = []finding.Finding{{
				Rule: text("Rule"), Message: text("Message"), Remedy: text("Remedy"), Excerpt: text("Excerpt"), Value: text("Value"),
				File: text("File"), RenderedBy: text("RenderedBy"), Kustomization: text("Kustomization"), Revision: text("Revision"), Object: text("Object"),
			}}
		}
	}
	for _, item := range items {
		findings = append(findings, findingsIn(item)...)
	}
	return findings
}

// addSecrets adds the Secrets of a render in the cache folder to the command's set. If they hold their Application, nothing
// else loads them, and another Application's finding may quote one.
func (c *Cache) addSecrets(r *Render, documents []byte) {
	if len(r.SensitiveFindings) == 0 {
		return
	}
	for text := range bytes.SplitSeq(documents, []byte("\n---\n")) {
		if bytes.Contains(text, []byte("\nkind: Secret\n")) {
			_, _ = c.parse([][]byte{text}) // Hit.Load reports a damaged entry.
		}
	}
}
