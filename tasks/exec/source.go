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

// sourceTask runs a tool on the repository's files. It passes on the files, with a transformer's changes.
type sourceTask struct{ *settings }

func (t sourceTask) Run(ctx context.Context, run task.Run) error {
	upstream := run.Sources()[0]
	if t.gate != nil && !t.deps.PostRender.Checking {
		run.Provide(upstream)
		run.Summarize("not run, because this command runs no checks")
		return nil
	}
	inputs, err := t.selectInputs(run, upstream.Tree, ".")
	if refusal, isRefused := tool.NotPermitted(err); isRefused && t.gate != nil {
		run.Provide(upstream)
		skipGate(run, refusal)
		return nil
	}
	// A transformer that may not run fails the task, since the Applications that it writes would otherwise seem removed.
	if err != nil {
		return err
	}
	j, err := t.open(ctx, run)
	if err != nil {
		return err
	}
	defer j.summarize()
	if t.gate != nil {
		run.Provide(upstream)
		return j.checkSource(ctx, inputs)
	}
	tree, err := j.transformSource(ctx, upstream.Tree, inputs)
	if err != nil {
		return err
	}
	transformed := &source.Source{Tree: tree, URL: upstream.URL, Branch: upstream.Branch, Trust: upstream.Trust, Pins: j.transformPins(upstream, tree)}
	transformed.RecordPinned(upstream.Pinned()...)
	run.Provide(transformed)
	return nil
}

func (j *job) checkSource(ctx context.Context, inputs tool.Inputs) error {
	failed := false
	for _, gf := range j.runGate(ctx, invocation{inputs: inputs}) {
		if gf.Final {
			return gf.Finding
		}
		failed = j.run.Report(application.ID{}, gf.Finding) || failed
	}
	if failed {
		return j.tool.Errorf(ruleFinding, "found errors in the source")
	}
	return nil
}

func (j *job) transformSource(ctx context.Context, tree *source.Tree, inputs tool.Inputs) (transformed *source.Tree, err error) {
	inv := invocation{logLabel: tree.Pin, inputs: inputs}
	err = j.callForFiles(ctx, j.cacheKey(inv), inv, func(output tool.Result) error {
		// A missing output would remove whatever those files declared.
		if _, err := j.runner.Outputs(output, j.outputs); err != nil {
			return err
		}
		if err := j.checkFiles(output.Files); err != nil {
			return err
		}
		if transformed, err = tree.WithFiles(j.outputs, output.Files); err != nil {
			return j.tool.Errorf(tool.RuleOutput, "can't replace its outputs: %v", err)
		}
		return nil
	})
	return transformed, err
}

func (j *job) checkFiles(files map[string][]byte) error {
	isBlank := true
	for _, content := range files {
		if j.runner.Secrets.In(content) {
			return j.tool.Errorf(tool.RuleSecret, "put the value of one of its secrets in a file of the source")
		}
		isBlank = isBlank && len(content) == 0
	}
	if isBlank {
		return j.tool.Errorf(tool.RuleEmpty, "left all its outputs empty")
	}
	return nil
}

// transformPins returns a Pins function that also runs the transformer on the revisions that clusters are pinned to.
func (j *job) transformPins(upstream *source.Source, ownTree *source.Tree) func(context.Context, []string) map[string]source.Pin {
	var trees memo.Map[*source.Tree, *source.Tree]
	return func(ctx context.Context, revisions []string) map[string]source.Pin {
		pins := maps.Clone(upstream.Pins(ctx, revisions))
		for revision, pin := range pins {
			if from := pin.Tree; from == upstream.Tree {
				pin.Tree = ownTree
			} else if pin.Err == nil {
				pin.Tree, pin.Err = trees.Get(from, func() (*source.Tree, error) {
					inputs, err := j.selectInputs(j.run, from, ".")
					if err != nil {
						return nil, err
					}
					return j.transformSource(ctx, from, inputs)
				})
			}
			pins[revision] = pin
		}
		return pins
	}
}
