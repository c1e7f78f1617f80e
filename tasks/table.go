// Package tasks is the table of task kinds. Each kind is a package below it.
package tasks

import (
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/argocd"
	"github.com/sluice-run/sluice/tasks/cascade"
	"github.com/sluice-run/sluice/tasks/declared"
	"github.com/sluice-run/sluice/tasks/exec"
	"github.com/sluice-run/sluice/tasks/fetch"
	"github.com/sluice-run/sluice/tasks/policy"
	"github.com/sluice-run/sluice/tasks/publish"
	"github.com/sluice-run/sluice/tasks/render"
	"github.com/sluice-run/sluice/tasks/validate"
)

// Deps has what each kind of task needs from the command that runs it. Package runner fills it in.
type Deps struct {
	Fetch    fetch.Deps
	Cascade  cascade.Deps
	ArgoCD   argocd.Deps
	Declared declared.Deps
	Render   render.Deps
	Validate validate.Deps
	Policy   policy.Deps
	Exec     exec.Deps
	Publish  publish.Deps
}

// Kinds returns every kind of task. To add one, add a row here and a field to Deps, and set the field in internal/runner/wiring.go.
// A worker, which needs only their Ops, passes the zero Deps.
func Kinds(deps Deps) []task.Kind {
	deps.Exec.Renderer = func(p *tool.Plugin) task.Task { return render.WithTool(deps.Render, p) }
	return []task.Kind{
		fetch.Kind(deps.Fetch),
		cascade.Kind(deps.Cascade),
		argocd.Kind(deps.ArgoCD),
		declared.Kind(deps.Declared),
		render.Kind(deps.Render),
		validate.Kind(deps.Validate),
		policy.Kind(deps.Policy),
		exec.Kind(deps.Exec),
		publish.Kind(deps.Publish),
	}
}
