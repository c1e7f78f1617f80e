package plan

import "github.com/sluice-run/sluice/internal/model/finding"

// warnAboutDrift reports the Applications whose manifests change although their inputs or the source commit didn't.
func (in inputs) warnAboutDrift(d draft) draft {
	from := in.published.Snapshot
	for _, s := range d.steps {
		if !in.NoCache || s.Before == nil || s.isRemoval() || in.parents[s.ID] || from.SameManifests(s.Replacement) {
			continue
		}
		var cause string
		if record, _ := from.State.Application(s.ID); record.InputDigest != "" && record.InputDigest == s.After.State.InputDigest {
			cause = "though none of its inputs did"
		} else if from.State.Clusters[s.ID.Cluster].LastFullRun.SourceCommit == in.Scope.SourceCommit {
			cause = "though the source commit is the same: a pin, a chart's range, a lookup, a variable or Sluice's version has moved"
		} else {
			continue
		}
		d = d.report(s.ID, finding.Warningf("publish-drift", "the manifests changed, %s", cause).Fix("Read the branch's new commit. To prevent this, pin exact versions."))
	}
	return d
}
