package hide

import (
	"bytes"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// YAML returns d as it may be shown.
func YAML(d *manifest.Document, secrets *redact.Set) []byte {
	value, isMarked := Object(d, secrets)
	if !isMarked {
		return d.YAML
	}
	fields, _ := value.(map[string]any)
	marked, _ := manifest.New(fields) // It was decoded from JSON.
	return []byte(Unmark(string(marked.YAML)))
}

// Stream returns the output of `sluice render` as it may be shown. It first adds the stream's own secrets to secrets.
func Stream(stream []byte, secrets *redact.Set) (shown []byte, err error) {
	// Sluice wrote the stream, so only the lines between documents start with # or ---.
	type piece struct {
		text      []byte
		documents []*manifest.Document
	}
	var pieces []piece
	isBetween := func(text []byte) bool { return bytes.HasPrefix(text, []byte("#")) || string(text) == "---\n" }
	for line := range bytes.Lines(stream) {
		if len(pieces) == 0 || isBetween(line) || isBetween(pieces[len(pieces)-1].text) {
			pieces = append(pieces, piece{})
		}
		last := &pieces[len(pieces)-1]
		last.text = append(last.text, line...)
	}
	for i, p := range pieces {
		if pieces[i].documents, err = manifest.ParseStream(p.text); err != nil {
			return nil, err
		}
		for _, d := range pieces[i].documents {
			secret.ScanDocument(d).AddTo(secrets, d)
		}
	}
	for _, p := range pieces {
		if isBetween(p.text) {
			shown = append(shown, p.text...)
		}
		for _, d := range p.documents {
			shown = append(shown, YAML(d, secrets)...)
		}
	}
	return shown, nil
}
