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

// gateFinding is a finding and the Applications that it is about. It is stored in the result cache.
type gateFinding struct {
	finding.Finding
	// Apps are keys of invocation.apps. If there are none, the finding is about all of them.
	Apps []string `json:"Members,omitempty"`
}

// check runs a gate on Applications, reports its findings, and returns the Applications to hold.
func (j *job) check(ctx context.Context, inv invocation) map[application.ID]bool {
	findings := j.runGate(ctx, inv)
	if ctx.Err() != nil {
		return nil
	}
	return j.report(inv, findings)
}

func (j *job) report(inv invocation, findings []gateFinding) (held map[application.ID]bool) {
	held = map[application.ID]bool{}
	for _, gf := range findings {
		if gf.Apps == nil {
			gf.Apps = slices.Collect(maps.Keys(inv.apps))
		}
		for _, name := range gf.Apps {
			result, f := inv.apps[name], gf.Finding
			if f.Object != "" && f.File != j.tool.File {
				f.Revision = result.Tree.Pin
			}
			if j.run.Report(result.App.ID(), result.Decryption.Excuse([]finding.Finding{f})...) {
				held[result.App.ID()] = true
			}
		}
	}
	return held
}

// runGate returns the tool's findings, from the cache if possible. If the tool fails, it returns one Final finding.
func (j *job) runGate(ctx context.Context, inv invocation) (findings []gateFinding) {
	key := j.cacheKey(inv)
	if cached, ok := reuse.Get[[]gateFinding](j.deps.Cache, reuse.Shared("exec", key)); ok {
		j.reused.Add(1)
		return cached
	}
	inv, err := j.load(ctx, inv)
	if err == nil {
		err = j.call(ctx, inv, func(output tool.Result) (err error) {
			findings, err = j.readFindings(inv, output)
			return err
		})
	}
	if err != nil {
		return []gateFinding{{Finding: j.finalFinding(err)}}
	}
	// Errors are not cached, because they may be temporary, and may quote content that a hold keeps off the branch.
	hasError := slices.ContainsFunc(findings, func(gf gateFinding) bool { return gf.Severity == finding.Error })
	if key != "" && !hasError && !slices.ContainsFunc(slices.Collect(maps.Values(inv.apps)), func(result task.Result) bool { return result.Held || !result.Decryption.MayBeCached() }) {
		reuse.Put(j.deps.Cache, reuse.Shared("exec", key), findings)
	}
	return findings
}

func (j *job) readFindings(inv invocation, output tool.Result) (findings []gateFinding, err error) {
	if j.gate.Format != formatStatus {
		if findings, err = j.readReports(inv, output); err != nil {
			return nil, err
		}
	} else if output.Status != 0 {
		findings = []gateFinding{{Finding: j.tool.Errorf(ruleFinding, "exited with status %d%s", output.Status, output.LogTail())}}
	}
	// If the tool exits with an error status but reports only warnings, those warnings are why it failed.
	promoteWarnings := output.Status != 0 && !slices.ContainsFunc(findings, func(gf gateFinding) bool { return gf.Severity == finding.Error })
	for i := range findings {
		gf := &findings[i]
		if promoteWarnings || gf.Severity == finding.Error {
			gf.Severity = j.gate.Severity
		}
		for _, text := range []*string{&gf.Rule, &gf.Message, &gf.Remedy, &gf.File, &gf.Object} {
			*text = redact.URLs(tool.TrimWorkDir(j.runner.Secrets.Hide(tool.Printable(*text)), output.WorkDir))
		}
	}
	return findings, nil
}

func (j *job) readReports(inv invocation, output tool.Result) (findings []gateFinding, err error) {
	reports, err := j.runner.Outputs(output, j.outputs)
	for _, report := range reports {
		reported, parseErr := parseReport(j.gate.Format, report)
		if parseErr != nil {
			err = j.tool.Errorf(tool.RuleOutput, "returned no valid %s report: %s%s", j.gate.Format, j.runner.Secrets.Hide(parseErr.Error()), output.LogTail()).
				Fix("Make it print only the report to stdout, or list the report's file in outputs.")
		}
		for _, tf := range reported {
			tf.File = path.Clean(tool.TrimWorkDir(tf.File, output.WorkDir))
			findings = append(findings, j.attribute(inv, tf))
		}
	}
	if output.Status != 0 && (err != nil || len(findings) == 0) {
		return nil, j.runner.ExitError(output)
	}
	return findings, err
}

// attribute works out which Applications, object and template a tool's finding is about.
func (j *job) attribute(inv invocation, tf toolFinding) gateFinding {
	gf := gateFinding{Finding: finding.Finding{
		Rule: path.Join(j.gate.Label, tf.Rule), Severity: tf.Severity, Message: tf.Message, Remedy: tf.Remedy, Object: tf.Object,
	}.At(j.tool.File, j.tool.Line)}
	result, inManifest := inv.apps[tf.File]
	for _, name := range slices.Sorted(maps.Keys(inv.apps)) {
		if candidate := inv.apps[name]; name == tf.File || !inManifest && slices.Contains(tf.Applications, candidate.App.Name) || j.per == perApplication {
			gf.Apps, result = append(gf.Apps, name), candidate
		}
	}
	if !inManifest && slices.ContainsFunc(inv.inputs.Files, func(f tool.File) bool { return f.Path == tf.File }) {
		gf.File, gf.Line = tf.File, tf.Line
		return gf
	}
	line := 0
	for _, object := range result.Objects {
		// Each object follows a "---" line.
		line += 1 + bytes.Count(object.YAML, []byte("\n"))
		if object.Label() == tf.Object || tf.Object == "" && inManifest && 0 < tf.Line && tf.Line <= line {
			gf.Finding = object.Locate(gf.Finding).At(cmp.Or(object.File, gf.File), 0).About(object.Label())
			break
		}
	}
	return gf
}
