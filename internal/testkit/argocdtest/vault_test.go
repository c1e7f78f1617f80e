//go:build servers && linux

package argocdtest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// vaultPlugin has the name and the discovery of argocd-vault-plugin's own plugin.yaml. The program isn't packaged, so a
// script stands in for it, which fills one placeholder in base64 with a value that only the published env can give.
const vaultPlugin = `apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: argocd-vault-plugin}
spec:
  discover:
    find:
      command: [sh, -c, "find . -name '*.yaml' | xargs -I {} grep \"<path\\|avp\\.kubernetes\\.io\" {} | grep ."]
  generate:
    command:
      - sh
      - -c
      - |
        placeholder=$(printf '<path:kv/data/shop#password>' | base64)
        value=$(printf 'from-%s' "$ARGOCD_ENV_AVP_K8S_ROLE" | base64)
        find . -name '*.yaml' -o -name '*.yml' -o -name '*.json' | xargs sed "s|$placeholder|$value|"
`

const vaultSource = `path: chart, plugin: {name: argocd-vault-plugin-helm, env: [
    {name: HELM_VALUES, value: "password: <path:kv/data/shop#password>"}, {name: AVP_K8S_ROLE, value: shop}]}`

// fillsPlaceholders publishes a chart whose only placeholder is in base64, where the plugin's discovery can't see it.
func fillsPlaceholders(t *testing.T, argo argoCD) {
	argo.startPlugin(t, "argocd-vault-plugin", vaultPlugin)

	r := startRepository(t)
	r.git(t, "rm", "-r", "--quiet", ".")
	r.write(t, "chart/Chart.yaml", "{apiVersion: v2, name: vaulted, version: 1.0.0}")
	r.write(t, "chart/templates/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  password: {{ b64enc .Values.password }}\n")
	r.write(t, "apps/vaulted.yaml", fmt.Sprintf(pluginApplication, "vaulted", r.url, vaultSource))
	r.publish(t)
	if manifest := r.published(t, "clusters/home/vaulted/manifest.yaml"); strings.Contains(manifest, "<path:") {
		t.Fatalf("the placeholder should be only in base64:\n%s", manifest)
	}
	argo.kubectl(t, r.published(t, "argocd/clusters/home/vaulted.yaml"), "create", "-f", "-")

	servertest.Await(t, func() error {
		app := argo.applications(t)["vaulted"]
		if app.revision() != r.tip(t, "rendered") || app.tool() != "Plugin" {
			return errors.Join(errors.New("the plugin has not read the branch"), app.synced())
		}
		return app.synced()
	})
	expect(t, "the password", argo.kubectl(t, "", "get", "--namespace=vaulted", "secret/db", "--output=jsonpath={.data.password}"),
		base64.StdEncoding.EncodeToString([]byte("from-shop")))
}
