// Package htmlreport writes the report for --html: a single page that needs no other files and no network.
package htmlreport

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"slices"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
)

//go:embed page.html page.css page.js
var files embed.FS

// Run is what the page shows. Diff may be nil.
type Run struct {
	// Title is the command that ran, and Source describes the revision that it read.
	Title, Source string
	Report        *report.Report
	Diff          *diff.Diff
}

// data is the JSON that page.js reads.
type data struct {
	Applications []report.Application `json:"applications"`
	Findings     []shownFinding       `json:"findings"`
	// Blocks are the findings' blocks to paste. Each is here once, however many findings have it.
	Blocks  []string             `json:"blocks"`
	Plan    []report.ChangeGroup `json:"plan"`
	Tasks   []report.Task        `json:"tasks"`
	Changes []change             `json:"changes"`
	Notes   []diff.Note          `json:"notes"`
}

type shownFinding struct {
	report.Finding
	// Block is an index into Blocks, or -1.
	Block int `json:"block"`
}

type change struct {
	Action       diff.Action `json:"action"`
	Existing     bool        `json:"existing,omitempty"`
	Subject      string      `json:"subject"`
	Objects      []string    `json:"objects,omitempty"`
	Names        []string    `json:"names,omitempty"`
	Lines        []string    `json:"lines"`
	Applications []diff.Ref  `json:"applications"`
}

// Page returns the HTML.
func Page(run Run) ([]byte, error) {
	layout, err := template.ParseFS(files, "page.html")
	if err != nil {
		return nil, err
	}
	// Reading an embedded file can't fail.
	style, _ := files.ReadFile("page.css")
	script, _ := files.ReadFile("page.js")
	// Browsers convert CRLF to LF before they hash a script, so do the same for a build from a Windows checkout.
	script = bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	digest := sha256.Sum256(script)
	plan := run.Report.Plan()
	var out bytes.Buffer
	err = layout.Execute(&out, struct {
		Run
		Headline     string
		Style        template.CSS
		Script       template.JS
		ScriptDigest string
		Data         data
	}{run, plan.Headline, template.CSS(style), template.JS(script), base64.StdEncoding.EncodeToString(digest[:]), run.data(plan)})
	return out.Bytes(), err
}

func (run Run) data(plan report.Plan) data {
	const maxLines = 2000
	r := run.Report
	d := data{Findings: []shownFinding{}, Plan: plan.Groups, Tasks: r.Tasks, Applications: []report.Application{}, Changes: []change{}}
	for _, f := range slices.Concat(r.NewFindings(), r.Fixed, r.ExistingFindings(), r.Waived) {
		var block string
		if f.Remedy, block = f.SplitRemedy(); block != "" && !slices.Contains(d.Blocks, block) {
			d.Blocks = append(d.Blocks, block)
		}
		d.Findings = append(d.Findings, shownFinding{f, slices.Index(d.Blocks, block)})
	}
	for _, a := range r.Applications {
		a.Element, a.InputDigest, a.Commit = cmp.Or(a.Element, diff.Element(application.ID{Cluster: a.Cluster, Name: a.Name})), "", ""
		d.Applications = append(d.Applications, a)
	}
	if run.Diff == nil {
		return d
	}
	d.Notes = run.Diff.Notes()
	for _, c := range run.Diff.Blocks(true) {
		lines := c.Lines
		if len(lines) > maxLines {
			lines = append(lines[:maxLines], "  ("+words.Count(len(lines)-maxLines, "more line")+", which sluice diff -v shows)")
		}
		d.Changes = append(d.Changes, change{c.Action, c.Existing, c.Subject, c.Objects, c.Names, append([]string{}, lines...), c.Applications})
	}
	return d
}
