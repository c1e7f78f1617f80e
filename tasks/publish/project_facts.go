package publish

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// projectFacts implements appproject.Facts for one Application.
type projectFacts struct {
	*projectGate
	of *gatedApp
}

func (f projectFacts) Resources() []outline.Resource { return f.of.Resources() }

func (f projectFacts) Target() application.Target {
	if f.of.app.Target != (application.Target{}) {
		return f.of.app.Target
	}
	if cluster, err := f.inventory().Find(f.of.app.Destination, f.deps.ArgoCD); err == nil {
		return cluster.Target()
	}
	return application.Target{Name: f.of.app.Destination.Name, Server: f.of.app.Destination.Server}
}

func (f projectFacts) IsNamespaced(group, kind string) appproject.Answer {
	if answer := appproject.IsKnownNamespaced(group, kind); answer != appproject.Maybe {
		return answer
	}
	groupKind := schema.GroupKind{Group: group, Kind: kind}
	isCluster, isKnown := f.scopes()[groupKind]
	for i := 0; i < len(f.definitions) && !isKnown; i++ {
		if document := f.definitions[i].Definition(f.of.app, groupKind); document != nil {
			var scope outline.Scope
			scope, isKnown = outline.ScopeIn(document)
			isCluster = scope.IsCluster
		}
	}
	switch {
	case !isKnown:
		return appproject.Maybe
	case isCluster:
		return appproject.No
	}
	return appproject.Yes
}

func (f projectFacts) CheckSource(s application.Source, signing *appproject.Signing, publicKeys []string) []finding.Finding {
	return f.signatures.checkSource(s, f.of.Trees, signing, publicKeys)
}

func (f projectFacts) CheckBranch(signing *appproject.Signing) []finding.Finding {
	return f.signatures.branchKey.check(signing)
}
