package provenance

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// Readers returns one row for each revision in which the Application reads the path name, or a file below it.
func Readers(name string, result task.Result, origin *render.Origin) (readers []explain.Reader) {
	matches := func(path string) bool { return name == "." || path == name || strings.HasPrefix(path, name+"/") }
	// existsIn has a key for each revision that was read. Its value is false if the files were only looked for.
	existsIn := map[string]bool{}
	for tree, reads := range origin.Reads {
		reader := tree.Reader()
		for path, found := range reads {
			if entry, _ := reader.Stat(path); tree.URL == "" && (matches(path) || entry.Path != "" && found != source.Absent && matches(entry.Path)) {
				existsIn[tree.Pin] = existsIn[tree.Pin] || found != source.Absent
			}
		}
	}
	definitionFiles := []string{result.App.File, result.App.Cluster.File}
	for _, overlay := range result.App.Overlays {
		definitionFiles = append(definitionFiles, overlay.File)
	}
	for _, s := range result.App.Sources {
		if s.Helm == nil || s.Helm.Provenance == nil {
			continue
		}
		for _, defaults := range s.Helm.Provenance.Defaults {
			file, _ := defaults.Position()
			definitionFiles = append(definitionFiles, file)
		}
		// These layers are missing from origin.Reads, because the declared task reads them and the render doesn't.
		for _, layer := range s.Helm.Provenance.Layers {
			if _, err := result.Tree.Reader().Stat(layer.Path); matches(layer.Path) {
				existsIn[result.Tree.Pin] = existsIn[result.Tree.Pin] || err == nil
			}
		}
	}
	if slices.ContainsFunc(definitionFiles, func(file string) bool { return file != "" && matches(file) }) {
		existsIn[""] = true
	}
	for revision, exists := range existsIn {
		readers = append(readers, explain.Reader{Ref: explain.Ref{Name: result.App.Name, Cluster: result.App.Cluster.Name}, Revision: revision, Absent: !exists})
	}
	return readers
}
