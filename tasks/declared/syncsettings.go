package declared

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
)

// blockChain is a list of blocks that accept the same settings. A later block overrides an earlier one.
type blockChain []*hcl.Settings

func get[T hcl.Value](blocks blockChain, name string, value T) T {
	for _, block := range blocks {
		value = hcl.Get(block, name, value)
	}
	return value
}

// blockWith returns the block that sets name, or else the last block. An error about the setting is reported there.
func (c blockChain) blockWith(name string) *hcl.Settings {
	for _, block := range slices.Backward(c) {
		if block.Has(name) {
			return block
		}
	}
	return c[len(c)-1]
}

// syncDefaults are the defaults that differ between an app-of-apps and other Applications.
type syncDefaults struct {
	destination string
	syncOptions []string
	allowEmpty  bool
}

type syncPolicy struct {
	Automated   *automation `json:"automated,omitempty"`
	SyncOptions []string    `json:"syncOptions,omitempty"`
}

type automation struct {
	Prune      bool `json:"prune"`
	SelfHeal   bool `json:"selfHeal"`
	AllowEmpty bool `json:"allowEmpty,omitempty"`
}

// decodeSync reads app's destination, project, sync policy and metadata.
func (c blockChain) decodeSync(app *application.Application, defaults syncDefaults) {
	destination := get(c, "destination", defaults.destination)
	if app.Destination.Name = destination; strings.Contains(destination, "://") {
		app.Destination.Name, app.Destination.Server = "", destination
	}
	policy := syncPolicy{SyncOptions: get(c, "sync_options", defaults.syncOptions)}
	automated := &automation{get(c, "prune", false), get(c, "self_heal", false), defaults.allowEmpty}
	if get(c, "automated", true) {
		policy.Automated = automated
	}
	app.ArgoCD = application.ArgoCD{
		Project:           get(c, "project", "default"),
		Labels:            get[map[string]string](c, "labels", nil),
		Annotations:       get[map[string]string](c, "annotations", nil),
		Finalizers:        get[[]string](c, "finalizers", nil),
		IgnoreDifferences: get[json.RawMessage](c, "ignore_differences", nil),
	}
	app.ArgoCD.SyncPolicy, _ = json.Marshal(policy) // It has only strings and booleans.
	if destination == "" {
		c.blockWith("destination").Invalid("destination", "it can't be empty.")
	}
	c.checkArgoCD(app.ArgoCD)
}

// checkArgoCD reports what the API server would reject. No check task sees the manifests in the branch's argocd folder.
func (c blockChain) checkArgoCD(argo application.ArgoCD) {
	reject := func(setting, text string, reasons []string) {
		if len(reasons) > 0 {
			reason, _, _ := strings.Cut(reasons[0], " (e.g.")
			c.blockWith(setting).InvalidIn(setting, []string{text}, "Kubernetes would refuse %q: %s.", text, reason)
		}
	}
	reject("project", argo.Project, validation.IsDNS1123Subdomain(argo.Project))
	for _, key := range slices.Sorted(maps.Keys(argo.Labels)) {
		reject("labels", key, slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(argo.Labels[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(argo.Annotations)) {
		reject("annotations", key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	for _, finalizer := range argo.Finalizers {
		reject("finalizers", finalizer, validation.IsQualifiedName(finalizer))
	}
	type rule struct{ Kind string }
	var rules []rule
	if argo.IgnoreDifferences != nil && (json.Unmarshal(argo.IgnoreDifferences, &rules) != nil || slices.Contains(rules, rule{})) {
		c.blockWith("ignore_differences").Invalid("ignore_differences", "it must be a list of objects, each with a kind.")
	}
}
