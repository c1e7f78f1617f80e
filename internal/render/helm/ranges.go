package helm

import (
	"maps"
	"slices"
)

// Range is a range of a chart's versions, and the Version that it came to. Repository is as in a Download.
type Range struct{ Repository, Name, Range, Version string }

// Ranges lists those that this run has resolved, in no order.
func (p *Packer) Ranges() []Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.ranges))
}

// resolve returns an exact version.
func (p *Packer) resolve(r Remote, attempt int) (string, error) {
	version, err := p.newest(r, attempt)
	if err == nil && version != r.Version {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.ranges == nil {
			p.ranges = map[Range]bool{}
		}
		p.ranges[Range{publicURL(r.Repository), r.Name, r.Version, version}] = true
	}
	return version, err
}
