package declared

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// part returns a rendered Application that deploys to namespace.
func part(t *testing.T, namespace string, documents ...string) task.Result {
	t.Helper()
	parsed, err := manifest.ParseStream([]byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	result := task.Result{App: &application.Application{Destination: application.Destination{Namespace: namespace}}}
	for _, document := range parsed {
		result.Objects = append(result.Objects, manifest.Object{Document: document})
	}
	return result
}

func object(apiVersion, kind, metadata string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}", apiVersion, kind, metadata)
}

func TestJoin(t *testing.T) {
	crd := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: widgets.example.com") +
		"\nspec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}}"
	hook := func(name, annotation, phases string) string {
		return object("batch/v1", "Job", fmt.Sprintf("name: %s, annotations: {%s: %q}", name, annotation, phases))
	}
	mixed := []task.Result{
		part(t, "web",
			object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "name: hook"),
			object("argoproj.io/v1alpha1", "Application", "name: apps"),
			object("example.com/v1", "Widget", "name: w"),
			object("apps/v1", "Deployment", "name: z"),
		),
		part(t, "web", object("apps/v1", "Deployment", "name: a"), object("v1", "ServiceAccount", "name: a"), crd),
	}
	for _, test := range []struct {
		name     string
		parts    []task.Result
		onlyCRDs bool
		want     []string
	}{
		{name: "install order", parts: mixed, want: []string{
			"Namespace /web", "CustomResourceDefinition /widgets.example.com", "ServiceAccount web/a", "Deployment web/z", "Deployment web/a",
			"Widget /w", "Application web/apps", "ValidatingWebhookConfiguration /hook",
		}},
		{name: "only CRDs and namespaces", parts: mixed, onlyCRDs: true, want: []string{"Namespace /web", "CustomResourceDefinition /widgets.example.com"}},
		{
			name: "each part has its own default namespace",
			parts: []task.Result{
				part(t, "b", object("v1", "Secret", "name: one"), object("v1", "Secret", "name: two, namespace: c")),
				part(t, "a", object("v1", "Secret", "name: three")),
			},
			want: []string{"Namespace /a", "Namespace /b", "Namespace /c", "Secret b/one", "Secret c/two", "Secret a/three"},
		},
		{
			name: "no namespace is added that exists or is unused",
			parts: []task.Result{
				part(t, "web", object("v1", "Secret", "name: one"), object("v1", "Namespace", "name: web")),
				part(t, "kube-system", object("v1", "Secret", "name: two")),
				part(t, "unused", object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: role")),
			},
			want: []string{"Namespace /web", "Secret web/one", "Secret kube-system/two", "ClusterRole /role"},
		},
		{
			name:  "generateName becomes a name",
			parts: []task.Result{part(t, "default", object("batch/v1", "Job", "generateName: migrate-"))},
			want:  []string{"Job default/migrate-bootstrap"},
		},
		{
			name: "only hooks that run at installation",
			parts: []task.Result{part(t, "default",
				hook("install", "helm.sh/hook", "pre-upgrade, post-install"), hook("upgrade", "helm.sh/hook", "pre-upgrade"),
				hook("delete", "helm.sh/hook", "pre-delete"), hook("test", "helm.sh/hook", "test"),
				hook("presync", "argocd.argoproj.io/hook", "PreSync"), hook("failed", "argocd.argoproj.io/hook", "SyncFail"),
			)},
			want: []string{"Job default/install", "Job default/presync"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			objects, err := join(test.parts, "sluice.hcl", test.onlyCRDs)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, o := range objects {
				got = append(got, o.Kind+" "+o.Namespace+"/"+o.Name)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
