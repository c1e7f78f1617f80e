package kube

import (
	"cmp"
	"fmt"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// isServed reports whether the cluster may have the object's kind, and notes why not, or that it won't for long.
// listed says that the catalog has the kind, which settles it only if that is of the cluster's own version.
func (r *review) isServed(listed bool) bool {
	if !catalog.IsBuiltinGroup(r.gvk.Group) {
		return true
	}
	life, dated := catalog.LifecycleOf(r.gvk)
	exact := r.catalog.Minor() == r.minor
	name := typeName(r.gvk)
	switch {
	case listed && exact:
	case life.Removed > 0 && r.minor >= life.Removed:
		r.notes = append(r.notes, finding.Errorf(RuleRemovedAPI, "%s was removed in Kubernetes 1.%d", name, life.Removed).
			Fix("%s If the chart chooses by .Capabilities.APIVersions, run `sluice schemas pull` or set builtin_api_versions.", r.migration(life)))
		return false
	case r.minor < life.Introduced:
		r.notes = append(r.notes, finding.Errorf(RuleUnknownAPI, "%s is not served before Kubernetes 1.%d", name, life.Introduced).
			Fix("Use an older API version, or correct the cluster's Kubernetes version."))
		return false
	case !listed && (exact || !dated):
		r.notes = append(r.notes, finding.Errorf(RuleUnknownAPI, "Kubernetes 1.%d does not serve %s", r.catalog.Minor(), name).Fix("%s", r.nearKind()))
		return false
	}
	if life.Deprecated > 0 && r.minor >= life.Deprecated {
		deprecated := finding.Warningf(RuleDeprecatedAPI, "%s is deprecated since Kubernetes 1.%d", name, life.Deprecated)
		if life.Removed > 0 {
			deprecated.Message += fmt.Sprintf(", and is removed in 1.%d", life.Removed)
		}
		r.notes = append(r.notes, deprecated.Fix("%s", r.migration(life)))
	}
	return true
}

func (r *review) migration(life catalog.Lifecycle) string {
	if next := cmp.Or(r.otherVersion(r.gvk.Kind), life.Replacement); next != "" {
		return fmt.Sprintf("Move to %s.", next)
	}
	return "Stop using the kind; no other API version has it."
}

func (r *review) nearKind() string {
	if other := r.otherVersion(r.gvk.Kind); other != "" {
		return fmt.Sprintf("Use apiVersion %s.", other)
	}
	var kinds []string
	for _, kind := range r.catalog.Kinds() {
		if !kind.Custom {
			kinds = append(kinds, kind.Kind)
		}
	}
	if near := suggest.Nearest(r.gvk.Kind, kinds); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	return "Correct apiVersion and kind. If the cluster does serve them, record that with `sluice schemas pull`."
}

// otherVersion returns the newest stable API version, other than the object's, at which Kubernetes has a kind.
func (r *review) otherVersion(name string) string {
	newest := ""
	for _, kind := range r.catalog.Kinds() {
		if kind.Kind == name && kind.IsStable() && !kind.Custom && kind.APIVersion != r.gvk.GroupVersion().String() {
			newest = kind.APIVersion
		}
	}
	return newest
}
