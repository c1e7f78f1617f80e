package policy

import (
	"context"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Test runs the Rego tests in the task's paths whose names match the regular expression filter.
func (t *Task) Test(ctx context.Context, tree *source.Tree, filter string) ([]opa.TestResult, error) {
	rules, err := t.readFiles(tree)
	if err != nil {
		return nil, err
	}
	return opa.Test(ctx, rules, t.options, filter)
}
