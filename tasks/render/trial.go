package render

import (
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// Trials renders parents again from edited files, for `sluice explain`.
// It decrypts nothing, runs no plugin, reads no cluster, and leaves nothing in the result cache.
type Trials struct {
	renderer *renderTask
	run      task.Run
}

// NewTrials returns Trials that render on the runtime of run, which must have a Source.
func NewTrials(deps Deps, run task.Run) Trials {
	deps.SOPS, deps.Plugins, deps.Cache, deps.PostRender.Checking = withoutDecryption(deps.SOPS), nil, reuse.Empty(), false
	return Trials{&renderTask{deps: deps, ops: newOps()}, run}
}

// Render returns an Application's objects, and tells the trial which files it used. Never call it inside Run.Do.
func (t Trials) Render(ctx context.Context, app *application.Application, trial task.Trial) ([]manifest.Object, error) {
	upstream := t.run.Sources()[0]
	j := &job{renderTask: t.renderer, run: t.run, upstream: upstream, request: task.Request{App: app, Tree: upstream.Tree}, trial: trial, reads: map[*source.Tree][]source.Reads{}}
	objects, err := j.renderOnTrial(ctx)
	if err != nil && j.mountSubmodules() {
		objects, err = j.renderOnTrial(ctx)
	}
	origin := &Origin{Reads: j.allReads()}
	for tree := range origin.Reads {
		for _, name := range origin.Paths(tree) {
			// Trial.Tree edits a link's target.
			entry, _ := tree.Reader().Stat(name)
			if file, err := tree.Reader().ReadStored(entry.Path); err == nil {
				trial.Read(tree, file)
			}
		}
	}
	return objects, err
}

func (j *job) renderOnTrial(ctx context.Context) ([]manifest.Object, error) {
	if err := j.prepare(ctx); err != nil {
		return nil, err
	}
	result, inputs := j.renderAll(ctx)
	if inputs == nil {
		return nil, errors.New("the Application doesn't render")
	}
	return result.Objects, nil
}

// allow fails if the job is a trial, and may not fetch from an address.
func (j *job) allow(address ...string) error {
	if j.trial == nil {
		return nil
	}
	return j.trial.Allow(address...)
}
