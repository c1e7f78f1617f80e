// Package declared is the task that lists the Applications of application and module blocks,
// together with each cluster's app-of-apps and bootstrap.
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
	// Checking turns on the check for unused and misspelt keys in layers.
	Checking bool
	// Listing is true if the command only lists Applications, and Publishing if it publishes them.
	Listing, Publishing bool
	// Repositories are where remote modules are read from.
	Repositories *repository.Set
}

// Kind returns the declared task kind.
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
	// needsFleet is true if having no fleet files is an error, and hasStack if a cascade task reads the layers too.
	needsFleet, hasStack bool
}

// decodeFleet takes the clusters' settings from a cascade task, so that both tasks see one fleet.
func (d *declared) decodeFleet(s *hcl.Settings) {
	cascades := s.Tasks("fleet")
	if len(cascades) == 1 && cascades[0].Kind == "cascade" {
		d.hasStack = cascades[0].OffReason == ""
		d.fleet, d.needsFleet = fleet.Decode(cascades[0].Settings), d.hasStack
		return
	}
	if len(cascades) > 0 {
		s.Invalid("fleet", "it takes one cascade task.")
	}
	d.fleet, d.needsFleet = fleet.Decode(s), s.Has("fleet_dir") || s.Has("hubs_dir")
}

// lister is one run of the task.
type lister struct {
	*declared
	run      task.Run
	clusters *fleet.Fleet
	// applications are the declarations, with their remote modules loaded.
	applications []*declaration
	// unknownClusters has an error for each name in a block's clusters that matches no cluster.
	unknownClusters map[*hcl.Settings][]finding.Finding
	sections        memo.Map[source.Entry, *sections]
	closedSchemas   memo.Map[string, bool]
	emitted         int
}

func (d *declared) Run(ctx context.Context, run task.Run) (err error) {
	src, l := run.Sources()[0], &lister{declared: d, run: run}
	open := d.fleet.OpenSingleCluster
	// A run on only some files is for one cluster. That is a cluster of the fleet only if the filter names it.
	if (d.needsFleet || d.fleet.Exists(src.Tree)) && (!d.fromSomeFiles || len(d.deps.Filter.Clusters) > 0) {
		open = d.fleet.Open
	}
	if l.clusters, err = open(ctx, src, d.deps.Dir, d.deps.Filter); err != nil {
		return err
	}
	if d.fromSomeFiles && len(l.clusters.Selected) == 0 {
		return finding.Errorf(ruleCluster, "there is no cluster named %s", d.deps.Filter.Clusters[0]).Fix("Correct the plugin's cluster parameter.")
	}
	run.Report(application.ID{}, l.clusters.Warnings...)
	for _, declaration := range d.declarations {
		l.applications = append(l.applications, l.fetchModule(ctx, src, declaration))
	}
	l.checkClusters()
	for _, name := range l.clusters.Selected {
		if err := l.emitCluster(ctx, name); err != nil {
			return err
		}
	}
	run.Summarize("%s on %s", words.Count(l.emitted, "Application"), words.Count(len(l.clusters.Selected), "cluster"))
	return nil
}

// emitCluster emits one cluster's Applications. It returns an error only if the run was cancelled.
func (l *lister) emitCluster(ctx context.Context, name string) error {
	c, errs := l.clusters.Cluster(name)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c == nil {
		l.run.Report(application.ID{Cluster: name}, finding.Finalize(errs)...)
		return l.run.EndCluster(ctx, task.ClusterEnd{Name: name, Unreadable: true})
	}
	apps := l.appsOn(c)
	parent := l.newAppOfApps(c, apps)
	all := slices.Concat(apps, l.bootstrapApps(c, apps, parent))
	if parent != nil {
		all = append(all, parent.clusterApp)
	}
	for _, a := range all {
		request, findings := a.request()
		if request.Unselected = !l.deps.Filter.Has(a.app.ID()); request.Unselected {
			// A selected chart may ask for an API that this one installs.
			request.Held = len(a.allErrors()) > 0
		} else {
			// A waiver can't cover a block that couldn't be read.
			request.Held = l.run.Report(request.App.ID(), slices.Concat(finding.Finalize(a.allErrors()), findings)...)
			l.emitted++
		}
		if err := l.run.EmitRequest(ctx, request); err != nil {
			return err
		}
	}
	return l.run.EndCluster(ctx, task.ClusterEnd{Name: name})
}
