package exec

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleFinding = "exec-finding"

// verdict is a finding, and the members that it is about, by path. With none it is about all.
type verdict struct {
	finding.Finding
	Members []string `json:",omitempty"`
}

// check reports what a gate finds in a unit's members, and returns those that it holds.
func (j *job) check(ctx context.Context, u unit) map[application.ID]bool {
	verdicts := j.judge(ctx, u)
	if ctx.Err() != nil {
		return nil
	}
	return j.report(u, verdicts)
}

func (j *job) report(u unit, verdicts []verdict) (held map[application.ID]bool) {
	held = map[application.ID]bool{}
	for _, v := range verdicts {
		if v.Members == nil {
			v.Members = slices.Collect(maps.Keys(u.members))
		}
		for _, name := range v.Members {
			item, f := u.members[name], v.Finding
			if f.Object != "" && f.File != j.tool.File {
				f.Revision = item.Tree.Pin
			}
			if j.run.Report(item.App.ID(), f) {
				held[item.App.ID()] = true
			}
		}
	}
	return held
}

// judge returns what the tool finds, or found before in the same inputs. If it fails, that is the one verdict, and Final.
func (j *job) judge(ctx context.Context, u unit) (verdicts []verdict) {
	key := j.key(u)
	if earlier, ok := reuse.Get[[]verdict](j.deps.Cache, reuse.Shared("exec", key)); ok {
		j.reused.Add(1)
		return earlier
	}
	u, err := j.load(ctx, u)
	if err == nil {
		err = j.call(ctx, u, func(result tool.Result) (err error) {
			verdicts, err = j.read(u, result)
			return err
		})
	}
	if err != nil {
		return []verdict{{Finding: j.failure(err)}}
	}
	// An error may be a passing fault, and may quote what a hold keeps off the branch.
	hasError := slices.ContainsFunc(verdicts, func(v verdict) bool { return v.Severity == finding.Error })
	if key != "" && !hasError && !slices.ContainsFunc(slices.Collect(maps.Values(u.members)), func(item task.Result) bool { return item.Held }) {
		reuse.Put(j.deps.Cache, reuse.Shared("exec", key), verdicts)
	}
	return verdicts
}

func (j *job) read(u unit, result tool.Result) (verdicts []verdict, err error) {
	if j.gate.Format != formatStatus {
		if verdicts, err = j.readReports(u, result); err != nil {
			return nil, err
		}
	} else if result.Status != 0 {
		verdicts = []verdict{{Finding: j.tool.Problem(ruleFinding, "exited with status %d%s", result.Status, result.Ending())}}
	}
	// A tool that fails what it calls warnings has the last word.
	failsWarnings := result.Status != 0 && !slices.ContainsFunc(verdicts, func(v verdict) bool { return v.Severity == finding.Error })
	for i := range verdicts {
		v := &verdicts[i]
		if failsWarnings || v.Severity == finding.Error {
			v.Severity = j.gate.Severity
		}
		for _, text := range []*string{&v.Rule, &v.Message, &v.Remedy, &v.File, &v.Object} {
			*text = redact.URLs(tool.Relative(j.runner.Secrets.Hide(tool.Printable(*text)), result.Folder))
		}
	}
	return verdicts, nil
}

func (j *job) readReports(u unit, result tool.Result) (verdicts []verdict, err error) {
	reports, err := j.runner.Answers(result, j.outputs)
	for _, report := range reports {
		claims, mistake := parse(j.gate.Format, report)
		if mistake != nil {
			err = j.tool.Problem(tool.RuleOutput, "gave no valid %s report: %s%s", j.gate.Format, j.runner.Secrets.Hide(mistake.Error()), result.Ending()).
				Fix("Have it print only the report to stdout, or name the report's file in outputs.")
		}
		for _, c := range claims {
			c.File = path.Clean(tool.Relative(c.File, result.Folder))
			verdicts = append(verdicts, j.place(u, c))
		}
	}
	if result.Status != 0 && (err != nil || len(verdicts) == 0) {
		return nil, j.runner.Failure(result)
	}
	return verdicts, err
}

// place ties a claim to the Application, object and template that it is about.
func (j *job) place(u unit, c claim) verdict {
	v := verdict{Finding: finding.Finding{
		Rule: path.Join(j.gate.Label, c.Rule), Severity: c.Severity, Message: c.Message, Remedy: c.Remedy, Object: c.Object,
	}.At(j.tool.File, j.tool.Line)}
	item, inManifest := u.members[c.File]
	for _, name := range slices.Sorted(maps.Keys(u.members)) {
		if member := u.members[name]; name == c.File || !inManifest && slices.Contains(c.Applications, member.App.Name) || j.per == perApplication {
			v.Members, item = append(v.Members, name), member
		}
	}
	if !inManifest && slices.ContainsFunc(u.inputs.Files, func(f tool.File) bool { return f.Path == c.File }) {
		v.File, v.Line = c.File, c.Line
		return v
	}
	line := 0
	for _, object := range item.Objects {
		// Each has a marker's line before it.
		line += 1 + bytes.Count(object.YAML, []byte("\n"))
		if object.Label() == c.Object || c.Object == "" && inManifest && 0 < c.Line && c.Line <= line {
			v.Object, v.File, v.Line = object.Label(), cmp.Or(object.File, v.File), 0
			break
		}
	}
	return v
}
