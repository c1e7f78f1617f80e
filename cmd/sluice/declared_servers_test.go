//go:build servers

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

func TestDeclaredChartsComeFromARealRegistry(t *testing.T) {
	host, s := credentialstest.StartRegistry(t), newScratch(t)
	for name, version := range map[string]string{"traefik": "41.3.0", "shop": "1.4.0"} {
		s.Exec("helm", "push", s.packChart(name, version, echoTemplate), "oci://"+host+"/mirror",
			"--username=ci", "--password=hunter2", "--insecure-skip-tls-verify")
	}
	s.Write("sluice.hcl", fmt.Sprintf(`
		module "traefik" {
		  repository    = "oci://%[1]s/mirror"
		  ingress_class = { name = "edge" }
		}
		application "shop" {
		  helm {
		    repository = "%[1]s/mirror"
		    chart      = "shop"
		    version    = "^1"
		    values     = { size = 2 }
		  }
		  resources = { "example.com/v1" = { Echo = { given = { values = { merged = true } } } } }
		}`, host))
	s.commit()
	login := credentialstest.File(t, map[string]string{"url": host, "enableOCI": "true", "insecure": "true", "username": "ci", "password": "hunter2"})
	s.ExpectSameObjects("the output", s.Exec("sluice", "render", "--var", "credentials="+login), `
apiVersion: example.com/v1
kind: Echo
metadata: {name: given}
chart: traefik-41.3.0
release: traefik
namespace: traefik
values: {ingressClass: {enabled: true, isDefaultClass: true, name: edge}}
---
apiVersion: example.com/v1
kind: Echo
metadata: {name: given}
chart: shop-1.4.0
release: shop
namespace: shop
values: {size: 2, merged: true}
`)
}

// controllerTemplate has what makes a bootstrap hard, in the worst order: a webhook that refuses all, an object before
// its definition, a Pod before its account and its class, and no namespace anywhere.
const controllerTemplate = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: {{ .Release.Namespace }}, name: absent}}
    rules: [{apiGroups: [argoproj.io], apiVersions: ["*"], resources: ["*"], operations: [CREATE]}]
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: platform}
---
apiVersion: v1
kind: Pod
metadata: {generateName: init-, annotations: {helm.sh/hook: pre-install}}
spec: {serviceAccountName: init, priorityClassName: urgent, containers: [{name: init, image: example.com/init}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: init, annotations: {helm.sh/hook: pre-install}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
{{- range list "Application" "AppProject" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: {{ lower . }}s.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: {{ . }}, plural: {{ lower . }}s}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
{{- end }}
`

func TestABootstrapAppliesToAnEmptyCluster(t *testing.T) {
	s := newScratch(t)
	s.Env = append(s.Env, "KUBECONFIG="+kubetest.Start(t).Kubeconfig, "SLUICE_VAR_repo_url=https://git.example.com/ops.git")
	s.packChart("argo-cd", "10.1.1", controllerTemplate)
	s.packChart("flannel", "v0.28.9", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: network}")
	s.Write("fleet/east.yaml", "revision: main")
	s.Write("sluice.hcl", fmt.Sprintf(`
		app_of_apps {}
		bootstrap {}
		module "argocd" {
		  repository = %[1]q
		  namespace  = "gitops"
		}
		module "flannel" {
		  repository = %[1]q
		}
		application "later" {
		  resources = { v1 = { ConfigMap = { later = {} } } }
		}`, s.serveCharts()))
	s.commit()

	// Apply twice, as a user would who isn't sure that the first attempt worked.
	for range 2 {
		for _, app := range []string{"bootstrap-crds-east", "bootstrap-east"} {
			s.Write("step.yaml", s.Exec("sluice", "render", "--app", app))
			s.Exec("kubectl", "apply", "--server-side", "--filename=step.yaml")
			s.Exec("kubectl", "wait", "--for=condition=established", "--timeout=2m", "crd", "--all")
		}
	}
	for query, want := range map[string]string{
		"application/apps-east -n gitops -o jsonpath={.spec.source.repoURL},{.spec.source.targetRevision},{.spec.source.path}": "https://git.example.com/ops.git,rendered,clusters/east/apps-east",
		"appproject,pod,secret -n gitops -o name": "appproject.argoproj.io/platform pod/init-bootstrap secret/cluster-east",
		"configmap -n kube-flannel -o name":       "configmap/network",
		"namespace later --ignore-not-found":      "",
	} {
		if got := strings.Join(strings.Fields(s.Exec("kubectl", strings.Fields("get "+query)...)), " "); got != want {
			t.Errorf("kubectl get %s: got %q, want %q", query, got, want)
		}
	}
}
