package postrender

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestUnfilledPlaceholders(t *testing.T) {
	const (
		settings = "apiVersion: v1, kind: ConfigMap, data: {a: §}"
		child    = "apiVersion: argoproj.io/v1alpha1, kind: Application, "
	)
	fromManifest := application.ArgoCD{Manifest: []byte("{}")}
	for _, test := range []struct {
		argo         application.ArgoCD
		object, want string
	}{
		{fromManifest, settings, "data.a"},
		{application.ArgoCD{Plugin: &application.Plugin{}}, settings, ""},
		{fromManifest, child + "spec: {sources: [{helm: {values: §}}]}", ""},
		{fromManifest, child + "spec: {info: [{value: §}]}", "spec.info.0.value"},
		{application.ArgoCD{}, child + "spec: {source: {helm: {values: §}}}", "spec.source.helm.values"},
		{application.ArgoCD{}, child + "spec: {source: {plugin: {env: [{value: §}]}}}", ""},
	} {
		documents, err := manifest.ParseStream([]byte("{" + strings.ReplaceAll(test.object, "§", "'<path:kv/a#b>'") + "}"))
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, f := range (Stage{}).unfilled(Input{App: &application.Application{ArgoCD: test.argo}, Objects: []manifest.Object{{Document: documents[0]}}}) {
			got, _, _ = strings.Cut(f.Message, " ")
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.object, got, test.want)
		}
	}
}
