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
	return NamesHook(strings.ToLower(annotation), "test", "test-success")
}

// IsUnusedTest reports whether the object is a Helm test that Argo CD never applies, so that leaving it out changes nothing.
// Argo CD does apply a test that is also a hook of a sync or of a deletion.
func (d *Document) IsUnusedTest() bool {
	if !IsHelmTest(d.Hook) {
		return false
	}
	helm, argo := d.hooks()
	if !IsHelmTest(helm) || NamesDeleteHook(helm, argo) || namesArgoPhase(argo) {
		return false
	}
	// Helm's phases count only if Argo CD's annotation names none that a sync knows.
	return NamesHook(argo, "Skip") || !NamesHook(helm, "pre-install", "post-install", "pre-upgrade", "post-upgrade")
}

// IsSkipped reports whether the object tells Argo CD not to apply it.
func (d *Document) IsSkipped() bool {
	if d.Hook == "" {
		return false
	}
	_, argo := d.hooks()
	return NamesHook(argo, "Skip") && !namesArgoPhase(argo)
}

// IsDeleteHook reports whether Argo CD runs the object when its Application is deleted.
func (d *Document) IsDeleteHook() bool {
	return d.Hook != "" && NamesDeleteHook(d.hooks())
}

// NamesDeleteHook is IsDeleteHook for the values of Helm's and Argo CD's hook annotations.
func NamesDeleteHook(helm, argo string) bool {
	return NamesHook(helm, "pre-delete", "post-delete") || NamesHook(argo, "PreDelete", "PostDelete")
}

func (d *Document) hooks() (helm, argo string) {
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	_ = json.Unmarshal(d.JSON, &object) // An annotation that isn't a string can't name a hook.
	return object.Metadata.Annotations[helmHook], object.Metadata.Annotations[argoHook]
}

func namesArgoPhase(annotation string) bool {
	return NamesHook(annotation, "PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete")
}

// NamesHook reports whether the value of a hook annotation lists any of the names.
func NamesHook(annotation string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(annotation, ","), func(name string) bool { return slices.Contains(names, strings.TrimSpace(name)) })
}
