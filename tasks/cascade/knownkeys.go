package cascade

import (
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// vocabulary is all the keys that mean something at one revision. Layers are
// shared between charts, so a key is unknown only if no chart knows it.
type vocabulary struct {
	// charts are by folder. Keys that templates inside layers refer to are under "".
	charts map[string]*helm.Keys
	// partial is whether a chart couldn't be read, so that any key might be its.
	partial bool

	layers *layerCache
	// teaching has the layers that add keys or entries of their own.
	teaching []string
	// entries are those that layers give each element.
	entries memo.Map[string, []string]
}

// allValues returns the content of each teaching layer that can be read.
func (v *vocabulary) allValues() (all []map[string]any) {
	for _, name := range v.teaching {
		if parsed, err := v.layers.get(name); err == nil {
			all = append(all, parsed.values)
		}
	}
	return all
}

// layerCache parses the layers of one tree.
type layerCache struct {
	tree   *source.Tree
	parsed memo.Map[string, *parsedLayer]
}

type parsedLayer struct {
	text    []byte
	values  map[string]any
	lost    []finding.Finding
	outline func() yamlfile.Node
}

func (c *layerCache) get(name string) (*parsedLayer, error) {
	return c.parsed.Get(name, func() (*parsedLayer, error) {
		content, err := c.tree.Reader().ReadFile(name)
		if err != nil {
			return nil, err
		}
		values, err := yamlfile.Map(name, content.Data)
		if err != nil {
			return nil, err
		}
		outline := sync.OnceValue(func() yamlfile.Node { return yamlfile.Outline(content.Data) })
		return &parsedLayer{content.Data, values, yamlfile.Lost(ruleLost, name, content.Data), outline}, nil
	})
}
