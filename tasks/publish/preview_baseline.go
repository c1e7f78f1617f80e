package publish

import (
	"encoding/json"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// ForBaseline returns a Preview for the commit that the change starts from. It has the same base, until ReadBranch is called.
// Its Head task reports the findings of the plan, and compares no files.
func (v *Preview) ForBaseline() *Preview {
	return &Preview{planner: v.planner, base: v.base, branchKey: v.branchKey, baseKey: v.baseKey, isBaseline: true, showsWarnings: v.showsWarnings}
}

// Differs reports whether the task that Head returns has found a change, or something that it could not compare.
func (v *Preview) Differs() bool { return v.showsWarnings || len(v.Unknown) > 0 }

// Changes reports whether an Application is known to differ from the baseline's. That is known even if it doesn't render.
func (v *Preview) Changes(id application.ID, baseline *Preview) bool {
	now, before := v.appDigests[id], baseline.appDigests[id]
	// Neither digest is enough: random fields change the output, and a shared values file changes the inputs.
	isSame := func(a, b string) bool { return a != "" && a == b }
	return now != before && (now.spec != before.spec || !isSame(now.inputs, before.inputs) && !isSame(now.output, before.output))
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
