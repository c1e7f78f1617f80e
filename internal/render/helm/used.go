package helm

import (
	"cmp"
	"maps"
	"slices"
)

// Downloads lists the archives that this run's charts contain, including those known only from the result cache.
func (p *Packer) Downloads() []Download {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.AppendSeq(slices.Collect(maps.Keys(p.used)), maps.Keys(p.cachedDownloads))
	slices.SortFunc(all, compareDownloads)
	return slices.Compact(all)
}

func (p *Packer) addCachedDownloads(downloads []Download) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range downloads {
		p.cachedDownloads[d] = true
	}
}

// Archives lists the archives that Pack and PackRemote have used, whether vendored, cached or downloaded.
func (p *Packer) Archives() []*Archive {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.used), func(a, b *Archive) int { return compareDownloads(a.Download, b.Download) })
}

func compareDownloads(a, b Download) int {
	return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest))
}

// Range is a chart's version range and the Version that it resolved to. Repository has the form of Download.Repository.
type Range struct{ Repository, Name, Range, Version string }

// Ranges lists the ranges that this run has resolved, in no particular order.
func (p *Packer) Ranges() []Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.ranges))
}

// resolve returns an exact version, and records it for Ranges.
func (p *Packer) resolve(r Remote, attempt int) (string, error) {
	version, err := p.newestVersion(r, attempt)
	if err == nil && version != r.Version {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ranges[Range{publicURL(r.Repository), r.Name, r.Version, version}] = true
	}
	return version, err
}
