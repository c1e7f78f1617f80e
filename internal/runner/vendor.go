package runner

import (
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
)

// VendorOptions are the flags of `sluice vendor`.
type VendorOptions struct{ Update, Check bool }

// Vendor renders the working tree, and copies everything that it downloaded into the repository.
func Vendor(ctx context.Context, o Options, flags VendorOptions) error {
	o.NoCache = o.NoCache || flags.Update
	// A cached result would download nothing, so its charts would be missed.
	return withSession(ctx, o, mode{noResultCache: true, runsAnyTool: true}, func(s *session) error {
		if !s.hasWorkingTree() {
			return errors.New("vendor needs the working tree of a git repository")
		}
		collector := s.vendored.Collect(ctx, flags.Update)
		s.charts.Vendor, s.repositories.Vendor, s.repositories.Vendoring = collector, collector, true
		result, err := s.execute(ctx, s.renderOnly())
		if err != nil {
			return err
		}
		s.Console.Findings(result)
		if !result.Complete() || result.Failed() && flags.Update {
			s.Console.Info("Not everything could be rendered, so nothing was written.")
			return ErrFailed
		}
		isPartial := o.Pipeline != nil || !o.Filter.IsZero() || result.Failed()
		update, err := collector.Finish(s.charts.Archives(), s.charts.Ranges(), isPartial)
		// After a failure, having no changes doesn't show that the lock file is up to date.
		if err == nil && (!result.Failed() || len(update.Changes()) > 0) {
			err = s.applyVendorUpdate(ctx, update, flags.Check)
		}
		if err == nil && result.Failed() {
			s.Console.Info("Some Applications have errors, so their dependencies may not be vendored, and nothing was removed.")
			return ErrFailed
		}
		return s.printFinding(err)
	})
}

// printFinding prints err and returns ErrFailed if err is a finding. Otherwise it returns err.
func (s *session) printFinding(err error) error {
	f, isFinding := errors.AsType[finding.Finding](err)
	if !isFinding {
		return err
	}
	collector := report.NewCollector()
	collector.Secrets = s.secrets
	collector.Add(application.ID{}, f)
	s.Console.Findings(collector.Report())
	return ErrFailed
}

func (s *session) applyVendorUpdate(ctx context.Context, update *vendored.Update, checkOnly bool) error {
	changes := update.Changes()
	for _, line := range changes {
		s.Console.Info("%s", report.Printable(line))
	}
	switch {
	case len(changes) == 0 && update.Count() == 0:
		s.Console.Info("There is nothing to vendor.")
		return nil
	case len(changes) == 0:
		s.Console.Info("%s is up to date, with %s.", vendored.LockFile, words.Count(update.Count(), "item"))
		return nil
	case checkOnly:
		s.Console.Print(`%s is out of date. Run "sluice vendor", and commit the result.`, vendored.LockFile)
		return ErrFailed
	}
	if err := update.Write(s.root()); err != nil {
		return err
	}
	written, err := s.checkout.WorkingTree(ctx)
	if err != nil {
		return err
	}
	if err := update.Verify(written); err != nil {
		return err
	}
	s.Console.Info("Vendored %s. Commit %s and %s.", words.Count(update.Count(), "item"), vendored.LockFile, vendored.Folder)
	return nil
}
