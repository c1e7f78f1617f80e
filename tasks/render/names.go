package render

import (
	"fmt"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// claims notices two Applications that would be one: on the branch, or to Argo CD.
type claims struct {
	mu     sync.Mutex
	byName map[claim]*application.Application
}

type claim struct{ cluster, instance, name string }

func newClaims() *claims { return &claims{byName: map[claim]*application.Application{}} }

// claim returns the Application that got there first, if any, and the finding for both.
func (c *claims) claim(app *application.Application) (*application.Application, finding.Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Folders that differ only in case are one folder on Windows and macOS.
	name := strings.ToLower(app.Name)
	keys := []claim{{cluster: strings.ToLower(app.Cluster.Name), name: name}, {instance: app.Cluster.Instance, name: name}}
	for _, key := range keys {
		if rival := c.byName[key]; rival != nil {
			first, second, remedy := describe(rival), describe(app), "Rename one of the elements or clusters."
			if app.Line > 0 || rival.Line > 0 {
				remedy = "Give a block another name."
			}
			if app.ArgoCD.Manifest != nil || rival.ArgoCD.Manifest != nil {
				first, second = "one from "+rival.File, "one from "+app.File
				remedy = "Rename one. If the files are alternatives, or are for different Argo CD instances, choose among them with argocd_paths."
			}
			return rival, finding.Errorf("application-repeated", "two Applications are named %s: %s, and %s", app.Name, min(first, second), max(first, second)).
				At(min(app.File, rival.File), 0).Fix("%s", remedy)
		}
	}
	for _, key := range keys {
		c.byName[key] = app
	}
	return nil, finding.Finding{}
}

func describe(app *application.Application) string {
	if app.Line > 0 {
		return fmt.Sprintf("the block at %s:%d on %s", app.File, app.Line, app.Cluster.Name)
	}
	return app.Origin() + " on " + app.Cluster.Name
}
