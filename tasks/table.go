// Package tasks is the table of task kinds. Each kind is a package below it.
package tasks

import (
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/internal/workspace"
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

// Kinds returns every kind of task, set up for one run.
func Kinds(w *workspace.Workspace) []task.Kind {
	return []task.Kind{
		fetch.Kind(w),
		cascade.Kind(w),
		argocd.Kind(w),
		declared.Kind(w),
		render.Kind(w),
		validate.Kind(w),
		policy.Kind(w),
		exec.Kind(w, render.WithTool),
		publish.Kind(w),
	}
}
