package postrender

import (
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Scans remembers what one run has searched, since many Applications share a document or a tree. A nil Scans remembers nothing.
type Scans struct {
	documents memo.Map[string, documentScan]
	tools     memo.Map[*source.Tree, secret.Tool]
}

// documentScan is all that the Stage searches one document for.
type documentScan struct {
	secret.Scan
	// placeholders are the paths of the fields that argocd-vault-plugin would fill.
	placeholders [][]string
	hasSOPSValue bool
}

// NewScans returns an empty Scans.
func NewScans() *Scans {
	const documentBytes = 64 << 20
	return &Scans{documents: memo.Map[string, documentScan]{Budget: documentBytes}}
}

func (s *Scans) of(d *manifest.Document) documentScan {
	search := func() (documentScan, error) {
		return documentScan{secret.ScanDocument(d), secret.PlaceholderFields(d), hasSOPSValue(d)}, nil
	}
	if s != nil {
		// An error means that an earlier search crashed, which must not pass for one that found nothing.
		if scan, err := s.documents.GetSized(d.Digest, len(d.JSON), search); err == nil {
			return scan
		}
	}
	scan, _ := search()
	return scan
}

func (s *Scans) toolOf(tree *source.Tree) secret.Tool {
	if s == nil || tree == nil {
		return secret.NoTool
	}
	tool, _ := s.tools.Get(tree, func() (secret.Tool, error) { return secret.ToolOf(tree), nil })
	return tool
}
