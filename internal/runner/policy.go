package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/policy"
)

// PolicyTest runs the Rego tests of the pipeline's policy tasks. filter is a regular expression for the tests' names.
func PolicyTest(ctx context.Context, o Options, filter string) error {
	m := checkMode()
	m.checking = false
	return withSession(ctx, o, m, func(s *session) error {
		var tests []opa.TestResult
		for _, check := range s.graph.Tasks(task.CheckedManifests) {
			rules, isPolicy := check.(*policy.Task)
			if !isPolicy {
				continue
			}
			found, err := rules.Test(ctx, s.tree, filter)
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			if invalid, ok := errors.AsType[*opa.Error](err); ok {
				for _, problem := range invalid.Problems {
					s.collector.AddFailure(problem)
				}
			} else if err != nil {
				s.collector.AddFailure(finding.From(err, opa.RuleEvaluation))
			}
			// Two tasks may share a folder, and so run the same tests.
			tests = append(tests, slices.DeleteFunc(found, func(r opa.TestResult) bool { return slices.Contains(tests, r) })...)
		}
		for i, t := range tests {
			tests[i].Detail, tests[i].Output = s.secrets.Hide(t.Detail), s.secrets.Hide(t.Output)
		}
		counts := printTests(s.Console.Stdout, tests, s.Verbose)
		if counts[opa.Passed]+counts[opa.Failed] == 0 && !s.collector.Report().Failed() {
			s.collector.AddFailure(finding.Errorf("policy-no-tests", "no Rego test ran in the pipeline %q", s.graph.Name).
				Fix("Put test_ rules in a policy task's paths (policies/ in the stock pipelines), and check --run."))
		}
		result := s.collector.Report()
		if s.Console.Findings(result); counts[opa.Failed] > 0 {
			return ErrFailed
		}
		return errIfFailed(result)
	})
}

func printTests(out io.Writer, tests []opa.TestResult, verbose bool) map[opa.Outcome]int {
	counts := map[opa.Outcome]int{}
	for _, t := range tests {
		counts[t.Outcome]++
		if t.Outcome != opa.Passed || verbose {
			fmt.Fprintf(out, "%s %s (%s:%d)\n", strings.ToUpper(string(t.Outcome)), t.Name, t.File, t.Line)
		}
		if t.Outcome == opa.Failed {
			for line := range strings.Lines(strings.TrimSpace(t.Detail + "\n" + t.Output)) {
				fmt.Fprintln(out, "    ", strings.TrimSuffix(line, "\n"))
			}
		}
	}
	if len(tests) > 0 {
		fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", counts[opa.Passed], counts[opa.Failed], counts[opa.Skipped])
	}
	return counts
}
