package kube_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
)

func TestChecksAroundPlaceholders(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dbs.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: DB, plural: dbs}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, required: [size], x-kubernetes-validations: [{rule: "!has(self.host) || self.host.endsWith('.example.com')"}],
      properties: {size: {type: integer}, host: {type: string}, tier: {type: string, enum: [a]}, extra: {type: object, required: [a], properties: {a: {type: string}}}}}}}}}]}}`
	deployment := func(spec, pod, container string) string {
		return "apiVersion: apps/v1, kind: Deployment, metadata: {name: §, labels: {a: §}}, spec: {selector: {matchLabels: {a: §}}, " + spec +
			"template: {metadata: {labels: {a: b}}, spec: {" + pod + "containers: [{name: a, image: §, " + container + "}]}}}"
	}
	for _, test := range []struct{ object, want string }{
		{deployment("replicas: §, paused: §, ", "", "imagePullPolicy: §, ports: [{containerPort: §}, {containerPort: §}]"), ""},
		{deployment("", "", "resources: {requests: {cpu: §, memory: 1Gi}, limits: {cpu: 100m, memory: §}}"), ""},
		{deployment("", "volumes: §, nodeSelector: §, ", "resources: §, env: §, volumeMounts: [{name: a, mountPath: /a}]"), ""},
		{deployment("replicas: §, ", "", "ports: [{containerPort: 70000}]"), "containerPort"},
		{deployment("replicas: §, ", "", "resources: {requests: {cpu: §, memory: 2Gi}, limits: {memory: 1Gi}}"), "requests"},
		{deployment("replicas: §, paused: maybe, ", "", ""), "spec.paused"},
		{deployment("replica: §, ", "", ""), "has no field spec.replica"},
		{deployment("replicas: <count>, ", "", ""), "spec.replicas"},
		{"apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: §, clusterIP: §, ports: [{name: a, port: §, nodePort: 30080}, {name: b, port: §}]}", ""},
		{"apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: §}, {host: Not_A_Host}]}", "rules[1].host"},
		{"apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: §}", ""},
		{"apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/tls, data: §", ""},
		{"apiVersion: v1, kind: Secret, metadata: {name: a}, data: {tls: §, tls.crt: '!'}", "data[tls.crt]"},
		{"apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {avp.kubernetes.io/path: a}}, data: {a: <b | base64encode>}", ""},
		{"apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {avp.kubernetes.io/ignore: 'true'}}, data: {a: §}", "data[a]"},
		{"apiVersion: example.com/v1, kind: DB, metadata: {name: §}, spec: {size: §, tier: §, extra: §}", ""},
		{"apiVersion: example.com/v1, kind: DB, metadata: {name: a}, spec: {size: 1, host: §}", ""},
		{"apiVersion: example.com/v1, kind: DB, metadata: {name: a}, spec: {size: §, tier: b}", "spec.tier"},
	} {
		var source kube.Source
		if strings.Contains(test.object, "kind: DB") {
			source.Definition = must(custom.ParseDefinition(must(yaml.YAMLToJSON([]byte(definition)))))
		}
		_, text := rulesOf(t, 34, "{"+strings.ReplaceAll(test.object, "§", `"<path:kv/a#b | jsonParse>"`)+"}", source)
		if strings.Count(text, "\n") != min(len(test.want), 1) || !strings.Contains(text, test.want) {
			t.Errorf("%s\ngot %q, want %q", test.object, text, test.want)
		}
	}
}
