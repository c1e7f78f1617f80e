package publish

import (
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// ForBaseline returns a Preview for the commit that the change starts from. It has the same base, until ReadBranch is called.
// Its Head task reports the findings of the plan, and compares no files. held are the Applications that are held with the change.
func (v *Preview) ForBaseline(held []application.ID) *Preview {
	return &Preview{planner: v.planner, base: v.base, branchKey: v.branchKey, baseKey: v.baseKey, isBaseline: true, showsWarnings: v.showsWarnings, held: held}
}

// keepHeldFiles reads what the baseline would publish for the held Applications, since its repository is closed before that is needed.
func (v *Preview) keepHeldFiles(shown plan.Plan) (err error) {
	v.heldFiles = map[application.ID]diff.Side{}
	slices.SortFunc(v.held, application.ID.Compare)
	for _, change := range shown.Files.BlobChanges(v.base) {
		if _, isHeld := slices.BinarySearchFunc(v.held, change.ID, application.ID.Compare); isHeld && err == nil {
			v.heldFiles[change.ID], err = readBlobs(change.After, v.planner.Get)
		}
	}
	return err
}

type comparedFiles struct {
	branch.BlobChange
	namespace string
}

// SplitChanges makes Comparison tell what the change does to a held Application from what was waiting for it at the baseline.
func (v *Preview) SplitChanges(id application.ID, baseline *Preview) error {
	files, isCompared := v.compared[id]
	waiting, hasWaiting := baseline.heldFiles[id]
	if !isCompared || !hasWaiting {
		return nil
	}
	before, err := readBlobs(files.Before, v.planner.Get)
	if err != nil {
		return err
	}
	after, err := readBlobs(files.After, v.planner.Get)
	if err != nil {
		return err
	}
	return v.Comparison.Split(id, files.namespace, before, waiting, after)
}

// Alters reports whether an Application is known to differ from the baseline's. That is known even if it doesn't render.
func (v *Preview) Alters(id application.ID, baseline *Preview) bool {
	now, before := v.appDigests[id], baseline.appDigests[id]
	// Neither digest is enough: random fields change the output, and a shared values file changes the inputs.
	isSame := func(a, b string) bool { return a != "" && a == b }
	return now != before && (now.spec != before.spec || !isSame(now.inputs, before.inputs) && !isSame(now.output, before.output))
}

// MayAffect reports whether the change may alter an Application or a cluster, or an Application that their failure hides.
func (v *Preview) MayAffect(id application.ID, baseline *Preview) bool {
	if id.Name != "" {
		return v.Alters(id, baseline) || slices.ContainsFunc(v.HidingOwners, func(o ownership.Owner) bool { return o.Parent() == id })
	}
	for other := range v.appDigests {
		if other.Cluster == id.Cluster && v.Alters(other, baseline) {
			return true
		}
	}
	return id.Cluster == ""
}

// appDigests tell whether an Application is the same in two runs. They are never stored or shown.
type appDigests map[application.ID]appDigest

// appDigest has digests of an Application's own fields, and of its inputs and its output if those are known.
type appDigest struct{ spec, inputs, output string }

func (all appDigests) observe(r task.Result) {
	spec, _ := json.Marshal(struct {
		application.Destination
		application.ArgoCD
	}{r.App.Destination, r.App.ArgoCD}) // Its raw fields were decoded from JSON.
	v := appDigest{spec: reuse.Digest(spec), inputs: r.InputDigest + r.FailedInputs}
	if r.Held && len(r.Objects) > 0 {
		var digests []string
		for _, object := range r.Objects {
			digests = append(digests, object.Digest)
		}
		v.output = reuse.Digest(digests)
	}
	all[r.App.ID()] = v
}

// addOutput takes the files of the Applications that rendered, since their objects may still be in the result cache.
func (all appDigests) addOutput(fleet *branch.Fleet) {
	for id, v := range all {
		if app := fleet.Find(id); app != nil {
			var blobs []string
			for _, file := range app.Manifests {
				blobs = append(blobs, file.Blob)
			}
			v.output = reuse.Digest(blobs)
			all[id] = v
		}
	}
}
