package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/policy"
)

func policyCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "policy",
		Short:   "Work with Rego rules",
		Example: "  sluice policy test",
		// Without these, a misspelt "test" would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyTestCommand(o))
	return cmd
}

func policyTestCommand(o *options) *cobra.Command {
	var filter string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "test [PIPELINE]",
		Short: "Run the working tree's Rego tests",
		Long:  `Runs the test_ rules of each policy task that "sluice check" would run, with that task's data and settings.`,
		Example: `  sluice policy test
  sluice policy test -v --run node_port`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := regexp.Compile(filter); err != nil {
				return fmt.Errorf("--run: %w", err)
			}
			return o.withSession(cmd, &workspace{}, func(s *session) error {
				plan, err := s.checkPlan(args)
				if err != nil {
					return err
				}
				return s.testPolicies(plan, filter, verbose)
			})
		},
	}
	o.addConfigFlags(cmd)
	cmd.Flags().StringVar(&filter, "run", "", "only tests whose names match `REGEXP`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list the tests that pass too")
	return cmd
}

func (s *session) testPolicies(plan *pipelines.Graph, filter string, verbose bool) error {
	ctx := s.cmd.Context()
	var results []opa.TestResult
	for _, check := range plan.Tasks(task.CheckedManifests) {
		rules, isPolicy := check.(*policy.Task)
		if !isPolicy {
			continue
		}
		found, err := rules.Test(ctx, s.workspace.Tree, filter)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if broken, ok := errors.AsType[*opa.Error](err); ok {
			for _, problem := range broken.Problems {
				s.ledger.AddFailure(problem)
			}
		} else if err != nil {
			s.ledger.AddFailure(finding.From(err, opa.RuleEvaluation))
		}
		// Tasks may share a folder.
		results = append(results, slices.DeleteFunc(found, func(r opa.TestResult) bool { return slices.Contains(results, r) })...)
	}

	counts := printTests(s.cmd.OutOrStdout(), results, verbose)
	if counts[opa.Passed]+counts[opa.Failed] == 0 && !s.ledger.Report().Failed() {
		s.ledger.AddFailure(finding.Errorf("policy-no-tests", "no Rego test ran in the pipeline %q", plan.Name).
			Fix("Put test_ rules in a policy task's paths (policies/ in the stock pipelines), and check --run."))
	}
	result := s.ledger.Report()
	s.terminal().Findings(result)
	if counts[opa.Failed] > 0 {
		return exitFailed
	}
	return statusOf(result)
}

func printTests(out io.Writer, results []opa.TestResult, verbose bool) map[opa.Outcome]int {
	counts := map[opa.Outcome]int{}
	for _, r := range results {
		counts[r.Outcome]++
		if r.Outcome != opa.Passed || verbose {
			fmt.Fprintf(out, "%s %s (%s:%d)\n", strings.ToUpper(string(r.Outcome)), r.Name, r.File, r.Line)
		}
		if r.Outcome == opa.Failed {
			for line := range strings.Lines(strings.TrimSpace(r.Detail + "\n" + r.Output)) {
				fmt.Fprintln(out, "    ", strings.TrimSuffix(line, "\n"))
			}
		}
	}
	if len(results) > 0 {
		fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", counts[opa.Passed], counts[opa.Failed], counts[opa.Skipped])
	}
	return counts
}
