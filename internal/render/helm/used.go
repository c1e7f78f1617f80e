package helm

import (
	"cmp"
	"maps"
	"slices"
)

// Downloads lists the archives that this run's charts are made of, those that it knew from an earlier run included.
func (p *Packer) Downloads() []Download {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.AppendSeq(slices.Collect(maps.Keys(p.used)), maps.Keys(p.recalled))
	slices.SortFunc(all, func(a, b Download) int {
		return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest))
	})
	return slices.Compact(all)
}

func (p *Packer) recall(downloads []Download) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recalled == nil {
		p.recalled = map[Download]bool{}
	}
	for _, d := range downloads {
		p.recalled[d] = true
	}
}
