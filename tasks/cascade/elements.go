package cascade

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// element is a folder of the stack.
type element struct {
	name, dir string
	// isChart is false for a kustomization, or a folder of manifests or Jsonnet.
	isChart bool
}

// elements lists the stack, once for each tree. An unreadable element is listed too, so that it is held and not removed.
func (c *cascade) elements(tree *source.Tree) ([]element, error) {
	return c.stacks.Get(tree, func() (elements []element, err error) {
		reader := tree.Reader()
		entries, err := reader.ReadDir(c.stack)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range entries {
			dir := path.Join(c.stack, name)
			if entry, err := reader.Stat(dir); !strings.HasPrefix(name, ".") && (err != nil || entry.Kind == source.Dir) {
				files, _ := reader.ReadDir(dir)
				elements = append(elements, element{name, dir, isChart(files)})
			}
		}
		if len(elements) == 0 {
			missing := finding.Errorf(fleet.RuleMissing, "there are no charts in %s/", c.stack).At(c.stack, 0).
				Fix("Add a folder for each element, pin another revision, or set stack_dir in the cascade task.")
			missing.Revision = tree.Pin
			return nil, missing
		}
		return elements, nil
	})
}

// isChart returns true when in doubt. A chart that lost its Chart.yaml must fail, because as a folder of manifests it would
// render nothing and Argo CD would prune its objects.
func isChart(files []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return slices.Contains(names, strings.ToLower(file)) })
	}
	switch {
	case slices.Contains(files, "Chart.yaml"):
		return true
	case has("kustomization.yaml", "kustomization.yml", "kustomization"):
		return has("templates", "chart.lock")
	case has("chart.yaml", "chart.yml", "chart.lock", "templates", "charts", "values.yaml", "values.schema.json", ".helmignore"):
		return true
	}
	return !slices.ContainsFunc(files, func(file string) bool {
		return !strings.HasPrefix(file, ".") && slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(file))
	})
}
