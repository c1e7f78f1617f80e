package publish

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// sourceFiles reads the manifests and templates of an Application that failed to render, which may show that an object moved to it.
// trees has the Application's own revision first.
func sourceFiles(app *application.Application, trees []*source.Tree) (files branch.SourceFiles) {
	const maxBytes = 16 << 20
	size := 0
	files.Complete = len(app.Sources) > 0 && len(app.Overlays) == 0 && len(trees) == 1
	for _, s := range app.Sources {
		// Other types of source, and a chart's values, can bring in objects from elsewhere.
		files.Complete = files.Complete && s.Path != "" && s.Helm == nil && s.Kustomize == nil && s.Plugin == nil
		for i := 0; s.Path != "" && i < len(trees); i++ {
			reader := trees[i].Reader()
			names, err := reader.Walk(s.Path, nil)
			files.Complete = files.Complete && err == nil
			for _, name := range names {
				base := strings.ToLower(path.Base(name))
				if base == "chart.yaml" || strings.HasPrefix(base, "kustomization") || strings.HasPrefix(base, ".argocd-source") || path.Ext(base) == ".jsonnet" {
					files.Complete = false
				}
				if !slices.Contains([]string{".yaml", ".yml", ".json", ".tpl"}, path.Ext(base)) {
					continue
				}
				file, err := reader.ReadStored(name)
				if size += len(file.Data); size > maxBytes {
					return branch.SourceFiles{Contents: files.Contents}
				}
				files.Complete = files.Complete && err == nil && !bytes.Contains(file.Data, []byte{0}) && yamlfile.CheckReadable(name, file.Data) == nil
				files.Contents = append(files.Contents, file.Data)
			}
		}
	}
	return files
}
