//go:build servers && linux

package argocdtest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// asPod puts the service account's files at their usual path in a Pod, inside the sidecar's own mount namespace.
const asPod = `account=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /var/run && mkdir -p $account && cp "$1" $account/ca.crt && printf %s "$2" > $account/token &&
exec argocd --config-dir-path="$3" --loglevel=warn`

// startSidecar runs argocd-cmp-server with the plugin.yaml that is shipped, and returns its cache folder.
func (c *cluster) startSidecar(t *testing.T) (cache string) {
	t.Helper()
	config, err := filepath.Abs("../../../deploy/argocd-plugin")
	check(t, err)
	server, err := url.Parse(c.Config.Host)
	check(t, err)
	cache = t.TempDir()
	servertest.Serve(t, []string{
		"ARGOCD_BINARY_NAME=argocd-cmp-server", "ARGOCD_PLUGINSOCKFILEPATH=" + c.plugins, "SLUICE_CACHE_DIR=" + cache,
		"SLUICE_LOOKUP_IN_CLUSTER=true", "KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port(),
	}, "unshare", "--mount", "sh", "-c", asPod, "sh", c.Config.CAFile, c.Config.BearerToken, config)
	servertest.Await(t, func() error {
		_, err := os.Stat(filepath.Join(c.plugins, "sluice-v1.sock"))
		return err
	})
	return cache
}

const (
	pluginSet = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: files, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - git: {repoURL: %[1]q, revision: HEAD, files: [{path: "apps/shop/*.yaml"}]}
  template:
    metadata: {name: '{{.path.filename | trimSuffix ".yaml"}}'}
    spec:
      project: default
      destination: {name: home, namespace: "{{.path.basename}}"}
      syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
      source:
        repoURL: %[1]q
        targetRevision: HEAD
        path: "{{.path.path}}"
        plugin:
          name: sluice-v1
          env: [{name: SLUICE_CMP_TEMPLATE_INPUT, value: "{{.path.filename}}"}, {name: TOKEN, value: hunter2}]
          parameters: [{name: cluster, string: home}]
`
	pluginApplication = `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  project: default
  destination: {name: home, namespace: %[1]s}
  syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
  source: {repoURL: %q, targetRevision: HEAD, %s}
`
	pluginFile = `{apiVersion: v1, kind: ConfigMap, metadata: {name: till}, data: {opens: early}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: probe}
spec:
  source: {repoURL: %q, path: charts/probe}
`
	probeTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  minor: {{ .Capabilities.KubeVersion.Minor | quote }}
  argo: {{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application" | quote }}
  uid: {{ (lookup "v1" "Namespace" "" "argocd").metadata.uid }}
`
)

func TestArgoCDSyncsThroughThePlugin(t *testing.T) {
	t.Parallel()
	home, r := startCluster(t, "home"), startRepository(t)
	cache := home.startSidecar(t)
	argo := startArgoCD(t, home)

	r.write(t, "apps/shop/till.yaml", fmt.Sprintf(pluginFile, r.url))
	r.write(t, "apps/shop/shelf.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: shelf}}")
	r.write(t, "charts/probe/Chart.yaml", "{apiVersion: v2, name: probe, version: 1.0.0}")
	r.write(t, "charts/probe/templates/map.yaml", probeTemplate)
	r.write(t, "apps/found/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: found}}")
	r.write(t, "apps/parent/found.yaml", fmt.Sprintf(pluginApplication, "found", r.url, "path: apps/found"))
	r.push(t)
	home.kubectl(t, fmt.Sprintf(pluginSet, r.url)+fmt.Sprintf(pluginApplication, "parent", r.url, "path: apps/parent")+
		fmt.Sprintf(pluginApplication, "web", r.url, "path: ., plugin: {parameters: [{name: application, string: web-prod-east}]}"), "create", "-f", "-")

	tools := map[string]string{}
	servertest.Await(t, func() error {
		applications := argo.applications(t)
		for _, name := range []string{"till", "shelf", "web", "parent", "found"} {
			if err := applications[name].synced(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			tools[name] = applications[name].tool()
		}
		return nil
	})
	expect(t, "the tools", tools, map[string]string{"till": "Plugin", "shelf": "Plugin", "web": "Plugin", "parent": "Directory", "found": "Plugin"})
	get := func(namespace, object, fields string) string {
		return home.kubectl(t, "", "get", "--namespace="+namespace, object, "--output=jsonpath="+fields)
	}
	owners := `{range .items[*]}{.metadata.name}={.metadata.annotations.argocd\.argoproj\.io/tracking-id} {end}`
	expect(t, "each file's objects", get("shop", "configmaps", owners), "probe=till:/ConfigMap:shop/probe shelf=shelf:/ConfigMap:shop/shelf till=till:/ConfigMap:shop/till")
	_, version, _ := strings.Cut(home.kubectl(t, "", "get", "--raw=/version"), `"minor": "`)
	minor, _, _ := strings.Cut(version, `"`)
	expect(t, "the chart's capabilities and lookup", get("shop", "configmap/probe", "{.data.minor} {.data.argo} {.data.uid}"), minor+" true "+get("argocd", "namespace/argocd", "{.metadata.uid}"))
	if image, rendered := home.web(t, ".spec.template.spec.containers[0].image"), run(t, exec.Command("sluice", "-C", r.dir, "render", "--app=web-prod-east")); image == "" || !strings.Contains(rendered, image) {
		t.Fatalf("the named Application has the image %q, and should be:\n%s", image, rendered)
	}

	// A failed check stops only its own Application, and prunes nothing.
	r.write(t, "apps/shop/till.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: till}, date: {opens: late}}")
	r.write(t, "apps/shop/shelf.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: rack}}")
	r.push(t)
	servertest.Await(t, func() error {
		if status := fmt.Sprint(argo.applications(t)["till"].Status); !strings.Contains(status, "error[schema-") {
			// Without a refresh, Argo CD treats the failure as temporary and hides it for three minutes.
			home.kubectl(t, "", "annotate", "--namespace=argocd", "--overwrite", "application/till", "argocd.argoproj.io/refresh=normal")
			return fmt.Errorf("till doesn't show the finding: %s", status)
		}
		if names := get("shop", "configmaps", "{.items[*].metadata.name}"); names != "probe rack till" {
			return fmt.Errorf("the ConfigMaps are %s", names)
		}
		return nil
	})
	expect(t, "the held object", get("shop", "configmap/till", "{.data.opens}"), "early")

	log, err := os.ReadFile(filepath.Join(cache, "logs", "till.log"))
	check(t, err)
	if text := string(log); !strings.Contains(text, "ARGOCD_ENV_TOKEN=***") || !strings.Contains(text, "exit status 0") || strings.Contains(text, "hunter2") {
		t.Fatalf("the log is:\n%s", log)
	}

	t.Run("argocd-vault-plugin fills what is published", func(t *testing.T) { fillsPlaceholders(t, argo) })
}
