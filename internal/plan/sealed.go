package plan

import (
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// Sealing is how a plan tells which sealed values have changed.
type Sealing struct {
	Key seal.Key
	// Earlier has the Applications that SourcesToCompare named, as the commit that they were published from renders them.
	Earlier map[application.ID]*seal.Sealed
	// IsPreview is true if the plan is not published. The run that is may have a Key although this one doesn't.
	IsPreview bool
}

// SourcesToCompare returns, by source commit, the Applications whose sealed values can be compared only by rendering that commit again.
func SourcesToCompare(published branch.State, desired *branch.Fleet, scope branch.Scope, key seal.Key) map[string][]application.ID {
	sources := map[string][]application.ID{}
	for _, id := range scope.Allowed {
		app := desired.Find(id)
		if app == nil || app.Sealed == nil {
			continue
		}
		for _, holder := range append(formerHolders(published, desired, scope, id), id) {
			if record, _ := published.Application(holder); record.SealedFrom != "" && app.Sealed.NeedsEarlier(record.Sealed, key) {
				sources[record.SealedFrom] = append(sources[record.SealedFrom], holder)
			}
		}
	}
	return sources
}

// formerHolders returns the Applications that have published sealed objects which are new to id: others on its cluster, and those
// that the run removes from a cluster with the same certificate, which may be its old name.
func formerHolders(published branch.State, desired *branch.Fleet, scope branch.Scope, id application.ID) (holders []application.ID) {
	own, _ := published.Application(id)
	sealed := desired.Find(id).Sealed
	if !sealed.HasNewObjects(own.Sealed) {
		return nil
	}
	var elsewhere []application.ID
	for clusterName, cluster := range published.Clusters {
		for name, record := range cluster.Applications {
			other := application.ID{Cluster: clusterName, Name: name}
			switch {
			case clusterName != id.Cluster && (!sealed.HasCertificateOf(record.Sealed) || desired.Find(other) != nil || desired.IsHeld(other)):
			case !sealed.TakesFrom(record.Sealed, own.Sealed):
			case clusterName == id.Cluster:
				holders = append(holders, other)
			case slices.Contains(scope.Allowed, other):
				elsewhere = append(elsewhere, other)
			}
		}
	}
	// If several clusters share a certificate and go, nothing shows which was renamed.
	if !slices.ContainsFunc(elsewhere, func(other application.ID) bool { return other.Cluster != elsewhere[0].Cluster }) {
		holders = append(holders, elsewhere...)
	}
	slices.SortFunc(holders, application.ID.Compare)
	return holders
}

// publishedSealed returns what the branch has of an Application, whose objects are given.
func (in inputs) publishedSealed(id application.ID, objects []manifest.Object) seal.Published {
	record, _ := in.published.Snapshot.State.Application(id)
	return seal.Published{Objects: objects, Record: record.Sealed, Random: record.Random, Earlier: in.Sealing.Earlier[id]}
}

// sealedChanges is what a step does to the values in its SealedSecrets.
type sealedChanges struct {
	// regenerated lose their generated values. unsure are sealed again, and may be unchanged.
	regenerated, unsure []seal.Entry
	// sealErrors hold the step, unless they are waived.
	sealErrors []finding.Finding
}

// keepSealedValues returns s with the published ciphertext of the values that haven't changed, and its objects.
func (in inputs) keepSealedValues(d draft, s step, objects, published []manifest.Object) (draft, step, []manifest.Object, error) {
	from := in.publishedSealed(s.ID, published)
	for _, id := range formerHolders(in.published.Snapshot.State, in.desired.Fleet, in.Scope, s.ID) {
		if holder := in.published.Find(id); holder != nil {
			theirs, err := branch.ParseFiles(in.published.Blobs, holder.Manifests)
			if err != nil {
				return d, s, nil, err
			}
			from.Others = append(from.Others, in.publishedSealed(id, theirs))
		}
	}
	kept, err := s.After.Sealed.Keep(objects, from, in.Sealing.Key, in.Sealing.IsPreview || in.FilesOnly)
	if err != nil {
		return d, s, nil, err
	}
	s.After = new(*s.After)
	s.After.State.Sealed, s.regenerated, s.unsure = kept.Record, kept.Regenerated, kept.Unsure
	s.After.Random = slices.DeleteFunc(slices.Clone(s.After.Random), func(f volatile.Field) bool {
		return slices.ContainsFunc(kept.RenewedFields, func(renewed volatile.Field) bool {
			return renewed.Label() == f.Label() && renewed.Namespace == f.Namespace && slices.Equal(renewed.Path, f.Path)
		})
	})
	for _, label := range kept.Immutable {
		f := finding.Errorf(update.RuleRefused, "the Sealed Secrets controller can't update a Secret that is immutable or changes its type").At(s.After.Spec.Origin(), 0).About(label).
			Fix("Give the Secret a new name. Or add a waiver, and delete the Secret on the cluster after the sync.")
		if in.Waivers.Covering(s.ID, f) != nil {
			f.Severity = finding.Warning
		}
		kept.Findings = append(kept.Findings, f)
	}
	for _, f := range kept.Findings {
		if f.Severity == finding.Error {
			s.sealErrors = append(s.sealErrors, f)
		} else {
			d = d.report(s.ID, f)
		}
	}
	return d, s, kept.Objects, nil
}

// regenerationObjections asks for consent to each generated value that is lost, since a database may have been set up with it.
func (s step) regenerationObjections() (all []objection) {
	for _, e := range s.regenerated {
		f := finding.Errorf(ruleRemoval, "the generated value of %s would be replaced by a new one, which needs consent", e.Key).About(e.Object).
			Fix("Sluice can't read a sealed value, so it can't carry one over to new text, a new key, a new scope or a Secret in clear. To keep it, read it from the cluster and set it in an encrypted values file.")
		all = append(all, objection{f, theObject})
	}
	return all
}

// seals reports whether a Secret leaves because a SealedSecret takes its place.
func (s step) seals(o leavingObject) bool {
	return o.key.Kind == "Secret" && slices.ContainsFunc(s.applied, func(next appliedObject) bool {
		return next.key.Kind == "SealedSecret" && next.key.Name == o.key.Name && next.key.Namespace == o.key.Namespace
	})
}

// unsureEntries collects the steps' unsure entries.
func unsureEntries(steps []step) map[application.ID][]seal.Entry {
	entries := map[application.ID][]seal.Entry{}
	for _, s := range steps {
		if len(s.unsure) > 0 {
			entries[s.ID] = s.unsure
		}
	}
	return entries
}
