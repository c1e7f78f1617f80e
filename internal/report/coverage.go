package report

import (
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/ownership"
)

// listed is what the run's listings say about the Applications that it has not checked.
type listed struct {
	// coverage has only the fields that listings decide.
	coverage  waiver.Coverage
	instances map[string]bool
	// topLevel names the Applications in files that no parent renders. Some are left out.
	topLevel []string
}

// AddListing notes whether an Owner has left Applications out.
func (c *Collector) AddListing(listing ownership.Listing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	coverage := &c.listed.coverage
	switch {
	case listing.MayHideApplications, listing.BlocksRemovals, listing.Failed && listing.MayHaveChildren:
		coverage.Incomplete = true
	case listing.MayHaveChildren:
		coverage.SkipsParents = true
	}
	coverage.Skipped = append(coverage.Skipped, listing.Unrendered...)
	for _, app := range listing.Applications {
		if c.listed.instances == nil {
			c.listed.instances = map[string]bool{}
		}
		c.listed.instances[app.Cluster.Instance] = true
	}
	for _, top := range listing.TopLevel {
		for _, app := range top.Applications {
			c.listed.topLevel = append(c.listed.topLevel, app.Name)
		}
	}
}

// Coverage says which Applications the run has checked. The caller adds the checks that it Missed.
func (c *Collector) Coverage() waiver.Coverage {
	held := c.Report().Held()
	c.mu.Lock()
	defer c.mu.Unlock()
	coverage, isListed := c.listed.coverage, map[string]bool{}
	coverage.Held, coverage.SharesNames, coverage.Skipped = held, len(c.listed.instances) > 1, nil
	for id := range c.applications {
		coverage.Listed, isListed[id.Name] = append(coverage.Listed, id), true
	}
	for _, names := range [][]string{c.listed.coverage.Skipped, c.listed.topLevel} {
		for _, name := range names {
			if !isListed[name] {
				coverage.Skipped = append(coverage.Skipped, name)
			}
		}
	}
	for f, ids := range c.findings {
		for id := range ids {
			if waiver.IsPartial(f.Finding) {
				coverage.Partial = append(coverage.Partial, waiver.Report{ID: id, Finding: f.Finding})
			}
			switch {
			case f.Severity != finding.Error || f.waiverReason != "" || id.Cluster != "":
			case id != application.ID{}:
				// Its destination is not a known cluster.
				coverage.Held = append(coverage.Held, id)
			case f.Final:
				coverage.Incomplete = true
			}
		}
	}
	return coverage
}
