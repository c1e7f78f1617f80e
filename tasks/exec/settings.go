// Package exec is the task that runs any program: as a gate, as a transformer or as a renderer.
package exec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// The values of the per setting, which says whose manifests one invocation of the tool receives.
const (
	perApplication = "application"
	perCluster     = "cluster"
	perFleet       = "fleet"
)

// Deps is what an exec task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	// Publishing makes it an error, not a warning, to select only part of the cluster or fleet that a tool needs.
	Publishing bool
	// Tools says whether tools may run, and where their output is logged.
	Tools      tool.Options
	PostRender postrender.Stage
	Cache      *reuse.Cache
	// Renderer returns a render task that renders every source with a tool.
	Renderer func(*tool.Plugin) task.Task
}

// Kind returns the entry for the table of task kinds.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "exec", Ops: tool.Ops(), Decode: func(s task.Settings) task.Task { return decode(s, deps) }}
}

// settings is a decoded exec block.
type settings struct {
	deps    Deps
	tool    *tool.Tool
	outputs []string
	per     string

	// gate is nil for a transformer.
	gate       *gate
	allowEmpty bool
}

// Tools implements tool.User.
func (s *settings) Tools() []*tool.Tool { return []*tool.Tool{s.tool} }

// gate has the settings of a tool that checks its input without changing it.
type gate struct {
	// Label is the prefix of the rule ids that the tool reports.
	Label    string
	Format   string
	Severity finding.Severity
	// Statuses are the exit statuses that mean that the tool found problems, as opposed to failing.
	Statuses []int
}

func decode(s task.Settings, deps Deps) task.Task {
	t := &settings{deps: deps, tool: tool.Decode(s.Settings, s.Address)}
	inputs := slices.DeleteFunc([]string{"source", "applications", "manifests"}, func(name string) bool { return !s.Has(name) })
	if len(inputs) != 1 {
		s.Invalid("", "An exec task takes exactly one of source, applications and manifests.")
		inputs = append(inputs, "")
	}
	if inputs[0] == "applications" {
		s.OneOf("role", "renderer")
		s.Input("applications", task.Applications)
		s.SetOutput(task.Manifests)
		return deps.Renderer(tool.DecodeRenderer(s.Settings, t.tool, false))
	}
	if t.outputs = s.Paths("outputs"); s.OneOf("role", "gate", "transformer") == "gate" {
		t.gate = decodeGate(s, t.outputs)
	}
	t.tool.Role = fmt.Sprintf("%s %t %q", inputs[0], t.gate != nil, t.outputs)
	if inputs[0] == "source" {
		s.Input("source", task.Source)
		s.SetOutput(task.Source)
		if t.gate == nil && len(t.outputs) == 0 {
			s.Invalid("role", "a transformer of the source needs outputs, the files and folders that it writes.")
		}
		return sourceTask{t}
	}
	if t.per = s.OneOf("per", perApplication, perCluster, perFleet); inputs[0] == "" {
		return nil
	}
	t.tool.Role += " per " + t.per
	s.Input("manifests", task.Manifests)
	if s.SetOutput(task.CheckedManifests); t.gate == nil {
		s.SetOutput(task.Manifests)
		t.allowEmpty = hcl.Get(s.Settings, "allow_empty", false)
		if t.per != perApplication && len(t.outputs) > 0 {
			s.Invalid("outputs", "a transformer of several Applications edits the files in %s/, and has no other outputs.", manifestsDir)
		}
	}
	return manifestsTask{t}
}

func decodeGate(s task.Settings, outputs []string) *gate {
	g := &gate{
		Label: s.Label(), Format: s.OneOf("findings", formatStatus, formatSARIF, formatJSON),
		Severity: finding.Severity(s.OneOf("severity", string(finding.Error), string(finding.Warning))),
	}
	err := json.Unmarshal(hcl.Get(s.Settings, "finding_statuses", json.RawMessage("[1]")), &g.Statuses)
	if err != nil || slices.ContainsFunc(g.Statuses, func(status int) bool { return status < 1 || status > 255 }) {
		s.Invalid("finding_statuses", "it must be a list of numbers from 1 to 255.")
	}
	if g.Format == formatStatus && len(outputs) > 0 {
		s.Invalid("outputs", `a gate's outputs are its report, so set findings too. To change files, set role = "transformer".`)
	}
	return g
}
