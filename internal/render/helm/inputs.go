package helm

import (
	"context"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// rereadAttempts is the first attempt number for reading a range again. No download has used it, so no index is cached for it.
const rereadAttempts = 1 << 20

// Inputs lists the ranges and movable tags that this run has resolved, except those that sluice.lock fixes.
func (p *Packer) Inputs() (inputs []input.Input) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for resolved, wanted := range p.ranges {
		if p.Vendor != nil {
			if locked, _ := p.Vendor.Version(resolved.Repository, resolved.Name, resolved.Range); locked != "" {
				continue
			}
		}
		inputs = append(inputs, input.Input{
			Name: "chart " + resolved.Name + " " + resolved.Range, Qualifier: resolved.Repository, Value: resolved.Version,
			Reread: func(ctx context.Context) (string, error) {
				return worker.RunCancelable(ctx, func() (string, error) {
					return p.newestVersion(wanted, rereadAttempts+int(p.rereads.Add(1)))
				})
			},
			Compare: func(_ context.Context, other, now string) (input.Order, error) {
				return compareVersions(resolved.Version, other, now), nil
			},
		})
	}
	return inputs
}

// compareVersions takes the higher version for the newer, unless the range has since gone down: then one was withdrawn.
func compareVersions(ours, theirs, now string) input.Order {
	var parsed []*semver.Version
	for _, text := range []string{ours, theirs, now} {
		version, err := semver.NewVersion(text)
		if err != nil {
			return input.Unknown
		}
		parsed = append(parsed, version)
	}
	switch ours, theirs, now := parsed[0], parsed[1], parsed[2]; {
	case now.LessThan(ours) || now.LessThan(theirs):
		return input.Unknown
	case ours.LessThan(theirs):
		return input.Older
	}
	return input.Newer
}
