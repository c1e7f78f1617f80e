package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

type vendorOptions struct{ update, check bool }

func vendorCommand(o *options) *cobra.Command {
	var v vendorOptions
	cmd := &cobra.Command{
		Use:   "vendor [PIPELINE]",
		Short: "Copy remote charts, bases and modules into the repository",
		Long: `Renders the working tree, and copies all that came from other repositories and URLs into ` + vendored.Folder + `,
with versions and digests in ` + vendored.LockFile + `. Commit both. Later runs read the copies, and need no network.
Ranges, branches and tags stay where the lock has them until --update.`,
		Example: `  sluice vendor
  sluice vendor --update
  sluice vendor --check`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			isPartial := len(args) > 0 || !o.filter.IsZero()
			switch {
			case o.revision != "":
				return errors.New("vendor works on the working tree, and takes no --revision")
			case v.update && isPartial:
				return errors.New("--update moves what all Applications share, so it takes no pipeline or selection; to move one thing, delete its entry from " + vendored.LockFile)
			}
			o.noCache = o.noCache || v.update
			return o.withSession(cmd, &workspace{}, func(s *session) error { return v.run(s, args, isPartial) })
		},
	}
	o.addPipelineFlags(cmd)
	cmd.Flags().BoolVar(&v.update, "update", false, "resolve ranges, branches, tags and URLs anew")
	cmd.Flags().BoolVar(&v.check, "check", false, "write nothing, and exit with status 1 if anything would change")
	cmd.Flag("revision").Hidden, cmd.Flag("no-cache").Hidden = true, true
	return cmd
}

// openVendor has the revision's own copies stand in for the network.
func (s *session) openVendor() error {
	store, err := vendored.Open(s.workspace.Tree)
	if err != nil {
		return err
	}
	s.vendored, s.chartVendor, s.workspace.Repositories.Vendor = store, store, store
	return nil
}

func (v vendorOptions) run(s *session, args []string, isPartial bool) error {
	w := s.workspace
	if w.Checkout == nil || w.Checkout.Root == "" {
		return errors.New("vendor needs the working tree of a git repository")
	}
	plan, err := s.plan(args, "hydrate", "check")
	if err != nil {
		return err
	}
	if plan = plan.Into(task.Manifests, "output", discard{}); plan == nil {
		return fmt.Errorf("the pipeline %q has no render task", s.pipeline)
	}
	collector := s.vendored.Collect(s.cmd.Context(), v.update)
	s.chartVendor, w.Repositories.Vendor, w.Repositories.Vendoring = collector, collector, true
	// A result that is reused reads nothing. The cache folder's downloads still serve.
	s.noCache = true
	result, err := s.execute(plan)
	if err != nil {
		return err
	}
	s.terminal().Findings(result)
	if !result.Complete() || result.Failed() && v.update {
		s.say(s.cmd, "Not everything could be rendered, so nothing was written.")
		return exitFailed
	}
	update, err := collector.Finish(w.Charts.Archives(), w.Charts.Ranges(), isPartial || result.Failed())
	// After a failure, no change doesn't mean that the lock is up to date.
	if err == nil && (!result.Failed() || len(update.Changes()) > 0) {
		err = v.apply(s, update)
	}
	if f, isFinding := errors.AsType[finding.Finding](err); isFinding {
		ledger := report.NewLedger()
		ledger.Add(application.ID{}, f)
		s.terminal().Findings(ledger.Report())
		return exitFailed
	}
	if err == nil && result.Failed() {
		s.say(s.cmd, "What the Applications with errors need may be missing, and nothing was removed.")
		return exitFailed
	}
	return err
}

func (v vendorOptions) apply(s *session, update *vendored.Update) error {
	changes := update.Changes()
	for _, line := range changes {
		s.say(s.cmd, "%s", report.Printable(line))
	}
	switch {
	case len(changes) == 0 && update.Count() == 0:
		s.say(s.cmd, "There is nothing to vendor.")
		return nil
	case len(changes) == 0:
		s.say(s.cmd, "%s is up to date, with %s.", vendored.LockFile, words.Count(update.Count(), "item"))
		return nil
	case v.check:
		fmt.Fprintf(s.cmd.ErrOrStderr(), "%s is out of date. Run \"sluice vendor\", and commit the result.\n", vendored.LockFile)
		return exitFailed
	}
	if err := update.Write(s.workspace.Checkout.Root); err != nil {
		return err
	}
	written, err := s.workspace.Checkout.WorkingTree(s.cmd.Context())
	if err != nil {
		return err
	}
	if err := update.Verify(written); err != nil {
		return err
	}
	s.say(s.cmd, "Vendored %s. Commit %s and %s.", words.Count(update.Count(), "item"), vendored.LockFile, vendored.Folder)
	return nil
}
