package appproject

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestWhichApplicationsAnImageUpdaterSelects(t *testing.T) {
	app := &application.Application{Name: "web-prod", ArgoCD: application.ArgoCD{Labels: map[string]string{"team": "shop"}}}
	for _, test := range []struct {
		namespace, ref string
		want           bool
	}{
		{"argocd", "{namePattern: 'web-*'}", true},
		{"", "{namePattern: web-prod}", true},
		{"other", "{namePattern: '*'}", false},
		{"argocd", "{namePattern: 'db-*'}", false},
		{"argocd", "{namePattern: '*', labelSelectors: {matchLabels: {team: shop}}}", true},
		{"argocd", "{namePattern: '*', labelSelectors: {matchExpressions: [{key: team, operator: NotIn, values: [shop]}]}}", false},
		{"argocd", "{namePattern: '*', useAnnotations: true}", false},
	} {
		documents, err := manifest.ParseStream([]byte("apiVersion: argocd-image-updater.argoproj.io/v1alpha1\nkind: ImageUpdater\n" +
			"metadata: {name: u, namespace: '" + test.namespace + "'}\nspec: {applicationRefs: [" + test.ref + "]}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := parseImageUpdater(manifest.Object{Document: documents[0]}).selects(app, "argocd"); got != test.want {
			t.Errorf("%s in %q selects it: %t, want %t", test.ref, test.namespace, got, test.want)
		}
	}
}
