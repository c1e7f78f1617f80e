package directory

import (
	"bytes"
	"context"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const skipMarker = "+argocd:skip-file-rendering"

// Request names all that the result depends on.
type Request struct {
	Dir   string
	Files []File
	// Jsonnet has had its build variables replaced, and its Libs are clean paths.
	Jsonnet application.Jsonnet
	// SkipMarked passes over a file that holds Argo CD's marker.
	SkipMarked bool
	Answers    filerequest.Answers `json:",omitempty"`
}

// Result has no Objects if it has Questions, or an error among its Findings.
type Result struct {
	Objects   []manifest.Object
	Findings  []finding.Finding
	Questions []filerequest.Question
}

// Renderer parses each file once, and is safe for concurrent use.
type Renderer struct {
	files memo.Map[File, []*manifest.Document]
}

// NewRenderer returns a Renderer that has parsed nothing.
func NewRenderer() *Renderer {
	r := &Renderer{}
	r.files.Budget = 32 << 20
	return r
}

// Render answers a Request. What is wrong with the files is in the Result.
func (r *Renderer) Render(_ context.Context, request Request, files worker.Files) (result Result, _ error) {
	round := &filerequest.Round{Answers: request.Answers, Files: files}
	for _, file := range request.Files {
		text := asUTF8(files[file.ID])
		if request.SkipMarked && bytes.Contains(text, []byte(skipMarker)) {
			continue
		}
		var documents []*manifest.Document
		var err error
		if path.Ext(file.Path) == ".jsonnet" {
			documents, err = evaluate(file, request, round)
		} else {
			const overhead = 4 << 10
			documents, err = r.files.GetSized(file, len(text)+overhead, func() ([]*manifest.Document, error) { return parse(file.Path, text) })
		}
		if err != nil {
			result.Findings = append(result.Findings, finding.From(err, ruleSyntax))
		}
		for _, document := range documents {
			result.Objects = append(result.Objects, manifest.Object{Document: document, File: file.Path})
		}
	}
	switch {
	case len(round.Open) > 0:
		return Result{Questions: round.Open}, nil
	case finding.HasError(result.Findings):
		return Result{Findings: result.Findings}, nil
	}
	return result, nil
}

// asUTF8 follows a byte order mark.
func asUTF8(text []byte) []byte {
	if len(text) == 0 || text[0] < 0xef {
		return text
	}
	// What isn't text comes out as replacement characters, not as an error.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return decoded
}
