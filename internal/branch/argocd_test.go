package branch

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestAnApplicationIsPublishedAsArgoCDWouldLeaveIt(t *testing.T) {
	for _, test := range []struct {
		manifest, parent, text string
		wantText               bool
	}{
		{manifest: `{"spec": {"syncPolicy": {}}}`, text: "syncPolicy"},
		{manifest: `{"spec": {"syncPolicy": {"syncOptions": [], "automated": null}}}`, text: "syncPolicy"},
		{manifest: `{"spec": {"syncPolicy": {"automated": {}}}}`, text: "automated: {}", wantText: true},
		{manifest: `{"spec": {"syncPolicy": {"retry": {}}}}`, text: "retry: {}", wantText: true},
		{manifest: `{"spec": {"syncPolicy": {"managedNamespaceMetadata": {}}}}`, text: "managedNamespaceMetadata: {}", wantText: true},
		{manifest: `{"spec": {"syncPolicy": {"syncOptions": ["Validate=false"]}}}`, text: "Validate=false", wantText: true},
		{manifest: `{"spec": {"project": ""}}`, text: "project: default", wantText: true},
		{manifest: `{"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}}`, text: "refresh"},
		{manifest: `{"metadata": {"annotations": {"argocd.argoproj.io/hydrate": "normal"}}}`, text: "hydrate"},
		// A parent of the user's gets its child as it is written.
		{manifest: `{"spec": {"syncPolicy": {}}}`, parent: "root", text: "syncPolicy: {}", wantText: true},
	} {
		app := &application.Application{Name: "web", Cluster: &application.Cluster{Name: "c"}, Parent: test.parent}
		app.ArgoCD.Manifest = []byte(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", ` + test.manifest[1:])
		document, err := Layout{}.ArgoApplication(app)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(string(document.YAML), test.text); got != test.wantText {
			t.Errorf("%s has %q: %t, want %t:\n%s", test.manifest, test.text, got, test.wantText, document.YAML)
		}
	}
}
