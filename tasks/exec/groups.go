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

// group has the Results that one invocation receives: those of a cluster, or of the whole fleet.
type group struct {
	results []task.Result
	ends    []task.ClusterEnd
}

// runPerGroup collects Results until their cluster or the whole fleet has ended, and then runs the tool on them.
func (j *job) runPerGroup(ctx context.Context, inputs tool.Inputs) error {
	running, ctx := errgroup.WithContext(ctx)
	// The extra goroutine receives events. It blocks while all the others are busy.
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
				fleet = group{append(fleet.results, g.results...), append(fleet.ends, g.ends...)}
			} else {
				running.Go(func() error { return j.runGroup(ctx, g, inputs) })
			}
			return nil
		})
		if err != nil {
			return err
		}
		return j.runGroup(ctx, fleet, inputs)
	})
	return running.Wait()
}

// runGroup runs the tool on a group, emits its Results and ends its clusters.
func (j *job) runGroup(ctx context.Context, g group, inputs tool.Inputs) error {
	inv := invocation{inputs: inputs, apps: map[string]task.Result{}}
	for _, result := range g.results {
		// One Application may come through several inputs.
		if first, isDuplicate := inv.apps[manifestPath(result)]; isRendered(result) && !isDuplicate {
			inv.apps[manifestPath(result)] = result
		} else if isRendered(result) && j.gate == nil && first.InputDigest != result.InputDigest {
			return j.tool.Errorf(tool.RuleFailed, "received different manifests for %s from two tasks", result.App.Name).Fix("List only one of them in manifests.")
		}
		if j.per == perCluster {
			inv.logLabel, inv.env = result.App.Cluster.Name, tool.ClusterVariables(result.App.Cluster)
		}
	}
	var held map[application.ID]bool
	var changed map[string]task.Result
	if len(inv.apps) > 0 {
		if held = j.report(inv, j.checkPartial(g)); len(held) == 0 && j.gate != nil {
			held = j.check(ctx, inv)
		} else if len(held) == 0 {
			changed, held = j.transformGroup(ctx, inv)
		}
	}
	for _, result := range g.results {
		isHeld := result.Held || held[result.App.ID()]
		if j.gate == nil {
			if result = transformedOrHeld(changed, result); isHeld || result.Held {
				isHeld, result = true, result.Failed()
			}
		}
		result.Held = isHeld
		if err := j.run.Emit(ctx, result); err != nil {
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

// transformedOrHeld returns a transformer's output for result. Without one it holds result, which must not be published untransformed.
func transformedOrHeld(changed map[string]task.Result, result task.Result) task.Result {
	if after, ok := changed[manifestPath(result)]; ok {
		return after
	}
	result.Held = true
	return result
}

// checkPartial returns a finding if the group lacks Applications. The tool could then miss a conflict, or return different manifests.
func (s *settings) checkPartial(g group) []gateFinding {
	filter := s.deps.Filter
	var f finding.Finding
	switch {
	case slices.ContainsFunc(g.ends, func(end task.ClusterEnd) bool { return end.Unreadable }) || slices.ContainsFunc(g.results, func(r task.Result) bool { return !isRendered(r) }):
		f = s.tool.Errorf(rulePartial, "needs the whole %s, and an Application of it did not render", s.per)
	case len(filter.Names) > 0 || s.per == perFleet && !filter.IsZero():
		// Previewing a selection is harmless, but a filter must not be a way to publish without the tool seeing everything.
		if f = s.tool.Errorf(rulePartial, "needs the whole %s, and only a part is selected", s.per); !s.deps.Publishing {
			f.Severity = finding.Warning
		}
	default:
		return nil
	}
	if s.gate != nil && s.gate.Severity == finding.Warning {
		f.Severity = finding.Warning
	}
	return []gateFinding{{Finding: f.Fix("If the tool doesn't need every Application, add a waiver.")}}
}

// transformGroup returns each Application with the objects that the tool left in its file. If the tool fails, it holds them all.
func (j *job) transformGroup(ctx context.Context, inv invocation) (changed map[string]task.Result, held map[application.ID]bool) {
	changed = map[string]task.Result{}
	inv, err := j.load(ctx, inv)
	key := j.cacheKey(inv)
	if slices.ContainsFunc(slices.Collect(maps.Values(inv.apps)), func(result task.Result) bool {
		return result.Held || len(result.RandomFields) > 0 || result.Decryption != nil
	}) {
		key = ""
	}
	var files map[string][]byte
	if err == nil {
		err = j.callForFiles(ctx, key, inv, func(output tool.Result) error {
			files = output.Files
			for _, name := range slices.Sorted(maps.Keys(files)) {
				if _, known := inv.apps[name]; !known {
					return j.tool.Errorf(tool.RuleOutput, "wrote %s, which is not an Application's manifest file", name).Fix("Add objects to a manifest.yaml, and keep other files out of %s/.", manifestsDir)
				}
			}
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	if err != nil {
		return nil, j.report(inv, []gateFinding{{Finding: j.finalFinding(err)}})
	}
	objects, failures := j.parseGroup(inv, files)
	flows := j.traceDecrypted(inv, objects, func(inv invocation) (other transformed, _ error) {
		err := j.call(ctx, inv, func(output tool.Result) error {
			other, _ = j.parseGroup(inv, output.Files)
			return nil
		})
		return other, err
	})
	for name, result := range inv.apps {
		if err := failures[name]; err != nil {
			changed[name] = j.hold(result, err)
			continue
		}
		after, record := j.postRender(result, objects[name], "", flows[name])
		changed[name] = j.reportRecord(after, record)
	}
	return changed, nil
}

// parseGroup returns either objects or an error for each Application.
func (j *job) parseGroup(inv invocation, files map[string][]byte) (transformed, map[string]error) {
	parsed, failures := transformed{}, map[string]error{}
	for name, result := range inv.apps {
		text, exists := files[name]
		objects, err := j.parseObjects(result, text)
		if !exists {
			err = j.tool.Errorf(tool.RuleOutput, "deleted an Application's file").Fix("A transformer can't remove an Application. Remove it from the source.")
		}
		if failures[name] = err; err == nil {
			parsed[name] = objects
		}
	}
	return parsed, failures
}
