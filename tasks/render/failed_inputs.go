package render

import (
	"path"
	"strings"

	"github.com/sluice-run/sluice/internal/reuse"
)

// failedInputs returns a Result's FailedInputs. A render stops reading at its first error, so this adds the files that the sources name.
func (d *draft) failedInputs() string {
	app := d.request.App
	parts := []string{d.inputsDigest, string(asJSON(app.Sources)), string(asJSON(app.Overlays))}
	for _, object := range d.request.Inline {
		parts = append(parts, object.Digest)
	}
	for _, renderer := range d.renderers {
		if reader := renderer.resolved().reader; reader != nil {
			parts = append(parts, reader.Reads.Digest())
		}
	}
	if d.request.Tree == nil {
		return reuse.Digest(parts)
	}
	reader := d.request.Tree.Reader()
	var names []string
	if d.request.Held {
		// The sources of an Application that could not be decoded may be missing.
		names = append(names, app.File)
	}
	for _, s := range app.Sources {
		if s.Path != "" {
			files, _ := reader.Walk(s.Path, nil) // The reader records a failure too.
			names = append(names, files...)
		}
		if s.Helm == nil {
			continue
		}
		parts = append(parts, string(s.Helm.Defaults))
		for _, layer := range s.Helm.Layers {
			names = append(names, layer.Path)
		}
		for _, name := range s.Helm.ValueFiles {
			if ref, fromRoot, _ := strings.Cut(name, "/"); ref == "" || ref[0] == '$' {
				names = append(names, fromRoot)
			} else {
				names = append(names, path.Join(s.Path, name))
			}
		}
	}
	for _, name := range names {
		_, _ = reader.Stat(name) // The reader records what it finds.
	}
	return reuse.Digest(parts, reader.Reads.Digest())
}
