package helm

import (
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
)

// recipe is how a Package came about. While the repository gives the same answers the
// Package is taken to be the same, so it is known without being read or downloaded.
type recipe struct {
	ID    string       `json:"id"`
	Reads source.Reads `json:"reads"`
	// Versions are those that each dependency's range resolved to.
	Versions  map[int]string `json:"versions,omitempty"`
	Downloads []Download     `json:"downloads,omitempty"`
}

// A pin keeps its own recipe. One that is new borrows that of the run's own tree, if it fits.
func (p *Packer) recipeKeys(tree *source.Tree, dir string) []string {
	return []string{reuse.Digest("chart", p.Engine.Version(), p.Lock, tree.Pin, dir), reuse.Digest("chart", p.Engine.Version(), p.Lock, "", dir)}
}

func (p *Packer) recipe(tree *source.Tree, dir string) *recipe {
	found, _ := p.recipes.Get(packageKey{tree: tree, dir: dir}, func() (*recipe, error) {
		for _, key := range p.recipeKeys(tree, dir) {
			if r, ok := reuse.Get[recipe](p.memory, reuse.Shared(key)); ok && len(r.Reads) > 0 && len(tree.Differences(r.Reads)) == 0 && p.agreesWithVendor(r.Downloads) {
				reuse.Put(p.memory, reuse.Shared(p.recipeKeys(tree, dir)[0]), r)
				p.recall(r.Downloads)
				return &r, nil
			}
		}
		return nil, nil
	})
	return found
}

// Known returns the ID that Pack would give, if an earlier run tells it.
func (p *Packer) Known(tree *source.Tree, dir string) (id string, ok bool) {
	if r := p.recipe(tree, dir); r != nil {
		return r.ID, true
	}
	return "", false
}

// Changes lists the paths of a chart that differ from those that the last run read.
func (p *Packer) Changes(tree *source.Tree, dir string) []string {
	changed, _ := p.changes.Get(packageKey{tree: tree, dir: dir}, func() ([]string, error) {
		for _, key := range p.recipeKeys(tree, dir) {
			if r, ok := reuse.Get[recipe](p.memory, reuse.Shared(key)); ok {
				return tree.Differences(r.Reads), nil
			}
		}
		return nil, nil
	})
	return changed
}
