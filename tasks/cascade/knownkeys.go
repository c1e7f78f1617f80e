package cascade

import (
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
)

// knownKeys is all the keys that charts read at one revision. Charts share layers, so a key is unknown only if no chart reads it.
type knownKeys struct {
	// charts is keyed by folder. The entry "" has the keys that templates inside layers refer to.
	charts map[string]*helm.Keys
	// incomplete is true if the keys of some chart are missing, so that no key can be called unknown.
	incomplete bool

	layers *layerCache
	// definingLayers are the layers that add keys or entries to those of the charts.
	definingLayers []string
	// entries has the names of the entries that layers add, by element.
	entries memo.Map[string, []string]
}

// allValues returns the values of each defining layer that can be read.
func (k *knownKeys) allValues() (all []map[string]any) {
	for _, name := range k.definingLayers {
		if parsed, err := k.layers.get(name); err == nil {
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
	text     []byte
	values   map[string]any
	dropped  []finding.Finding
	rootNode func() yamlfile.Node
	// secretKeys are the keys that a finding must not quote whole.
	secretKeys func() secret.Keys
}

func (c *layerCache) get(name string) (*parsedLayer, error) {
	return c.parsed.Get(name, func() (*parsedLayer, error) {
		content, err := c.tree.Reader().ReadFile(name)
		if err != nil {
			return nil, err
		}
		content.Data = sops.Visible(name, content.Data)
		values, err := yamlfile.Map(name, content.Data)
		if err != nil {
			return nil, err
		}
		rootNode := sync.OnceValue(func() yamlfile.Node { return yamlfile.RootNode(content.Data) })
		secretKeys := sync.OnceValue(func() secret.Keys { return secret.KeysIn(values) })
		return &parsedLayer{content.Data, values, yamlfile.CheckDropped(ruleLost, name, content.Data), rootNode, secretKeys}, nil
	})
}

// keyNodes describes one key path in the values. It has a node for each chart that knows the path.
type keyNodes []keyNode

type keyNode struct {
	*helm.KeyNode
	chart string
	keys  *helm.Keys
	// readWhole and passedOn are like the KeyNode's AllKeysRead and PassedOn, but are also true if they hold for a key above this one.
	readWhole, passedOn bool
}

func (k *knownKeys) roots() (roots keyNodes) {
	for _, dir := range slices.Sorted(maps.Keys(k.charts)) {
		keys := k.charts[dir]
		roots = append(roots, keyNode{keys.Root, dir, keys, keys.Root.AllKeysRead, keys.Root.PassedOn})
	}
	return roots
}

// at descends to a key, or to an item of a list.
func (nodes keyNodes) at(key string) (below keyNodes) {
	for _, above := range nodes {
		for _, node := range []*helm.KeyNode{above.Keys[key], above.Others} {
			if node != nil {
				below = append(below, keyNode{node, above.chart, above.keys, above.readWhole || node.AllKeysRead, above.passedOn || node.PassedOn})
			}
		}
	}
	return below
}

func (nodes keyNodes) where(keep func(keyNode) bool) keyNodes {
	return slices.DeleteFunc(slices.Clone(nodes), func(node keyNode) bool { return !keep(node) })
}

// withKey returns the nodes that have a child with this name.
func (nodes keyNodes) withKey(key string) keyNodes {
	return nodes.where(func(node keyNode) bool { return node.Keys[key] != nil })
}

// mayRead reports whether a template might read key here in a way that the analysis can't trace.
func (nodes keyNodes) mayRead(key string) bool {
	return slices.ContainsFunc(nodes, func(node keyNode) bool { return node.passedOn && node.keys.Untraced[key] })
}

func (nodes keyNodes) anyReadWhole() bool {
	return slices.ContainsFunc(nodes, func(node keyNode) bool { return node.readWhole })
}

func (nodes keyNodes) anyPassedOn() bool {
	return slices.ContainsFunc(nodes, func(node keyNode) bool { return node.passedOn })
}

func (nodes keyNodes) anyClosed() bool {
	return slices.ContainsFunc(nodes, func(node keyNode) bool { return node.Closed })
}

func (nodes keyNodes) names() (names []string) {
	for _, node := range nodes {
		names = slices.AppendSeq(names, maps.Keys(node.Keys))
	}
	return names
}

func (nodes keyNodes) charts() (charts []string) {
	for _, node := range nodes {
		if node.chart != "" {
			charts = append(charts, node.chart)
		}
	}
	return charts
}
