package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/task"
)

// addLine adds the line that sets a key to a finding. Helm doesn't map its output back to its input,
// so this searches for the key's name, and adds nothing if the match is ambiguous.
func addLine(f finding.Finding, key string, result task.Result, object manifest.Object) finding.Finding {
	f, isFromOverlay := overlay.Blame(f, result.App.Overlays, object, key)
	if isFromOverlay || key == "" || len(linesWithKey(object.YAML, key)) != 1 {
		return f
	}
	reader := result.Tree.Reader()
	linesIn := func(name string) []int {
		// A packaged dependency's template or an optional layer may not exist as a file. It then has no lines.
		content, _ := reader.ReadFile(name)
		return linesWithKey(content.Data, key)
	}
	inTemplate := linesIn(object.File)
	if len(inTemplate) == 1 {
		f.Line = inTemplate[0]
	}
	_, helm := result.App.Chart()
	for _, layer := range slices.Backward(helm.Layers) {
		lines := linesIn(layer.Path)
		if len(lines) == 1 && len(inTemplate) <= 1 {
			f.Remedy += fmt.Sprintf(" A key of that name is set at %s:%d.", layer.Path, lines[0])
		}
		if len(lines) > 0 {
			break
		}
	}
	return f
}

func linesWithKey(text []byte, key string) (lines []int) {
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		if name, _, found := strings.Cut(strings.TrimLeft(line, " -"), ":"); found && strings.Trim(name, `"'`) == key {
			lines = append(lines, i+1)
		}
	}
	return lines
}
