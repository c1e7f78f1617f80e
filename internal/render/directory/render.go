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

// Request contains every input that the result depends on.
type Request struct {
	Dir   string
	Files []File
	// Jsonnet has the settings for each Jsonnet file in turn, and the last apply to the rest. Build variables are substituted, and Libs are clean paths.
	Jsonnet []application.Jsonnet
	// SkipMarked skips files that contain Argo CD's skip-file-rendering marker.
	SkipMarked bool
	Responses  filerequest.Responses `json:",omitempty"`
}

// Result is the output of Render. Objects is empty if there are FileRequests, or if Findings has an error.
type Result struct {
	Objects      []manifest.Object
	Findings     []finding.Finding
	FileRequests []filerequest.Request
}

// Renderer parses each file once, and is safe for concurrent use.
type Renderer struct {
	files memo.Map[File, []*manifest.Document]
}

// NewRenderer returns a Renderer with an empty cache.
func NewRenderer() *Renderer {
	r := &Renderer{}
	r.files.Budget = 32 << 20
	return r
}

// Render parses the requested files. Mistakes in them are returned as findings, not as an error.
func (r *Renderer) Render(_ context.Context, request Request, files worker.Files) (result Result, _ error) {
	round := &filerequest.Round{Responses: request.Responses, Files: files}
	evaluated := 0
	for _, file := range request.Files {
		text := asUTF8(files[file.ID])
		if request.SkipMarked && bytes.Contains(text, []byte(skipMarker)) {
			continue
		}
		var documents []*manifest.Document
		var err error
		if path.Ext(file.Path) == ".jsonnet" {
			documents, err = evaluate(file, request.Dir, request.Jsonnet[min(evaluated, len(request.Jsonnet)-1)], round)
			evaluated++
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
	case len(round.Pending) > 0:
		return Result{FileRequests: round.Pending}, nil
	case finding.HasError(result.Findings):
		return Result{Findings: result.Findings}, nil
	}
	return result, nil
}

// asUTF8 converts text that starts with a byte order mark to UTF-8.
func asUTF8(text []byte) []byte {
	if len(text) == 0 || text[0] < 0xef {
		return text
	}
	// Invalid bytes become replacement characters, so there is no error.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return decoded
}
