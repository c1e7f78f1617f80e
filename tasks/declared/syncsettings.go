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

// localServer is the cluster that Argo CD itself runs in.
const localServer = "https://kubernetes.default.svc"

// chain is blocks that have the same settings, weakest first.
type chain []*hcl.Settings

func get[T hcl.Value](blocks chain, name string, value T) T {
	for _, block := range blocks {
		value = hcl.Get(block, name, value)
	}
	return value
}

// setting returns the block to blame for a setting.
func (c chain) setting(name string) *hcl.Settings {
	for _, block := range slices.Backward(c) {
		if block.Has(name) {
			return block
		}
	}
	return c[len(c)-1]
}

// delivery is the defaults that differ between kinds of Application.
type delivery struct {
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

// deliver reads where and how Argo CD syncs app.
func (c chain) deliver(app *application.Application, defaults delivery) {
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
		c.setting("destination").Invalid("destination", "it can't be empty.")
	}
	c.checkArgoCD(app.ArgoCD)
}

// checkArgoCD finds what the API server would refuse. No gate sees the branch's argocd folder.
func (c chain) checkArgoCD(argo application.ArgoCD) {
	refuse := func(setting, text string, reasons []string) {
		if len(reasons) > 0 {
			reason, _, _ := strings.Cut(reasons[0], " (e.g.")
			c.setting(setting).InvalidIn(setting, []string{text}, "Kubernetes would refuse %q: %s.", text, reason)
		}
	}
	refuse("project", argo.Project, validation.IsDNS1123Subdomain(argo.Project))
	for _, key := range slices.Sorted(maps.Keys(argo.Labels)) {
		refuse("labels", key, slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(argo.Labels[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(argo.Annotations)) {
		refuse("annotations", key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	for _, finalizer := range argo.Finalizers {
		refuse("finalizers", finalizer, validation.IsQualifiedName(finalizer))
	}
	type rule struct{ Kind string }
	var rules []rule
	if argo.IgnoreDifferences != nil && (json.Unmarshal(argo.IgnoreDifferences, &rules) != nil || slices.Contains(rules, rule{})) {
		c.setting("ignore_differences").Invalid("ignore_differences", "it must be a list of objects, each with a kind.")
	}
}
