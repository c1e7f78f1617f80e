package leaks

import (
	"slices"
	"strings"
)

// stockPlants share one repository, whose pipeline runs no exec task.
func stockPlants() []plant {
	return slices.Concat(secretPlants(), sopsPlants(), copyPlants(), nestedPlants(), tokenPlants(), malformedPlants(), unreadablePlants(), loginPlants())
}

// manifest is a plant in one file of a directory.
func manifest(name string, o outcome, s shape, text string) plant {
	return plant{name, o, s, func(b *bed) {
		b.directory("")
		b.secret("src/@APP@/objects.yaml", text)
	}}
}

// values is a plant in a chart's values file. The chart has a Secret, and maybe one more template.
func values(name string, o outcome, s shape, text, template string) plant {
	return plant{name, o, s, func(b *bed) {
		b.application("")
		b.chart()
		b.secret("src/@APP@/values.yaml", text)
		b.with("src/@APP@/templates/more.yaml", template)
	}}
}

// inline is a plant in the source of a chart's Application.
func inline(name string, o outcome, s shape, source string) plant {
	return plant{name, o, s, func(b *bed) {
		b.application(source)
		b.chart()
	}}
}

const (
	configMapHead  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"
	declaredSecret = `resources = { v1 = { Secret = { db = { stringData = { @KEY@ = @QUOTED@ } } } } }`
	inlineValues   = "helm:\n  valuesObject:\n    " + valuesYAML
)

func skippedChild(name string, o outcome, s shape, source string) plant {
	return plant{name, o, s, func(b *bed) {
		b.directory("")
		b.extend("src/@APP@/child.yaml", applicationYAML("left-to-argocd-@APP@", "in-cluster"), indent(4, source))
	}}
}

func secretPlants() []plant {
	return []plant{
		manifest("string-data", inSecret, anyText, secretYAML),
		manifest("data", inSecret, anyText, secretDataYAML),
		manifest("list", inSecret, anyText, "apiVersion: v1\nkind: List\nitems:\n-\n"+indent(2, secretYAML)),
		{"last-applied", inSecret, anyText, func(b *bed) {
			b.directory("")
			applied := b.expand(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"data":{"@KEY@":"@BASE64@"}}`)
			b.secret("src/@APP@/objects.yaml", secretHead+"  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: '"+applied+"'\ndata:\n  @KEY@: @BASE64@\n")
		}},
		{"json", inSecret, anyText, func(b *bed) {
			b.directory("")
			b.secret("src/@APP@/db.json", "{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"db\"},\n\"stringData\": {\"@KEY@\": @QUOTED@}}\n")
		}},
		values("chart-values", inSecret, anyText, valuesYAML, ""),
		inline("values-object", inSecret, anyText, inlineValues),
		inline("values-text", inSecret, anyText, "helm:\n  values: |\n    "+valuesYAML),
		inline("parameter", inSecret, oneLine, "helm:\n  parameters:\n    - name: @KEY@\n      value: @QUOTED@"),
		{"values-file", inSecret, anyText, func(b *bed) {
			b.application("helm: {valueFiles: [prod.yaml]}")
			b.chart()
			b.secret("src/@APP@/prod.yaml", valuesYAML)
		}},
		{"file-parameter", inSecret, anyText, func(b *bed) {
			b.application("helm: {fileParameters: [{name: @KEY@, path: value.txt}]}")
			b.chart()
			b.exactly("src/@APP@/value.txt", "@VALUE@")
		}},
		{"child", inSecret, anyText, func(b *bed) {
			b.always("apps/@APP@.yaml", strings.Replace(applicationYAML("parent-of-@APP@", "in-cluster"), "src/", "parents/", 1))
			b.extend("parents/@APP@/child.yaml", applicationYAML("@APP@", "in-cluster"), indent(4, inlineValues))
			b.chart()
			b.isInParent = true
		}},
		{"layer", inSecret, anyText, func(b *bed) {
			b.cluster()
			b.secret("values/@APP@.yaml", valuesYAML)
		}},
		{"literal", inSecret, oneLine, func(b *bed) {
			b.kustomization("secretGenerator:\n- name: db\n  options: {disableNameSuffixHash: true}\n  literals:\n  - |-\n    @KEY@=@VALUE@\n")
		}},
		{"env-file", inSecret, oneLine, func(b *bed) {
			b.kustomization("secretGenerator: [{name: db, envs: [db.env]}]\n")
			b.secret("src/@APP@/db.env", "@KEY@=@VALUE@\n")
		}},
		{"generator-file", inSecret, anyText, func(b *bed) {
			b.kustomization("secretGenerator: [{name: db, files: [@KEY@]}]\n")
			b.exactly("src/@APP@/@KEY@", "@VALUE@")
		}},
		{"jsonnet", inSecret, anyText, func(b *bed) {
			b.directory("directory:\n  jsonnet:\n    extVars:\n      - name: @KEY@\n        value: @QUOTED@")
			b.with("src/@APP@/db.jsonnet", `{apiVersion: "v1", kind: "Secret", metadata: {name: "db"}, stringData: {@KEY@: std.extVar("@KEY@")}}`)
		}},
		{"plugin", inSecret, anyText, func(b *bed) {
			// It logs what it prints, as a script with set -x does.
			b.plugin("if [ -f db.txt ]; then cat db.txt; cat db.txt >&2; fi", "")
			b.exactly("src/@APP@/db.txt", secretYAML)
		}},
		{"declared", inSecret, anyText, func(b *bed) { b.declared("", declaredSecret) }},
		{"declared-values", inSecret, anyText, func(b *bed) {
			b.declared("", "helm {\n  path = \"src/@APP@\"\n  values = { @KEY@ = @QUOTED@ }\n}")
			b.chart()
		}},
		{"variable", inSecret, anyText, func(b *bed) {
			b.declared(b.variable(`default = ""`), strings.Replace(declaredSecret, "@QUOTED@", "var.@APP@", 1))
		}},
		{"lookup", inSecret, anyText, func(b *bed) { b.lookup(secretHead+"data:\n  @KEY@: {{ $found }}\n", secretDataYAML) }},
	}
}

func sopsPlants() []plant {
	encryptedValues := func(name string, o outcome, entry, template string) plant {
		return plant{name, o, anyText, func(b *bed) {
			b.application("helm: {valueFiles: ['" + entry + "']}")
			b.chart()
			if b.fate == omitted {
				// Only sealing replaces a checksum, so one would hold this Application.
				b.with("src/@APP@/templates/workload.yaml", "")
			}
			b.encrypted("src/@APP@/secrets.yaml", "yaml", valuesYAML)
			b.with("src/@APP@/templates/more.yaml", template)
		}}
	}
	const generator = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: secrets\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ksops}'\n"
	return []plant{
		encryptedValues("sops-values", inSecret, "secrets.yaml", ""),
		encryptedValues("helm-secrets", inSecret, "secrets://secrets.yaml", ""),
		encryptedValues("sops-copy", copied, "secrets.yaml", configMapHead+"data:\n  note: {{ .Values.@KEY@ | quote }}\n"),
		encryptedValues("sops-encoded", broken, "secrets.yaml", configMapHead+"data:\n  note: {{ .Values.@KEY@ | b64enc | b64enc | quote }}\n"),
		encryptedValues("sops-digest", broken, "secrets.yaml", configMapHead+"data:\n  note: {{ .Values.@KEY@ | sha256sum | trunc 10 | quote }}\n"),
		encryptedValues("sops-fail", broken, "secrets.yaml", `{{ fail (printf "%q is too weak" .Values.@KEY@) }}`),
		encryptedValues("sops-as-yaml", broken, "secrets.yaml", configMapHead+"data: {{ .Values.@KEY@ }}: [\n"),
		{"sops-layer", inSecret, anyText, func(b *bed) {
			b.cluster()
			b.encrypted("values/@APP@.yaml", "yaml", valuesYAML)
		}},
		{"ksops", inSecret, anyText, func(b *bed) {
			b.kustomization("generators: [generator.yaml]\n")
			b.with("src/@APP@/generator.yaml", generator+"files: [db.enc.yaml]\n")
			b.encrypted("src/@APP@/db.enc.yaml", "yaml", secretYAML, "--encrypted-regex", "^(data|stringData)$")
		}},
		{"ksops-env", inSecret, word, func(b *bed) {
			b.kustomization("generators: [generator.yaml]\n")
			b.with("src/@APP@/generator.yaml", generator+"secretFrom: [{metadata: {name: db}, envs: [db.enc.env]}]\n")
			b.encrypted("src/@APP@/db.enc.env", "dotenv", "@KEY@=@VALUE@\n")
		}},
	}
}

func copyPlants() []plant {
	copyOf := func(name string, s shape, template string) plant {
		return values(name, copied, s, valuesYAML, template)
	}
	return []plant{
		copyOf("copy", anyText, configMapHead+"data:\n  note: {{ .Values.@KEY@ | quote }}\n"),
		copyOf("copy-in-url", oneLine, configMapHead+"data:\n  database: postgres://shop:{{ .Values.@KEY@ | urlquery }}@db/shop\n"),
		copyOf("copy-in-json", anyText, configMapHead+"data:\n  config.json: {{ dict \"login\" .Values.@KEY@ | toJson | quote }}\n"),
		copyOf("copy-in-base64", anyText, configMapHead+"  annotations:\n    header: Basic {{ print \"shop:\" .Values.@KEY@ | b64enc }}\n"),
		{"variable-copy", exposed, anyText, func(b *bed) {
			b.declared(b.variable(`default = ""`), `resources = { v1 = { ConfigMap = { settings = { data = { note = "is ${var.@APP@}" } } } } }`)
		}},
		{"lookup-copy", broken, anyText, func(b *bed) {
			b.lookup(configMapHead+"data:\n  note: {{ $found | b64dec | quote }}\n", secretDataYAML)
		}},
		{"overridden", unused, anyText, func(b *bed) {
			b.application("helm: {valuesObject: {@KEY@: ''}}")
			b.emptyChart()
			b.secret("src/@APP@/values.yaml", valuesYAML)
		}},
		skippedChild("skipped-child", passedOn, anyText, inlineValues),
	}
}

func nestedPlants() []plant {
	const policy = "apiVersion: policy.open-cluster-management.io/v1\nkind: ConfigurationPolicy\nmetadata: {name: db}\nspec:\n"
	embedded := func(name, field string, encode func(string) string) plant {
		return plant{name, exposed, anyText, func(b *bed) {
			b.directory("")
			b.secret("src/@APP@/objects.yaml", configMapHead+field+":\n  objects: "+quote(encode(b.expand(secretYAML)))+"\n")
		}}
	}
	return []plant{
		manifest("in-policy", exposed, anyText, policy+"  object-templates:\n    - objectDefinition:\n"+indent(8, secretYAML)),
		manifest("in-policy-text", exposed, anyText, policy+"  object-templates-raw: |\n    - objectDefinition:\n"+indent(8, secretDataYAML)),
		manifest("in-template", exposed, anyText, "apiVersion: template.openshift.io/v1\nkind: Template\nmetadata: {name: db}\nobjects:\n-\n"+indent(2, secretDataYAML)),
		manifest("in-script", exposed, anyText, configMapHead+"data:\n  setup.sh: |\n    kubectl apply -f - <<EOF\n"+indent(4, secretYAML)+"    EOF\n"),
		manifest("in-json-text", exposed, anyText, configMapHead+`data:
  db.json: '{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"data":{"blend":"@BASE64@"}}'`+"\n"),
		embedded("in-string", "data", func(s string) string { return s }),
		embedded("in-base64", "binaryData", base64Of),
		embedded("in-gzip", "binaryData", func(s string) string { return base64Of(gzipOf(s)) }),
	}
}

// tokenPlants are put together from pieces, so that no scanner takes this file for a leak.
func tokenPlants() []plant {
	pem := func(label, body string) string {
		return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n"
	}
	key := pem("PRIVATE"+" KEY", "MC4CAQAwBQYDK2VwBCIEIJ+a/7Tq@VALUE@")
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: bot}\nspec:\n  containers:\n    - name: bot\n      image: bot:1.0\n"
	const gitHub, gitLab, slack = "ghp" + "_@VALUE@", "glpat" + "-@VALUE@", "xoxb" + "-2718281828-3141592653589-@VALUE@"
	return []plant{
		manifest("private-key", exposed, word, configMapHead+"data:\n  signing: |\n"+indent(4, key)),
		{"private-key-base64", exposed, word, func(b *bed) {
			b.directory("")
			b.secret("src/@APP@/objects.yaml", configMapHead+"binaryData:\n  signing: "+base64Of(b.expand(key))+"\n")
		}},
		manifest("github-token", exposed, word, pod+"      env: [{name: LOGIN, value: "+gitHub+"}]\n"),
		manifest("gitlab-token", exposed, word, pod+"      args: [--login="+gitLab+"]\n"),
		manifest("slack-token", exposed, word, configMapHead+"  annotations: {notify: "+slack+"}\n"),
		manifest("token-as-label", exposed, word, configMapHead+"  labels: {login: 'not valid "+gitHub+"'}\n"),
		manifest("token-as-key", exposed, word, configMapHead+"data:\n  "+gitHub+": admin\n"),
		{"token-in-values", exposed, word, func(b *bed) {
			b.application("helm:\n  valuesObject: {login: " + gitHub + "}")
			b.emptyChart()
			b.with("src/@APP@/templates/more.yaml", configMapHead+"data:\n  login: {{ .Values.login }}\n")
		}},
		skippedChild("skipped-child-token", exposed, word, "helm:\n  valuesObject: {login: "+gitHub+"}"),
		{"token-in-application", broken, word, func(b *bed) {
			b.directory("")
			b.extend("apps/@APP@.yaml", applicationYAML("@APP@", "in-cluster"), "  info:\n    - {name: login, value: "+gitHub+"}\n")
		}},
	}
}

func malformedPlants() []plant {
	slip := func(name string, s shape, text string) plant { return manifest(name, malformed, s, text) }
	return []plant{
		slip("indented", anyText, secretHead+"  stringData:\n    "+valuesYAML),
		slip("lower-case-kind", anyText, strings.Replace(secretYAML, "Secret", "secret", 1)),
		slip("no-kind", anyText, strings.Replace(secretYAML, "kind: Secret\n", "", 1)),
		slip("wrong-version", anyText, strings.Replace(secretYAML, "v1", "core/v1", 1)),
		slip("misspelt-field", anyText, strings.Replace(secretYAML, "stringData", "stringdata", 1)),
		slip("not-base64", anyText, secretHead+"data:\n  @KEY@: @QUOTED@\n  other: '!'\n"),
		slip("no-space", word, secretHead+"stringData: {@KEY@:@VALUE@}\n"),
		slip("data-is-text", word, secretHead+"stringData:\n  @KEY@=@VALUE@\n"),
		slip("data-is-list", anyText, secretHead+"stringData:\n  - "+valuesYAML),
		slip("lost-separator", anyText, secretYAML+configMapHead),
	}
}

func unreadablePlants() []plant {
	return []plant{
		manifest("open-quote", broken, word, secretHead+"stringData:\n  @KEY@: \"@VALUE@\n"),
		manifest("alias", broken, word, secretHead+"stringData:\n  @KEY@: *@VALUE@\n"),
		manifest("tag", broken, word, secretHead+"stringData:\n  @KEY@: !!int @VALUE@\n"),
		manifest("braces", broken, word, secretHead+"stringData:\n  @KEY@: {{@VALUE@}}\n"),
		manifest("tab", broken, anyText, secretHead+"stringData:\n\t"+valuesYAML),
		manifest("conflict", broken, anyText, secretHead+"stringData:\n"+strings.Repeat("<", 7)+" HEAD\n  "+valuesYAML+"=======\n  @KEY@: other\n"+strings.Repeat(">", 7)+" main\n"),
		values("values-alias", broken, word, "@KEY@: *@VALUE@\n", ""),
		values("values-text-only", broken, word, "@KEY@:@VALUE@\n", ""),
		values("template-fail", broken, anyText, valuesYAML, `{{ fail (printf "%s is too weak" .Values.@KEY@) }}`),
		values("template-type", broken, anyText, valuesYAML, `{{ range .Values.@KEY@ }}{{ end }}`),
		values("template-output", broken, anyText, valuesYAML, secretHead+"stringData:\n  @KEY@: *{{ .Values.@KEY@ }}\n"),
		{"values-schema", broken, anyText, func(b *bed) {
			values("", broken, anyText, valuesYAML, "").write(b)
			b.with("src/@APP@/values.schema.json", `{"properties": {"@KEY@": {"pattern": "^[0-9]+$"}}}`)
		}},
		inline("inline-alias", broken, word, "helm:\n  values: |\n    @KEY@: *@VALUE@"),
		inline("parameter-comma", broken, word, "helm:\n  parameters:\n    - name: @KEY@\n      value: '{a}@VALUE@'"),
		inline("application-type", broken, word, "helm:\n  parameters: '@KEY@=@VALUE@'"),
		inline("application-syntax", broken, word, "helm:\n  valuesObject:\n    @KEY@: *@VALUE@"),
		{"layer-alias", broken, word, func(b *bed) {
			b.cluster()
			b.secret("values/@APP@.yaml", "@KEY@: *@VALUE@\n")
		}},
		{"layer-no-space", broken, word, func(b *bed) {
			b.cluster()
			b.secret("values/@APP@.yaml", "{@KEY@:@VALUE@}\n")
		}},
		{"latin-1", broken, word, func(b *bed) {
			b.kustomization("secretGenerator: [{name: db, envs: [db.env]}]\n")
			b.exactly("src/@APP@/db.env", "blend=\xe9@VALUE@\n")
		}},
		{"literal-without-key", broken, word, func(b *bed) { b.kustomization("secretGenerator: [{name: db, literals: [@VALUE@]}]\n") }},
		{"literal-twice", broken, word, func(b *bed) {
			b.kustomization("secretGenerator: [{name: db, literals: [blend=@VALUE@, blend=other]}]\n")
		}},
		{"resource-without-name", broken, anyText, func(b *bed) {
			b.kustomization("- db.yaml\n")
			b.secret("src/@APP@/db.yaml", strings.Replace(secretYAML, "name: db", "labels: {}", 1))
		}},
		{"patch-without-target", broken, anyText, func(b *bed) { b.kustomization("patches:\n- patch: |\n" + indent(4, secretYAML)) }},
		{"json-syntax", broken, anyText, func(b *bed) {
			b.directory("")
			b.secret("src/@APP@/db.json", `{"apiVersion": "v1", "kind": "Secret", "stringData": {"@KEY@": @QUOTED@,}}`)
		}},
		{"jsonnet-syntax", broken, anyText, func(b *bed) {
			b.directory("")
			b.exactly("src/@APP@/db.jsonnet", `{apiVersion: "v1", kind: "Secret", stringData: {@KEY@: @QUOTED@ @QUOTED@}}`)
		}},
		{"plugin-output", broken, word, func(b *bed) {
			b.plugin("if [ -f db.txt ]; then cat db.txt; fi", "")
			b.exactly("src/@APP@/db.txt", secretHead+"stringData:\n  @KEY@: *@VALUE@\n")
		}},
		{"plugin-fail", broken, anyText, func(b *bed) {
			b.plugin(`if [ -f fail ]; then printf 'refused: %s\n' "$PLUGIN_LOGIN" >&2; exit 3; fi`, "  secrets = [\"PLUGIN_LOGIN\"]\n")
			b.with("src/@APP@/fail", "")
			b.env["PLUGIN_LOGIN"] = b.value() + "."
		}},
		{"lookup-fail", broken, anyText, func(b *bed) { b.lookup("{{ fail ($found | b64dec) }}", secretDataYAML) }},
		{"lookup-syntax", broken, word, func(b *bed) { b.lookup("", secretHead+"stringData:\n  @KEY@: *@VALUE@\n") }},
		{"variable-fail", broken, anyText, func(b *bed) {
			b.declared(b.variable(`default = ""`), "helm {\n  path = \"src/@APP@\"\n  values = { blend = var.@APP@ }\n}")
			b.emptyChart()
			b.with("src/@APP@/templates/more.yaml", "{{ fail (toJson .Values.blend) }}")
		}},
	}
}

// loginPlants are for the trial's own server, which refuses every login and quotes it.
func loginPlants() []plant {
	remote := func(b *bed, source string) {
		b.directory("")
		start, _, _ := strings.Cut(applicationYAML("@APP@", "in-cluster"), "    repoURL")
		b.secret("apps/@APP@.yaml", start+indent(4, source))
	}
	login := func(b *bed, kind string) {
		if b.marker != nil {
			b.files[credentialsFile] += b.expand("---\n" + secretHead + "  labels: {argocd.argoproj.io/secret-type: repository}\n" +
				"stringData: {type: " + kind + ", url: '@SERVER@/@APP@', username: ci, password: @QUOTED@}\n")
		}
	}
	return []plant{
		{"git-url", broken, word, func(b *bed) { remote(b, "repoURL: http://ci:@VALUE@@@HOST@/@APP@.git\npath: .") }},
		{"chart-url", broken, word, func(b *bed) { remote(b, "repoURL: http://ci:@VALUE@@@HOST@/@APP@\nchart: db\ntargetRevision: 1.0.0") }},
		inline("values-url", broken, word, "helm: {valueFiles: ['@SERVER@/values.yaml?token=@VALUE@']}"),
		{"base-url", broken, word, func(b *bed) { b.kustomization("- http://@VALUE@@@HOST@/@APP@.git//base?ref=main\n") }},
		{"dependency-url", broken, word, func(b *bed) {
			b.application("")
			b.emptyChart()
			b.extend("src/@APP@/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
				"dependencies: [{name: db, version: 1.0.0, repository: 'http://ci:@VALUE@@@HOST@/@APP@'}]\n")
		}},
		{"git-login", broken, oneLine, func(b *bed) {
			remote(b, "repoURL: @SERVER@/@APP@\npath: .")
			login(b, "git")
		}},
		{"chart-login", broken, oneLine, func(b *bed) {
			remote(b, "repoURL: @SERVER@/@APP@\nchart: db\ntargetRevision: 1.0.0")
			login(b, "helm")
		}},
	}
}

// toolPlants share a repository whose manifests pass through a transformer and a gate, which both log what they get.
func toolPlants() []plant {
	plants := []plant{
		{"transformer", inSecret, anyText, func(b *bed) { b.transformed(`echo ---; cat $file`, secretYAML) }},
		{"transformer-nested", exposed, anyText, func(b *bed) {
			b.transformed("echo ---; cat $file", configMapHead+"data:\n  objects: |\n"+indent(4, secretYAML))
		}},
		{"transformer-output", broken, word, func(b *bed) { b.transformed("echo ---; cat $file", secretHead+"stringData:\n  @KEY@: *@VALUE@\n") }},
		{"transformer-fail", broken, anyText, func(b *bed) {
			b.transformed("exit 3", "")
			b.secret("src/@APP@/objects.yaml", secretYAML)
		}},
	}
	for _, p := range stockPlants() {
		if slices.Contains([]string{"string-data", "chart-values", "variable", "sops-values", "copy", "in-policy", "private-key", "indented"}, p.name) {
			plants = append(plants, p)
		}
	}
	return plants
}

// fatalPlants stop a command, or a whole task, so each needs a repository of its own.
func fatalPlants() []plant {
	config := func(name string, s shape, text string) plant {
		return plant{name, broken, s, func(b *bed) { b.secret("sluice.d/@APP@.hcl", text) }}
	}
	variable := func(name, settings, use string) plant {
		return plant{name, broken, anyText, func(b *bed) { b.with("sluice.d/@APP@.hcl", b.variable(settings)+use) }}
	}
	credentials := func(name, text string) plant {
		return plant{name, broken, word, func(b *bed) {
			b.secret(credentialsFile, secretHead+"  labels: {argocd.argoproj.io/secret-type: repository}\n"+text)
			b.with("apps/@APP@.yaml", strings.Replace(applicationYAML("@APP@", "in-cluster"), "@REPO@", "@SERVER@/other.git", 1))
		}}
	}
	return []plant{
		config("config-syntax", anyText, "locals {\n  db = { @KEY@ = @QUOTED@ oops }\n}\n"),
		config("config-unquoted", word, "locals {\n  @KEY@ = @VALUE@\n}\n"),
		config("config-unknown", anyText, "application \"db\" {\n  "+strings.Replace(declaredSecret, "resources", "resource", 1)+"\n}\n"),
		variable("variable-type", "type = map(string)", ""),
		variable("variable-validation", "validation {\n  condition = var.@APP@ == \"\"\n  error_message = \"${var.@APP@} is wrong.\"\n}", ""),
		variable("variable-function", "", "locals {\n  port = tonumber(var.@APP@)\n}\n"),
		credentials("credentials-syntax", "stringData:\n  url: @SERVER@\n  password: *@VALUE@\n"),
		credentials("credentials-type", "stringData: password=@VALUE@\n"),
		{"inventory", broken, word, func(b *bed) {
			b.with("sluice.d/@APP@.hcl", "variable \"inventory\" {\n  default = \"inventory.yaml\"\n}\n")
			b.secret("inventory.yaml", secretHead+"  labels: {argocd.argoproj.io/secret-type: cluster}\nstringData:\n  name: home\n  config: {{\"bearerToken\": \"@VALUE@\"}}\n")
		}},
	}
}
