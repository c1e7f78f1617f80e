package manifest

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	helmHook = "helm.sh/hook"
	argoHook = "argocd.argoproj.io/hook"
)

// IsHelmTest reports whether the value of a helm.sh/hook annotation names a test. Helm ignores case, though Argo CD doesn't.
func IsHelmTest(annotation string) bool {
	return namesAny(strings.ToLower(annotation), "test", "test-success")
}

// IsUnusedTest reports whether the object is a Helm test that Argo CD never applies, so that leaving it out changes nothing.
// Argo CD does apply a test that is also a hook of a sync or of a deletion.
func (d *Document) IsUnusedTest() bool {
	if !IsHelmTest(d.Hook) {
		return false
	}
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	_ = json.Unmarshal(d.JSON, &object) // An annotation that isn't a string can't name a hook.
	helm, argo := object.Metadata.Annotations[helmHook], object.Metadata.Annotations[argoHook]
	if !IsHelmTest(helm) || namesAny(helm, "pre-delete", "post-delete") || namesAny(argo, "PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete") {
		return false
	}
	// Helm's phases count only if Argo CD's annotation names none that a sync knows.
	return namesAny(argo, "Skip") || !namesAny(helm, "pre-install", "post-install", "pre-upgrade", "post-upgrade")
}

func namesAny(annotation string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(annotation, ","), func(name string) bool { return slices.Contains(names, strings.TrimSpace(name)) })
}
