package argoapp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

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

// NeedsController reports whether a set's Applications would behave differently as plain ones.
func (p SetPolicy) NeedsController() bool { return p != SetPolicy{} }

const setParentPrefix = "sluice-set."

// SetParentName returns the name of the Application that Sluice adds to sync an ApplicationSet which has no parent.
// It has at most 63 characters, since Argo CD may track by label.
func SetParentName(set string) string {
	const maxLength = 63
	name := setParentPrefix + set
	if len(name) <= maxLength {
		return name
	}
	hash := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(set)))
	return strings.TrimRight(name[:maxLength-len(hash)], ".-") + hash
}

// IsSetParent reports whether SetParentName made a name.
func IsSetParent(name string) bool { return strings.HasPrefix(name, setParentPrefix) }
