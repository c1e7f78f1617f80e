package exec

import (
	"context"
	"maps"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/task"
)

// onSource runs a tool on the repository's files, and gives those as they then are.
type onSource struct{ *settings }

func (t onSource) Run(ctx context.Context, run task.Run) error {
	given := run.Sources()[0]
	if t.gate != nil && !t.deps.PostRender.Checking {
		run.Provide(given)
		run.Summarize("not run, as nothing is checked")
		return nil
	}
	j, err := t.open(ctx, run)
	if err != nil {
		return err
	}
	defer j.summarize()
	if t.gate != nil {
		run.Provide(given)
		return j.judgeSource(ctx, given.Tree)
	}
	tree, err := j.transformSource(ctx, given.Tree)
	if err != nil {
		return err
	}
	derived := &source.Source{Tree: tree, URL: given.URL, Branch: given.Branch, Pins: j.transformPins(given, tree)}
	derived.NotePinned(given.Pinned()...)
	run.Provide(derived)
	return nil
}

func (j *job) judgeSource(ctx context.Context, tree *source.Tree) error {
	inputs, err := j.choose(tree, ".")
	if err != nil {
		return err
	}
	failed := false
	for _, v := range j.judge(ctx, unit{inputs: inputs}) {
		if v.Final {
			return v.Finding
		}
		failed = j.run.Report(application.ID{}, v.Finding) || failed
	}
	if failed {
		return j.tool.Problem(ruleFinding, "did not pass the source")
	}
	return nil
}

func (j *job) transformSource(ctx context.Context, tree *source.Tree) (derived *source.Tree, err error) {
	inputs, err := j.choose(tree, ".")
	if err != nil {
		return nil, err
	}
	u := unit{subject: tree.Pin, inputs: inputs}
	err = j.edit(ctx, j.key(u), u, func(result tool.Result) error {
		// An output that is missing would remove whatever it declared.
		if _, err := j.runner.Answers(result, j.outputs); err != nil {
			return err
		}
		if err := j.checkFiles(result.Files); err != nil {
			return err
		}
		if derived, err = tree.With(j.outputs, result.Files); err != nil {
			return j.tool.Problem(tool.RuleOutput, "can't replace its outputs: %v", err)
		}
		return nil
	})
	return derived, err
}

func (j *job) checkFiles(files map[string][]byte) error {
	isBlank := true
	for _, content := range files {
		if j.runner.Secrets.In(content) {
			return j.tool.Problem(tool.RuleSecret, "put the value of one of its secrets in a file of the source")
		}
		isBlank = isBlank && len(content) == 0
	}
	if isBlank {
		return j.tool.Problem(tool.RuleEmpty, "left all its outputs empty")
	}
	return nil
}

// transformPins gives the revisions that clusters are pinned to the same treatment as the run's own.
func (j *job) transformPins(given *source.Source, own *source.Tree) func(context.Context, []string) map[string]source.Pin {
	var trees memo.Map[*source.Tree, *source.Tree]
	return func(ctx context.Context, revisions []string) map[string]source.Pin {
		pins := maps.Clone(given.Pins(ctx, revisions))
		for revision, pin := range pins {
			if from := pin.Tree; from == given.Tree {
				pin.Tree = own
			} else if pin.Err == nil {
				pin.Tree, pin.Err = trees.Get(from, func() (*source.Tree, error) { return j.transformSource(ctx, from) })
			}
			pins[revision] = pin
		}
		return pins
	}
}
