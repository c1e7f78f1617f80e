package kube

import (
	"cmp"
	"fmt"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// isServed is true if the cluster may serve the object's kind. It records a finding if the kind is unknown, removed or deprecated. listed
// is true if the catalog has the kind, which is conclusive only when the catalog is for the cluster's own version.
func (r *objectCheck) isServed(listed bool) bool {
	if !catalog.IsBuiltinGroup(r.gvk.Group) {
		return true
	}
	lifecycle, hasLifecycle := catalog.LifecycleOf(r.gvk)
	sameVersion := r.catalog.Minor() == r.minor
	name := typeName(r.gvk)
	switch {
	case listed && sameVersion:
	case lifecycle.Removed > 0 && r.minor >= lifecycle.Removed:
		r.apiFindings = append(r.apiFindings, finding.Errorf(RuleRemovedAPI, "%s was removed in Kubernetes 1.%d", name, lifecycle.Removed).
			Fix("%s If the chart chooses by .Capabilities.APIVersions, it must ask for the kind too, because Helm lists old API versions on every cluster.", r.migrationAdvice(lifecycle)))
		return false
	case r.minor < lifecycle.Introduced:
		r.apiFindings = append(r.apiFindings, finding.Errorf(RuleUnknownAPI, "%s is not served before Kubernetes 1.%d", name, lifecycle.Introduced).
			Fix("Use an older API version, or correct the cluster's Kubernetes version."))
		return false
	case !listed && (sameVersion || !hasLifecycle):
		r.apiFindings = append(r.apiFindings, finding.Errorf(RuleUnknownAPI, "Kubernetes 1.%d does not serve %s", r.catalog.Minor(), name).Fix("%s", r.unknownKindAdvice()))
		return false
	}
	if lifecycle.Deprecated > 0 && r.minor >= lifecycle.Deprecated {
		deprecated := finding.Warningf(RuleDeprecatedAPI, "%s is deprecated since Kubernetes 1.%d", name, lifecycle.Deprecated)
		if lifecycle.Removed > 0 {
			deprecated.Message += fmt.Sprintf(", and is removed in 1.%d", lifecycle.Removed)
		}
		r.apiFindings = append(r.apiFindings, deprecated.Fix("%s", r.migrationAdvice(lifecycle)))
	}
	return true
}

func (r *objectCheck) migrationAdvice(lifecycle catalog.Lifecycle) string {
	if next := cmp.Or(r.otherVersion(r.gvk.Kind), lifecycle.Replacement); next != "" {
		return fmt.Sprintf("Move to %s.", next)
	}
	return "Stop using this kind, because no other API version has it."
}

func (r *objectCheck) unknownKindAdvice() string {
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

// otherVersion returns the newest stable API version of a built-in kind, other than the object's own.
func (r *objectCheck) otherVersion(name string) string {
	newest := ""
	for _, kind := range r.catalog.Kinds() {
		if kind.Kind == name && kind.IsStable() && !kind.Custom && kind.APIVersion != r.gvk.GroupVersion().String() {
			newest = kind.APIVersion
		}
	}
	return newest
}
