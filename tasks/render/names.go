package render

import (
	"fmt"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// usedNames detects two Applications that would share a folder on the branch, or a name in Argo CD.
type usedNames struct {
	mu    sync.Mutex
	byKey map[nameKey]*application.Application
}

type nameKey struct{ cluster, instance, name string }

// add records app's name. If it is already used, add returns the other Application and a finding to report on both.
func (u *usedNames) add(app *application.Application) (*application.Application, finding.Finding) {
	u.mu.Lock()
	defer u.mu.Unlock()
	// Folders that differ only in case are one folder on Windows and macOS.
	name := strings.ToLower(app.Name)
	keys := []nameKey{{cluster: strings.ToLower(app.Cluster.Name), name: name}, {instance: app.Cluster.Instance, name: name}}
	for _, key := range keys {
		if other := u.byKey[key]; other != nil {
			first, second, remedy := describeOrigin(other), describeOrigin(app), "Rename one of the elements or clusters."
			if app.Line > 0 || other.Line > 0 {
				remedy = "Rename one of the blocks."
			}
			if app.ArgoCD.Manifest != nil || other.ArgoCD.Manifest != nil {
				first, second = "one from "+other.File, "one from "+app.File
				remedy = "Rename one. If the files are alternatives, or are for different Argo CD instances, choose among them with argocd_paths."
			}
			return other, finding.Errorf("application-repeated", "two Applications are named %s: %s, and %s", app.Name, min(first, second), max(first, second)).
				At(min(app.File, other.File), 0).Fix("%s", remedy)
		}
	}
	for _, key := range keys {
		u.byKey[key] = app
	}
	return nil, finding.Finding{}
}

func describeOrigin(app *application.Application) string {
	if app.Line > 0 {
		return fmt.Sprintf("the block at %s:%d on %s", app.File, app.Line, app.Cluster.Name)
	}
	return app.Origin() + " on " + app.Cluster.Name
}
