package helm

import (
	"context"
	"path"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// rereadAttempts is the first attempt number for reading a range again. No download has used it, so no index is cached for it.
const rereadAttempts = 1 << 20

// Inputs lists the ranges and movable tags that this run has resolved, except those that sluice.lock fixes.
func (p *Packer) Inputs() (inputs []input.Input) {
	p.mu.Lock()
	defer p.mu.Unlock()
	inputs = p.dependencies.All()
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

// recordDependencies notes the versions of a chart's dependencies. A run that takes them from the result cache resolves no
// range, so this is all that tells it from an overlapping run that did. order is its age against such a run.
func (p *Packer) recordDependencies(tree *source.Tree, dir string, versions map[int]string, order input.Order) {
	if len(versions) == 0 {
		return
	}
	reader := tree.Reader()
	if _, err := reader.Stat(path.Join(dir, "Chart.lock")); err == nil {
		return
	}
	chart, _ := reader.Stat(path.Join(dir, "Chart.yaml"))
	p.dependencies.Add(input.Input{
		Name: "the dependencies of chart " + dir, Qualifier: p.Lock + tree.Pin + chart.ID, Value: input.Digest(versions), Kind: input.Copy,
		Compare: func(context.Context, string, string) (input.Order, error) { return order, nil },
	})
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
