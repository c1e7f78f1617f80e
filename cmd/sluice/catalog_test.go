package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/modules"
)

// echoTemplate renders the values and release settings that a chart received.
const echoTemplate = `
apiVersion: example.com/v1
kind: Echo
metadata: {name: given}
chart: {{ .Chart.Name }}-{{ .Chart.Version }}
release: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
values: {{ toJson .Values }}
`

// packChart writes a chart of one template to the folder site, and returns its path.
func (s *scratch) packChart(name, version, template string) string {
	s.Helper()
	archive, err := chartutil.Save(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: chart.APIVersionV2, Name: name, Version: version},
		Templates: []*chart.File{{Name: "templates/all.yaml", Data: []byte(template)}},
	}, s.Path("site"))
	s.Check(err)
	return archive
}

// serveCharts makes a Helm repository of the charts packed so far, and returns its URL.
func (s *scratch) serveCharts() string {
	s.Helper()
	index, err := repo.IndexDirectory(s.Path("site"), "")
	s.Check(err)
	s.Check(index.WriteFile(s.Path("site/index.yaml"), 0o644))
	server := httptest.NewServer(http.FileServer(http.Dir(s.Path("site"))))
	s.Cleanup(server.Close)
	return server.URL
}

// mapping is a test case: the settings of a module block, and the output that they must produce.
type mapping struct {
	module string
	// option is the one under test. If it is empty, the case tests the defaults.
	option, settings string
	// want is YAML that the output must contain: objects by kind and name, with "values" for short. A null stands for absence.
	want string
}

const (
	gatewayDomain = `domain = "apps.example.com"`
	nfsShare      = `enable = true, server = "nfs.example.com", share = "/export"`
)

func defaultMappings() []mapping {
	return []mapping{
		{"argocd", "", "", `{Echo/given: {chart: argo-cd-10.1.1, release: argocd, namespace: argocd},
			values: {server: {ingress: {enabled: false, ingressClassName: "", hostname: null}}, repoServer: null}}`},
		{"cilium", "", "", `{Echo/given: {chart: cilium-1.20.0, release: cilium, namespace: kube-system},
			values: {ipam: {mode: cluster-pool, operator: {clusterPoolIPv4PodCIDRList: [10.0.0.0/8], clusterPoolIPv6PodCIDRList: ["fd00::/104"]}},
			eni: {enabled: false}, ipv4: {enabled: true}, ipv6: {enabled: false}, policyEnforcementMode: default, policyAuditMode: false,
			hubble: {tls: {auto: {method: cronJob}}}}}`},
		{"cloudflare-operator", "", "", `{ServiceAccount/pinned: {metadata: {namespace: cloudflare-operator}}}`},
		{"csi-driver-nfs", "", "", `{Echo/given: {chart: csi-driver-nfs-4.13.4, release: csi-driver-nfs, namespace: kube-system},
			values: {driver: {name: nfs.csi.k8s.io}}, StorageClass/nfs-csi: null}`},
		{"flannel", "", "", `{Echo/given: {chart: flannel-v0.28.9, release: flannel, namespace: kube-flannel},
			values: {podCidr: 10.244.0.0/16, podCidrv6: "", flannel: {backend: vxlan, backendPort: 0}},
			Namespace/kube-flannel: {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}}`},
		{"k8s-gateway", "", gatewayDomain, `{Echo/given: {chart: k8s-gateway-3.7.2, release: k8s-gateway, namespace: k8s-gateway}}`},
		{"sops-secrets-operator", "", "", `{Echo/given: {chart: sops-secrets-operator-0.28.0, release: sops-secrets-operator, namespace: sops-secrets-operator},
			values: {secretsAsFiles: null, extraEnv: null}}`},
		{"tailscale-operator", "", "", `{Echo/given: {chart: tailscale-operator-1.102.3, release: tailscale-operator, namespace: tailscale-operator}}`},
		{"traefik", "", "", `{Echo/given: {chart: traefik-41.3.0, release: traefik, namespace: traefik},
			values: {ingressClass: {enabled: true, isDefaultClass: true, name: traefik}}}`},
	}
}

func optionMappings() []mapping {
	class := func(more string) string { return "storage_class = { " + nfsShare + more + " }" }
	return []mapping{
		{"argocd", "ingress.enable", `ingress = { enable = true }`, `values: {server: {ingress: {enabled: true}}}`},
		{"argocd", "ingress.ingress_class", `ingress = { ingress_class = "edge" }`, `values: {server: {ingress: {ingressClassName: edge}}}`},
		{"argocd", "ingress.hosts", `ingress = { hosts = ["a.example.com", "b.example.com"] }`,
			`values: {global: {domain: a.example.com}, server: {ingress: {enabled: false, hostname: a.example.com, extraHosts: [{name: b.example.com, path: /}]}}}`},
		{"argocd", "plugin.enable", `plugin = { enable = true, image = "example.com/sluice:1" }`, `values: {repoServer: {extraContainers: [{name: sluice}]}}`},
		{"argocd", "plugin.image", `plugin = { enable = true, image = "example.com/sluice:2" }`, `values: {repoServer: {extraContainers: [{image: "example.com/sluice:2"}]}}`},

		{"cilium", "ipam_mode", `ipam_mode = "kubernetes"`, `values: {ipam: {mode: kubernetes}, eni: {enabled: false}}`},
		{"cilium", "ipam_mode", `ipam_mode = "eni"`, `values: {ipam: {mode: eni}, eni: {enabled: true}}`},
		{"cilium", "pod_cidrs", `pod_cidrs = ["10.1.0.0/16", "10.2.0.0/16"]`, `values: {ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.1.0.0/16, 10.2.0.0/16]}}}`},
		{"cilium", "pod_cidrs_v6", `pod_cidrs_v6 = ["fd01::/104"]`, `values: {ipam: {operator: {clusterPoolIPv6PodCIDRList: ["fd01::/104"]}}}`},
		{"cilium", "enable_ipv4", "enable_ipv4 = false\nenable_ipv6 = true", `values: {ipv4: {enabled: false}}`},
		{"cilium", "enable_ipv6", `enable_ipv6 = true`, `values: {ipv4: {enabled: true}, ipv6: {enabled: true}}`},
		{"cilium", "policy_enforcement_mode", `policy_enforcement_mode = "always"`, `values: {policyEnforcementMode: always}`},
		{"cilium", "policy_audit_mode", `policy_audit_mode = true`, `values: {policyAuditMode: true}`},
		{"cilium", "values", "ipam_mode = \"kubernetes\"\nvalues = { ipam = { operator = { clusterPoolIPv4MaskSize = 25 } }, policyAuditMode = true }",
			`values: {ipam: {mode: kubernetes, operator: {clusterPoolIPv4MaskSize: 25, clusterPoolIPv4PodCIDRList: [10.0.0.0/8]}}, policyAuditMode: true}`},

		{"cloudflare-operator", "namespace", `namespace = "tunnels"`, `ServiceAccount/pinned: {metadata: {namespace: tunnels}}`},
		{"cloudflare-operator", "version", `version = "main"`, `{ServiceAccount/pinned: null, ServiceAccount/newest: {}}`},

		{"csi-driver-nfs", "driver_name", "driver_name = \"nfs.example.com\"\n" + class(""), `{values: {driver: {name: nfs.example.com}}, StorageClass/nfs-csi: {provisioner: nfs.example.com}}`},
		{"csi-driver-nfs", "storage_class.enable", class(""), `StorageClass/nfs-csi: {provisioner: nfs.csi.k8s.io, reclaimPolicy: Delete, volumeBindingMode: Immediate, mountOptions: null}`},
		{"csi-driver-nfs", "storage_class.server", class(""), `StorageClass/nfs-csi: {parameters: {server: nfs.example.com}}`},
		{"csi-driver-nfs", "storage_class.share", class(""), `StorageClass/nfs-csi: {parameters: {share: /export}}`},
		{"csi-driver-nfs", "storage_class.name", class(`, name = "shared"`), `{StorageClass/shared: {}, StorageClass/nfs-csi: null}`},
		{"csi-driver-nfs", "storage_class.reclaim_policy", class(`, reclaim_policy = "Retain"`), `StorageClass/nfs-csi: {reclaimPolicy: Retain}`},
		{"csi-driver-nfs", "storage_class.volume_binding_mode", class(`, volume_binding_mode = "WaitForFirstConsumer"`), `StorageClass/nfs-csi: {volumeBindingMode: WaitForFirstConsumer}`},
		{"csi-driver-nfs", "storage_class.mount_options", class(`, mount_options = ["nfsvers=4.1"]`), `StorageClass/nfs-csi: {mountOptions: [nfsvers=4.1]}`},

		{"flannel", "pod_cidr", `pod_cidr = "10.1.0.0/16"`, `values: {podCidr: 10.1.0.0/16}`},
		{"flannel", "pod_cidr_v6", `pod_cidr_v6 = "fd01::/56"`, `values: {podCidrv6: "fd01::/56"}`},
		{"flannel", "backend", `backend = "wireguard"`, `values: {flannel: {backend: wireguard}}`},
		{"flannel", "backend_port", `backend_port = 4789`, `values: {flannel: {backendPort: 4789}}`},
		{"flannel", "namespace", `namespace = "kube-system"`, `{Namespace/kube-system: null, Namespace/kube-flannel: null}`},

		{"k8s-gateway", "domain", `domain = "other.example.com"`, `values: {domain: other.example.com}`},

		{"sops-secrets-operator", "age_key_secret", `age_key_secret = "age-keys"`, `values: {secretsAsFiles: [{name: keys, mountPath: /var/lib/sops/age, secretName: age-keys}],
			extraEnv: [{name: SOPS_AGE_KEY_FILE, value: /var/lib/sops/age/keys.txt}]}`},

		{"traefik", "ingress_class.enable", `ingress_class = { enable = false }`, `values: {ingressClass: {enabled: false, enable: null}}`},
		{"traefik", "ingress_class.is_default_class", `ingress_class = { is_default_class = false }`, `values: {ingressClass: {isDefaultClass: false}}`},
		{"traefik", "ingress_class.name", `ingress_class = { name = "edge" }`, `values: {ingressClass: {name: edge}}`},
	}
}

// commonMappings are those of the settings that every module has.
func commonMappings(base mapping) []mapping {
	with := func(option, settings, want string) mapping {
		return mapping{base.module, option, base.settings + "\n" + settings, want}
	}
	extra := with("extra_yamls", `extra_yamls = ["{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"]`, `ConfigMap/extra: {}`)
	if base.module == "cloudflare-operator" {
		return []mapping{extra}
	}
	return []mapping{
		extra,
		with("name", `name = "renamed"`, `Echo/given: {release: renamed}`),
		with("namespace", `namespace = "elsewhere"`, `Echo/given: {namespace: elsewhere}`),
		with("values", `values = { mine = true }`, `values: {mine: true}`),
		with("version", "chart = \"fork\"\nversion = \"0.0.1\"", `Echo/given: {chart: fork-0.0.1}`),
	}
}

// contains reports whether got has every field of want. Lists must be equally long.
func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, isMap := got.(map[string]any)
		for key, value := range want {
			isMap = isMap && contains(fields[key], value)
		}
		return isMap
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, contains)
	}
	return reflect.DeepEqual(got, want)
}

func (s *scratch) commit() {
	s.Helper()
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	s.Exec("git", "add", "--all")
	s.Exec("git", "commit", "--quiet", "--message", "test")
}

// mirrorOfCloudflare has that module's pinned tag, and a later commit.
func mirrorOfCloudflare(t *testing.T) string {
	s := newScratch(t)
	s.Write("config/default/kustomization.yaml", "namespace: upstream\nresources: [account.yaml]")
	s.Write("config/default/account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: pinned}")
	s.commit()
	s.Exec("git", "tag", "v0.13.1")
	s.Write("config/default/account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: newest}")
	s.commit()
	return "file://" + s.Dir
}

// renderMappings renders each on a cluster of its own, from mirrors, and returns the outputs in the shape of want.
func renderMappings(t *testing.T, mappings []mapping) (outputs []map[string]any) {
	s := newScratch(t)
	for name, version := range map[string]string{
		"argo-cd": "10.1.1", "cilium": "1.20.0", "csi-driver-nfs": "4.13.4", "flannel": "v0.28.9", "k8s-gateway": "3.7.2",
		"sops-secrets-operator": "0.28.0", "tailscale-operator": "1.102.3", "traefik": "41.3.0", "fork": "0.0.1",
	} {
		s.packChart(name, version, echoTemplate)
	}
	charts, others := s.serveCharts(), map[string]string{"cloudflare-operator": mirrorOfCloudflare(t)}
	var config strings.Builder
	for i, m := range mappings {
		s.Write(fmt.Sprintf("fleet/c%03d.yaml", i), "revision: main")
		fmt.Fprintf(&config, "module %q {\nclusters = [\"c%03d\"]\nrepository = %q\n%s\n}\n", m.module, i, cmp.Or(others[m.module], charts), m.settings)
	}
	s.Write("sluice.hcl", config.String())
	s.commit()
	for _, stream := range strings.Split(s.Exec("sluice", "render"), "# Application ")[1:] {
		output := map[string]any{}
		for _, text := range s.ObjectsIn("#" + stream) {
			var object map[string]any
			s.Check(json.Unmarshal([]byte(text), &object))
			output[fmt.Sprintf("%s/%s", object["kind"], object["metadata"].(map[string]any)["name"])] = object
			if object["kind"] == "Echo" {
				output["values"] = object["values"]
			}
		}
		outputs = append(outputs, output)
	}
	if len(outputs) != len(mappings) {
		t.Fatalf("%d Applications of %d blocks", len(outputs), len(mappings))
	}
	return outputs
}

func TestEachOptionOfTheCatalogHasItsEffect(t *testing.T) {
	t.Parallel()
	mappings := slices.Concat(defaultMappings(), optionMappings())
	for _, base := range defaultMappings() {
		mappings = append(mappings, commonMappings(base)...)
	}
	defaults := map[string]map[string]any{}
	for i, output := range renderMappings(t, mappings) {
		m := mappings[i]
		var want map[string]any
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(m.want, "\t", " ")), &want); err != nil {
			t.Fatalf("%s %s: %v", m.module, m.option, err)
		}
		if !contains(output, want) {
			t.Errorf("%s with %s\n got: %v\nwant: %v", m.module, m.settings, output, want)
		}
		if m.option == "" {
			defaults[m.module] = output
		} else if contains(defaults[m.module], want) {
			t.Errorf("%s gives %s without %s too", m.module, m.want, m.option)
		}
	}
}

func TestEachOptionOfTheCatalogIsTested(t *testing.T) {
	catalog, err := modules.LoadCatalog()
	if err != nil {
		t.Fatal(err)
	}
	mappings := slices.Concat(defaultMappings(), optionMappings())
	for _, module := range catalog {
		var expect func(name string, below []*hcl.Option)
		expect = func(name string, below []*hcl.Option) {
			isTried := slices.ContainsFunc(mappings, func(m mapping) bool { return m.module == module.Catalog && m.option == name })
			if !isTried && (name == "" || below == nil) {
				t.Errorf("%s has no mapping for %s", module.Catalog, cmp.Or(name, "its defaults"))
			}
			for _, option := range below {
				expect(strings.TrimPrefix(name+"."+option.Name, "."), option.Options)
			}
		}
		expect("", module.Options)
	}
}

func TestTheCatalogsPageIsCurrent(t *testing.T) {
	const page = "docs/catalog.md"
	if projectFiles(t, page)[page] != newScratch(t).Exec("sluice", "modules", "--format", "markdown") {
		t.Errorf("run: sluice modules --format markdown > %s", page)
	}
}
