package appproject

import (
	"encoding/json"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// imageUpdater is an ImageUpdater object. Like a project, it may be rendered anywhere, and decides whether an Application can be published.
type imageUpdater struct {
	Metadata struct{ Name, Namespace string }
	Spec     struct{ ApplicationRefs []applicationRef }

	file string
}

type applicationRef struct {
	NamePattern    string
	LabelSelectors metav1.LabelSelector
	// UseAnnotations leaves the choice to each Application's annotations, which are checked where it is read.
	UseAnnotations bool
}

func parseImageUpdater(o manifest.Object) imageUpdater {
	u := imageUpdater{file: o.File}
	_ = json.Unmarshal(o.JSON, &u) // What can't be read selects nothing.
	return u
}

// selects takes the namespace of the Application object. Either namespace may be unknown.
func (u imageUpdater) selects(app *application.Application, namespace string) bool {
	if u.Metadata.Namespace != "" && namespace != "" && u.Metadata.Namespace != namespace {
		return false
	}
	return slices.ContainsFunc(u.Spec.ApplicationRefs, func(ref applicationRef) bool {
		isNamed, _ := path.Match(ref.NamePattern, app.Name)
		selector, err := metav1.LabelSelectorAsSelector(&ref.LabelSelectors)
		return isNamed && !ref.UseAnnotations && err == nil && selector.Matches(labels.Set(app.ArgoCD.Labels))
	})
}

// CheckImageUpdaters returns an error if an ImageUpdater selects an Application that has a source for it to edit.
func (r *Registry) CheckImageUpdaters(app *application.Application) []finding.Finding {
	for _, u := range r.settingsOf(memberOf(app)).imageUpdaters {
		if len(app.Sources) > 0 && u.selects(app, namespaceOf(app)) {
			return []finding.Finding{argoapp.ImageUpdaterError().At(u.file, 0).About("ImageUpdater/" + u.Metadata.Name)}
		}
	}
	return nil
}
