package helm

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Printed is a part of what `helm template` prints, for a program that parses the text in its own way.
type Printed struct {
	// Text starts with a --- line, and ends with a line break.
	File, Text string
	Documents  []*manifest.Document
	kind       string
}

// printer puts a chart's documents in the order in which Helm prints them. If it is off, it does nothing.
type printer struct {
	isOn                   bool
	crds, manifests, hooks []Printed
}

func (p *printer) addCRDs(file string, text []byte, documents []*manifest.Document) {
	if p.isOn {
		p.crds = append(p.crds, Printed{File: file, Text: withHeader(string(text)), Documents: documents})
	}
}

func (p *printer) add(file string, d document) {
	to := &p.manifests
	if d.HelmHook != nil {
		to = &p.hooks
	}
	if p.isOn {
		*to = append(*to, Printed{file, withHeader(d.text), d.Documents, d.Kind})
	}
}

func withHeader(text string) string { return "---\n# Source:\n" + text + "\n" }

func (p *printer) finish(compareKinds func(a, b string) int) []Printed {
	for _, documents := range [][]Printed{p.manifests, p.hooks} {
		slices.SortStableFunc(documents, func(a, b Printed) int { return compareKinds(a.kind, b.kind) })
	}
	all := slices.Concat(p.crds, p.manifests)
	if last := len(all) - 1; last >= 0 {
		all[last].Text = strings.TrimRightFunc(all[last].Text, unicode.IsSpace) + "\n"
	}
	return append(all, p.hooks...)
}
