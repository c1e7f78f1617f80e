// Package declared is the task that gives the Applications of application and
// module blocks, with their app-of-apps and their bootstrap.
package declared

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a declared task needs from the command that runs it.
type Deps struct {
	// Blocks are shared by all declared tasks.
	Blocks *Blocks
	// Dir is the folder that the command runs in.
	Dir    string
	Filter application.Filter
	// Checking turns on the search for mistakes in values.
	Checking bool
	// Listing is true if the command only lists Applications, and Publishing if it publishes them.
	Listing, Publishing bool
	// Repositories are where remote modules are read from.
	Repositories *repository.Set
}

// Kind is the row for the table of kinds.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: kindName, Output: task.Applications, Decode: func(s task.Settings) task.Task {
		s.Input("source", task.Source)
		d := &declared{deps: deps, Blocks: deps.Blocks}
		d.decodeFleet(s.Settings)
		return d
	}}
}

const kindName = "declared"

type declared struct {
	deps Deps
	*Blocks
	fleet *fleet.Settings
	// needsFleet is whether it is an error to find no fleet files, and hasStack whether a cascade task reads the layers too.
	needsFleet, hasStack bool
}

// decodeFleet takes the clusters' settings from a cascade task, so that both tasks see one fleet.
func (d *declared) decodeFleet(s *hcl.Settings) {
	cascades := s.Tasks("fleet")
	if len(cascades) == 1 && cascades[0].Kind == "cascade" {
		d.hasStack = cascades[0].Off == ""
		d.fleet, d.needsFleet = fleet.Decode(cascades[0].Settings), d.hasStack
		return
	}
	if len(cascades) > 0 {
		s.Invalid("fleet", "it takes one cascade task.")
	}
	d.fleet, d.needsFleet = fleet.Decode(s), s.Has("fleet_dir") || s.Has("hubs_dir")
}

// expansion is one run of the task.
type expansion struct {
	*declared
	run      task.Run
	clusters *fleet.Fleet
	// applications are the configuration's, with those from git repositories loaded.
	applications []*declaration
	// strays has the mistakes in each block's list of clusters.
	strays   map[*hcl.Settings][]finding.Finding
	sections memo.Map[source.Entry, *sections]
	closed   memo.Map[string, bool]
	emitted  int
}

func (d *declared) Run(ctx context.Context, run task.Run) (err error) {
	src, x := run.Sources()[0], &expansion{declared: d, run: run}
	open := d.fleet.Alone
	// Chosen files are for one cluster, which is one of the fleet's only if the filter names it.
	isChosen := d.fromChosenFiles
	if (d.needsFleet || d.fleet.Exists(src.Tree)) && (!isChosen || len(d.deps.Filter.Clusters) > 0) {
		open = d.fleet.Open
	}
	if x.clusters, err = open(ctx, src, d.deps.Dir, d.deps.Filter); err != nil {
		return err
	}
	if isChosen && len(x.clusters.Selected) == 0 {
		return finding.Errorf(ruleCluster, "there is no cluster named %s", d.deps.Filter.Clusters[0]).Fix("Correct the parameter cluster.")
	}
	run.Report(application.ID{}, x.clusters.Warnings...)
	for _, each := range d.declarations {
		x.applications = append(x.applications, x.fetch(ctx, src, each))
	}
	x.checkClusters()
	for _, name := range x.clusters.Selected {
		if err := x.expand(ctx, name); err != nil {
			return err
		}
	}
	run.Summarize("%s on %s", words.Count(x.emitted, "Application"), words.Count(len(x.clusters.Selected), "cluster"))
	return nil
}

// expand emits one cluster's Applications. Its error is only ever the end of the run.
func (x *expansion) expand(ctx context.Context, name string) error {
	c, mistakes := x.clusters.Cluster(name)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c == nil {
		x.run.Report(application.ID{Cluster: name}, finding.Finalize(mistakes)...)
		return x.run.EndCluster(ctx, task.ClusterEnd{Name: name, Unreadable: true})
	}
	members := x.members(c)
	parent := x.appOfApps(c, members)
	all := slices.Concat(members, x.bootstrapOf(c, members, parent))
	if parent != nil {
		all = append(all, parent.member)
	}
	for _, m := range all {
		if !x.deps.Filter.Has(m.app.ID()) {
			continue
		}
		item, findings := m.item()
		// No waiver can stand in for a block that couldn't be read.
		item.Held = x.run.Report(item.App.ID(), slices.Concat(finding.Finalize(m.mistakes()), findings)...)
		if err := x.run.EmitRequest(ctx, item); err != nil {
			return err
		}
		x.emitted++
	}
	return x.run.EndCluster(ctx, task.ClusterEnd{Name: name})
}
