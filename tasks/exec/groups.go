package exec

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/task"
)

const rulePartial = "exec-partial"

// group is the Items of clusters that have ended.
type group struct {
	items []task.Result
	ends  []task.ClusterEnd
}

// inGroups keeps Items back until their cluster, or the whole fleet, has ended.
func (j *job) inGroups(ctx context.Context, inputs tool.Inputs) error {
	running, ctx := errgroup.WithContext(ctx)
	// One is the receiver, which waits while the rest are busy.
	running.SetLimit(1 + j.run.Jobs())
	waiting, ended, fleet := map[string][]task.Result{}, map[string]bool{}, group{}
	running.Go(func() error {
		err := j.run.ReceiveUnloaded(ctx, func(event task.Event) error {
			if event.Result != nil {
				cluster := event.Result.App.Cluster.Name
				if ended[cluster] {
					// Only a hold can come this late.
					return j.run.Emit(ctx, *event.Result)
				}
				waiting[cluster] = append(waiting[cluster], *event.Result)
				return nil
			}
			g := group{waiting[event.End.Name], []task.ClusterEnd{*event.End}}
			delete(waiting, event.End.Name)
			if ended[event.End.Name] = true; j.per == perFleet {
				fleet = group{append(fleet.items, g.items...), append(fleet.ends, g.ends...)}
			} else {
				running.Go(func() error { return j.settle(ctx, g, inputs) })
			}
			return nil
		})
		if err != nil {
			return err
		}
		return j.settle(ctx, fleet, inputs)
	})
	return running.Wait()
}

// settle runs the tool on a group, and passes that on.
func (j *job) settle(ctx context.Context, g group, inputs tool.Inputs) error {
	u := unit{inputs: inputs, members: map[string]task.Result{}}
	for _, item := range g.items {
		// One Application may come through several inputs.
		if first, again := u.members[pathOf(item)]; isRendered(item) && !again {
			u.members[pathOf(item)] = item
		} else if isRendered(item) && j.gate == nil && first.InputDigest != item.InputDigest {
			return j.tool.Problem(tool.RuleFailed, "was given different manifests for %s by two tasks", item.App.Name).Fix("List only one of them in manifests.")
		}
		if j.per == perCluster {
			u.subject, u.env = item.App.Cluster.Name, tool.ClusterVariables(item.App.Cluster)
		}
	}
	var held map[application.ID]bool
	var changed map[string]task.Result
	if len(u.members) > 0 {
		if held = j.report(u, j.partial(g)); len(held) == 0 && j.gate != nil {
			held = j.check(ctx, u)
		} else if len(held) == 0 {
			changed, held = j.transformTogether(ctx, u)
		}
	}
	for _, item := range g.items {
		isHeld := item.Held || held[item.App.ID()]
		if j.gate == nil {
			if item = given(changed, item); isHeld || item.Held {
				isHeld, item = true, item.Failed()
			}
		}
		item.Held = isHeld
		if err := j.run.Emit(ctx, item); err != nil {
			return err
		}
	}
	for _, end := range g.ends {
		if err := j.run.EndCluster(ctx, end); err != nil {
			return err
		}
	}
	return nil
}

// given returns what a transformer made of item. What it has not been through must not be published.
func given(changed map[string]task.Result, item task.Result) task.Result {
	if after, ok := changed[pathOf(item)]; ok {
		return after
	}
	item.Held = true
	return item
}

// partial objects to a group that is not whole: on a part, a tool may miss a clash, or give other manifests.
func (j *job) partial(g group) []verdict {
	filter := j.deps.Filter
	var f finding.Finding
	switch {
	case slices.ContainsFunc(g.ends, func(end task.ClusterEnd) bool { return end.Unreadable }) || slices.ContainsFunc(g.items, func(i task.Result) bool { return !isRendered(i) }):
		f = j.tool.Problem(rulePartial, "needs the whole %s, and an Application of it did not render", j.per)
	case len(filter.Names) > 0 || j.per == perFleet && !filter.IsZero():
		// A look at a part harms nothing, but a filter must not be a way to publish past a tool.
		if f = j.tool.Problem(rulePartial, "needs the whole %s, and only a part is selected", j.per); !j.deps.Publishing {
			f.Severity = finding.Warning
		}
	default:
		return nil
	}
	if j.gate != nil && j.gate.Severity == finding.Warning {
		f.Severity = finding.Warning
	}
	return []verdict{{Finding: f.Fix("If a part will do for this tool, add a waiver.")}}
}

// transformTogether returns the members as the tool left their files, or else holds them all.
func (j *job) transformTogether(ctx context.Context, u unit) (changed map[string]task.Result, held map[application.ID]bool) {
	changed = map[string]task.Result{}
	u, err := j.load(ctx, u)
	key := j.key(u)
	if slices.ContainsFunc(slices.Collect(maps.Values(u.members)), func(item task.Result) bool { return item.Held || len(item.RandomFields) > 0 }) {
		key = ""
	}
	var files map[string][]byte
	if err == nil {
		err = j.edit(ctx, key, u, func(result tool.Result) error {
			files = result.Files
			for _, name := range slices.Sorted(maps.Keys(files)) {
				if _, known := u.members[name]; !known {
					return j.tool.Problem(tool.RuleOutput, "wrote %s, which is no Application's file", name).Fix("Add objects to a manifest.yaml, and keep other files out of %s/.", folder)
				}
			}
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	if err != nil {
		return nil, j.report(u, []verdict{{Finding: j.failure(err)}})
	}
	for name, item := range u.members {
		text, exists := files[name]
		objects, err := j.objects(item, text)
		if !exists {
			err = j.tool.Problem(tool.RuleOutput, "deleted an Application's file").Fix("A transformer can't remove an Application. Remove it from the source.")
		}
		if err != nil {
			changed[name] = j.hold(item, err)
			continue
		}
		after, record := j.accept(item, objects, "")
		changed[name] = j.conclude(after, record)
	}
	return changed, nil
}
