package argoapp

import (
	"encoding/json"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// SetPolicy is what an ApplicationSet's controller does beyond generating Applications.
type SetPolicy struct {
	// IsRollingSync is true if it syncs them itself, step by step.
	IsRollingSync bool
	// NeverUpdates is true if it leaves an Application as it created it. IgnoresDifferences is true if it leaves some fields so.
	NeverUpdates, IgnoresDifferences bool
}

// ReadSetPolicy returns an ApplicationSet's policy.
func ReadSetPolicy(set *manifest.Document) SetPolicy {
	var fields struct {
		Spec struct {
			Strategy                     struct{ Type string }
			SyncPolicy                   struct{ ApplicationsSync string }
			IgnoreApplicationDifferences []json.RawMessage
		}
	}
	_ = json.Unmarshal(set.JSON, &fields) // A field of the wrong type is reported where the set is read.
	spec := fields.Spec
	return SetPolicy{
		IsRollingSync:      spec.Strategy.Type == "RollingSync",
		NeverUpdates:       spec.SyncPolicy.ApplicationsSync == "create-only" || spec.SyncPolicy.ApplicationsSync == "create-delete",
		IgnoresDifferences: len(spec.IgnoreApplicationDifferences) > 0,
	}
}
