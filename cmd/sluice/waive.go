package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/scaffold"
)

type waiveOptions struct {
	scaffold.Terms
	out, secrets string
	rules        []string
	warnings     bool
}

func waiveCommand(o *options) *cobra.Command {
	var w waiveOptions
	cmd := &cobra.Command{
		Use:   "waive [PIPELINE]",
		Short: "Write waivers for today's findings",
		Long: `Checks the working tree, and adds a waiver for each error to sluice.d/waivers.hcl.
Secrets are omitted from the branch, unless --secrets publish lets them onto it.`,
		Example: `  sluice waive --reason "there before Sluice" --expires 2030-01-31`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := w.validate(); err != nil {
				return err
			}
			return o.withSession(cmd, &workspace{Checking: true}, func(s *session) error {
				plan, err := s.checkPlan(args)
				if err != nil {
					return err
				}
				s.ledger.Lenient = true
				result, err := s.execute(plan)
				if err != nil {
					return err
				}
				return w.write(s, result)
			})
		},
	}
	o.addPipelineFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&w.Reason, "reason", "found when the waivers were written", "the `TEXT` that each waiver gives as its reason")
	flags.StringVar(&w.Expires, "expires", "", "the last `DATE` on which the waivers hold, as YYYY-MM-DD")
	flags.StringSliceVar(&w.rules, "rule", nil, "only findings of `RULE`")
	flags.BoolVar(&w.warnings, "warnings", false, "waive warnings too")
	flags.StringVar(&w.secrets, "secrets", "omit", "omit Secrets from the branch, or publish them")
	flags.StringVar(&w.out, "out", "", "add to `FILE` instead (- is stdout)")
	return cmd
}

func (w *waiveOptions) validate() error {
	if last, err := time.Parse(time.DateOnly, w.Expires); w.Expires != "" && (err != nil || time.Now().After(last.AddDate(0, 0, 1))) {
		return fmt.Errorf("--expires %q is not a date to come, written as YYYY-MM-DD", w.Expires)
	}
	if strings.TrimSpace(w.Reason) == "" {
		return errors.New("--reason is empty")
	}
	if w.OmitSecrets = w.secrets == "omit"; !w.OmitSecrets && w.secrets != "publish" {
		return fmt.Errorf("--secrets %q is not omit or publish", w.secrets)
	}
	return nil
}

func (w *waiveOptions) write(s *session, result *report.Report) error {
	var chosen []report.Finding
	result.Findings = slices.DeleteFunc(result.Findings, func(f report.Finding) bool {
		wanted := slices.Contains(w.rules, f.Rule) || len(w.rules) == 0 && (f.Severity == finding.Error || w.warnings)
		if !wanted || f.Final || strings.HasPrefix(f.Rule, "waiver-") {
			return false
		}
		chosen = append(chosen, f)
		return true
	})
	s.terminal().Findings(result)
	if !result.Complete() {
		fmt.Fprintln(s.cmd.ErrOrStderr(), "The check didn't finish, so no waivers were written.")
		return exitFailed
	}
	text, count := scaffold.Waivers(chosen, result.Applications, w.Terms)
	name, err := w.add(s, text)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.cmd.ErrOrStderr(), "Wrote %s to %s.\n", words.Count(count, "waiver"), name)
	if w.OmitSecrets && slices.ContainsFunc(chosen, func(f report.Finding) bool { return f.Rule == waiver.RuleSecret }) {
		fmt.Fprintln(s.cmd.ErrOrStderr(), "Some omit Secrets from the branch: supply those to the clusters another way.")
	}
	if result.Failed() {
		fmt.Fprintln(s.cmd.ErrOrStderr(), "The errors above remain.")
	}
	return statusOf(result)
}

// add puts text at the end of the file of waivers, and returns that file's name.
func (w *waiveOptions) add(s *session, text []byte) (string, error) {
	if w.out == "-" {
		_, err := s.cmd.OutOrStdout().Write(text)
		return "stdout", err
	}
	name, dir := w.out, s.dir
	if name == "" && len(s.files) > 0 {
		// With -f, sluice.d is not read.
		name = s.files[0]
	} else if name == "" {
		name = configDir + "/waivers.hcl"
		if repo := s.workspace.Checkout; repo != nil {
			dir = cmp.Or(repo.Root, dir)
		}
	}
	if len(text) == 0 {
		return name, nil
	}
	earlier, err := os.ReadFile(from(dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return name, err
	}
	if len(earlier) > 0 {
		earlier = append(earlier, '\n')
	}
	return name, writeFile(from(dir, name), append(earlier, text...))
}
