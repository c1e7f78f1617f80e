package helm

import (
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
)

// packageInputs is the cache record of what a Package was built from. While those files are unchanged, the Package is assumed to be
// unchanged too, so its ID is known without reading or downloading the chart.
type packageInputs struct {
	ID    string       `json:"id"`
	Reads source.Reads `json:"reads"`
	// Versions maps the index of each dependency to the version that its range resolved to.
	Versions  map[int]string `json:"versions,omitempty"`
	Downloads []Download     `json:"downloads,omitempty"`
}

// inputsKeys returns the cache keys to try. Each pin has its own record. A new pin falls back on the record for the unpinned tree.
func (p *Packer) inputsKeys(tree *source.Tree, dir string) []string {
	return []string{reuse.Digest("chart", p.Engine.Version(), p.Lock, tree.Pin, dir), reuse.Digest("chart", p.Engine.Version(), p.Lock, "", dir)}
}

func (p *Packer) cachedInputs(tree *source.Tree, dir string) *packageInputs {
	found, _ := p.inputs.Get(packageKey{tree: tree, dir: dir}, func() (*packageInputs, error) {
		for _, key := range p.inputsKeys(tree, dir) {
			if r, ok := reuse.Get[packageInputs](p.results, reuse.Shared(key)); ok && len(r.Reads) > 0 && len(tree.ChangedPaths(r.Reads)) == 0 && p.matchesVendored(r.Downloads) {
				reuse.Put(p.results, reuse.Shared(p.inputsKeys(tree, dir)[0]), r)
				p.addCachedDownloads(r.Downloads)
				return &r, nil
			}
		}
		return nil, nil
	})
	return found
}

// CachedID returns the ID that Pack would return, if the result cache has it.
func (p *Packer) CachedID(tree *source.Tree, dir string) (id string, ok bool) {
	if r := p.cachedInputs(tree, dir); r != nil {
		return r.ID, true
	}
	return "", false
}

// ChangedFiles lists the files of a chart that have changed since the last run read them.
func (p *Packer) ChangedFiles(tree *source.Tree, dir string) []string {
	changed, _ := p.changes.Get(packageKey{tree: tree, dir: dir}, func() ([]string, error) {
		for _, key := range p.inputsKeys(tree, dir) {
			if r, ok := reuse.Get[packageInputs](p.results, reuse.Shared(key)); ok {
				return tree.ChangedPaths(r.Reads), nil
			}
		}
		return nil, nil
	})
	return changed
}
