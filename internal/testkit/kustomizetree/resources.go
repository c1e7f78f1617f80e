package kustomizetree

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// scalar picks YAML that versions 1.1 and 1.2 read differently, or that changes when it is decoded and encoded again.
func (g *generator) scalar() string {
	return pick(g, "plain", "off", "yes", "n", `"on"`, "true", "010", "0o17", "0x1F", "1e3", "1.10", "1_000", "1:30", "12345678901234567890", "3000000",
		"2001-02-03", `"2001-02-03"`, "~", `""`, `'it''s'`, `"tab\there"`, "héllo", "=")
}

// manifests are the texts of objects. NAME is the object's name, SCALAR any scalar, and CONFIG and ACCOUNT name other objects.
func manifests() []struct{ apiVersion, kind, rest string } {
	const pod = `  selector: {matchLabels: &labels {app: NAME}}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: ACCOUNT
      initContainers: [{name: init, image: busybox}]
      containers:
      - name: main
        image: nginx:1
        args: [SCALAR, "$(WHERE)"]
        env: [{name: A, value: "1"}]
        envFrom: [{configMapRef: {name: CONFIG}}]
      - {name: side, image: "registry.example:5000/tool:2"}
      volumes: [{name: v, image: {reference: "nginx:1"}}]
`
	return []struct{ apiVersion, kind, rest string }{
		{"apps/v1", "Deployment", "spec:\n  replicas: 1\n" + pod},
		{"apps/v1", "Deployment", "  annotations: {plain: SCALAR}\nspec:\n" + pod},
		{"apps/v1", "StatefulSet", "spec:\n  volumeClaimTemplates: [{metadata: {name: data}}]\n" + pod},
		{"v1", "Service", "  labels: {tier: web}\nspec:\n  selector: {app: web}\n  ports: [{name: http, port: 80}]\n"},
		{"v1", "ServiceAccount", ""},
		{"v1", "ServiceAccount", "  namespace: own\n"},
		{"v1", "ConfigMap", "data:\n  url: jobs/staging/mail\n  value: SCALAR\n  app.yaml: |\n    url: jobs/staging/mail\n  app.json: '{\"url\": \"a/b\", \"n\": 1.0}'\n"},
		{"v1", "ConfigMap", "data:\n  url: a/b\n  folded: >\n    one\n      two\n    three\n  kept: |+\n    text\n\n"},
		{"v1", "ConfigMap", "  annotations: {config.kubernetes.io/local-config: \"true\"}\ndata: {url: local/only}\n"},
		{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: ACCOUNT, namespace: default}]\n"},
		{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "spec: {failurePolicy: Fail}\n"},
		{"example.com/v1", "Thing", "spec:\n  base: &base {a: SCALAR, list: [1, null]}\n  more: {<<: *base, b: SCALAR}\n  configRef: CONFIG\n"},
	}
}

// manifest makes an object, and adds it to the folder's.
func (g *generator) manifest(f *folder) string {
	m := pick(g, manifests()...)
	o := object{m.apiVersion, m.kind, g.name(strings.ToLower(m.kind[:4]))}
	if g.risks(6) {
		o.name = "common"
	}
	config, _ := g.find(f, "ConfigMap")
	account, _ := g.find(f, "ServiceAccount")
	if !strings.Contains(m.rest, "  namespace:") {
		f.objects = append(f.objects, o)
	}
	return o.head() + strings.NewReplacer("NAME", o.name, "SCALAR", g.scalar(), "CONFIG", cmp.Or(config.name, "none"), "ACCOUNT", cmp.Or(account.name, "default")).Replace(m.rest)
}

// head is the start of the object's YAML, which ends inside its metadata.
func (o object) head() string {
	return "apiVersion: " + o.apiVersion + "\nkind: " + o.kind + "\nmetadata:\n  name: " + o.name + "\n"
}

func asList(manifest string) string {
	return "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimSuffix(manifest, "\n"), "\n", "\n  ") + "\n"
}

func (g *generator) addResources(f *folder) {
	for range 1 + g.IntN(3) {
		text := g.manifest(f)
		switch g.IntN(10) {
		case 0, 1:
			text = "# Two objects.\n---\n" + text + "--- # next\n" + g.manifest(f)
		case 2:
			text = asList(text)
		case 3:
			text += "---\n" + asList(g.manifest(f))
		case 4:
			if asJSON, err := yaml.YAMLToJSON([]byte(text)); err == nil {
				text = string(asJSON)
			}
		}
		f.add("resources", g.put(f, "objects", text))
	}
}

func (g *generator) addGenerators(f *folder) {
	before := &folder{objects: slices.Clone(f.objects)}
	for g.oneIn(3) {
		g.addChart(f)
	}
	for g.oneIn(3) {
		kind, field := "ConfigMap", "configMapGenerator"
		if g.oneIn(4) {
			kind, field = "Secret", "secretGenerator"
		}
		args := fields{"name": g.name("generated"), "literals": []string{"url=from/literal", g.name("key") + "=" + g.scalar()}}
		// Only a generator that runs after a chart can merge with its ConfigMap.
		isPlugin, among := g.oneIn(4), before
		if isPlugin && f.fields["generators"] == nil || g.takesRisks {
			among = f
		}
		if old, ok := g.find(among, kind); ok && g.oneIn(2) {
			args["name"], args["behavior"] = old.name, pick(g, "merge", "replace")
		} else {
			f.objects = append(f.objects, object{"v1", kind, args["name"].(string)})
		}
		if g.oneIn(3) {
			args["files"] = []string{pick(g, "", "renamed=") + g.put(f, "data", "a: &a [1]\nb: *a\n")}
		}
		if g.oneIn(4) {
			args["envs"] = []string{g.put(f, "variables", "# comment\nA=1\nB=\"two words\"\n")}
		}
		if g.oneIn(4) {
			args["options"] = fields{"disableNameSuffixHash": g.oneIn(2), "immutable": g.oneIn(2), "annotations": fields{"made": "here"}}
		}
		if !isPlugin {
			f.add(field, args)
			continue
		}
		args["metadata"] = fields{"name": args["name"]}
		g.addPlugin(f, "generators", kind+"Generator", args)
	}
	if g.oneIn(10) {
		f.fields["generatorOptions"] = fields{"labels": fields{"generated": "yes"}, "disableNameSuffixHash": g.oneIn(2)}
	}
}

// addPlugin configures a built-in plugin: inline, in a file, or in a folder that patches it.
func (g *generator) addPlugin(f *folder, field, kind string, config fields) {
	config["apiVersion"], config["kind"] = "builtin", kind
	if config["metadata"] == nil {
		config["metadata"] = fields{"name": g.name("plugin")}
	}
	switch text := toYAML(config); g.IntN(4) {
	case 0:
		f.add(field, text)
	case 1:
		dir := g.name("plugins")
		inner := &folder{dir: path.Join(f.dir, dir), fields: fields{}}
		inner.add("resources", g.put(inner, "plugin", text))
		if kind == chartGenerator {
			inner.add("patches", fields{"target": fields{"kind": kind}, "patch": "- {op: add, path: /namespace, value: patched}"})
			inner.fields["commonAnnotations"] = fields{"config.kubernetes.io/local-config": "true"}
		}
		g.files[path.Join(inner.dir, "kustomization.yaml")] = toYAML(inner.fields)
		f.add(field, dir)
	default:
		f.add(field, g.put(f, "plugin", text))
	}
}
