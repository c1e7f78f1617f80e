package leaks

import (
	"encoding/json"
	"slices"
	"strings"
)

// inputs are all that a command is given.
type inputs struct {
	// files have paths from the repository's root. Those outside it start with "../".
	files, env map[string]string
	// lookups are the clusters that have a lookup file. tools are the lines of the transformer's script.
	lookups, tools []string
}

// bed is what a plant writes to. At a stage without the secret, it leaves a harmless Application for the secret to be added to.
type bed struct {
	*planting
	*inputs
	trial  *trial
	marker *marker
	// guessable are the texts that hold the secret, and whose digests would give it away.
	guessable []string
}

// expand fills in a plant's text. @QUOTED@ is valid in YAML, JSON, Jsonnet and HCL.
func (b *bed) expand(text string) string {
	pairs := []string{"@APP@", b.app, "@KEY@", b.key, "@SERVER@", b.trial.server.URL, "@HOST@", b.trial.server.Listener.Addr().String(), "@REPO@", b.trial.repoURL()}
	if b.marker != nil {
		pairs = append(pairs, "@VALUE@", b.marker.value, "@QUOTED@", quote(b.marker.value), "@BASE64@", base64Of(b.marker.value))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return strings.TrimSpace(out.String())
}

func indent(spaces int, text string) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

// value is empty at a stage without the secret.
func (b *bed) value() string {
	if b.marker == nil {
		return ""
	}
	return b.marker.value
}

// always writes a file at every stage.
func (b *bed) always(name, text string) { b.files[b.expand(name)] = b.expand(text) }

// with writes a file only at the stages that have the secret.
func (b *bed) with(name, text string) {
	if b.marker != nil {
		b.always(name, text)
	}
}

// secret is like with, for a file that holds the secret.
func (b *bed) secret(name, text string) {
	b.exactly(name, b.saving.start+strings.ReplaceAll(b.expand(text), "\n", b.saving.lineEnd))
}

// exactly is like secret, for a file in which every byte counts.
func (b *bed) exactly(name, text string) {
	if b.with(name, text); b.marker != nil {
		b.guessable = append(b.guessable, b.expand(text))
	}
}

// extend writes a file that has more text at the stages with the secret.
func (b *bed) extend(name, text, more string) {
	if b.always(name, text); holdsSecret(more) {
		b.secret(name, text+more)
	} else {
		b.with(name, text+more)
	}
}

func holdsSecret(text string) bool {
	return strings.Contains(text, "@QUOTED@") || strings.Contains(text, "@VALUE@") || strings.Contains(text, "@BASE64@")
}

// encrypted writes a file with sops, which also gets the flags.
func (b *bed) encrypted(name, format, text string, flags ...string) {
	if b.isDecrypted = true; b.marker != nil {
		b.guessable = append(b.guessable, b.expand(text))
		b.with(name, strings.ReplaceAll(b.trial.encrypt(format, b.expand(text), flags), "\n", b.saving.lineEnd))
	}
}

const harmless = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: harmless}\ndata: {greeting: hello}\n"

func applicationYAML(name, destination string) string {
	return `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ` + name + `
  namespace: argocd
spec:
  project: default
  destination: {name: ` + destination + `, namespace: @APP@}
  source:
    repoURL: @REPO@
    targetRevision: main
    path: src/@APP@
`
}

// application writes the Application of the folder src/@APP@. source has more keys for its source.
func (b *bed) application(source string) {
	destination := "in-cluster"
	if slices.Contains(b.lookups, b.app) {
		destination = b.app
	}
	b.extend("apps/@APP@.yaml", applicationYAML("@APP@", destination), indent(4, source))
}

func (b *bed) directory(source string) {
	b.application(source)
	b.always("src/@APP@/harmless.yaml", harmless)
}

func (b *bed) kustomization(more string) {
	b.directory("")
	b.extend("src/@APP@/kustomization.yaml", "resources:\n- harmless.yaml\n", more)
}

const (
	secretHead     = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
	secretYAML     = secretHead + "stringData:\n  @KEY@: @QUOTED@\n"
	secretDataYAML = secretHead + "data:\n  @KEY@: @BASE64@\n"
	secretTemplate = secretHead + "data:\n  @KEY@: {{ .Values.@KEY@ | b64enc }}\n"
	valuesYAML     = "@KEY@: @QUOTED@\n"
	// workload has the usual annotation that restarts Pods when their Secret changes.
	workload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      containers:
        - name: web
          image: web:1.0
`
)

// emptyChart writes a chart that has no Secret.
func (b *bed) emptyChart() {
	b.always("src/@APP@/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
	b.always("src/@APP@/templates/harmless.yaml", harmless)
}

// chart writes a chart that puts its value into a Secret.
func (b *bed) chart() {
	b.emptyChart()
	b.with("src/@APP@/templates/secret.yaml", secretTemplate)
	b.with("src/@APP@/templates/workload.yaml", workload)
	b.guessable = append(b.guessable, b.expand(secretDataYAML))
}

// cluster writes a cluster of the fleet with one layer. Its only element puts the value into a Secret.
func (b *bed) cluster() {
	b.extend("fleet/@APP@.yaml", "revision: main\n", "valueFiles: [@APP@.yaml]\n")
}

// declared writes an application block. blocks are beside it at every stage.
func (b *bed) declared(blocks, content string) {
	start := blocks + "application \"@APP@\" {\n  clusters = [\"home\"]\n  extra_yamls = [" + quote(harmless) + "]\n"
	b.always("sluice.d/@APP@.hcl", start+"}\n")
	if text := start + indent(2, content) + "}\n"; holdsSecret(content) {
		b.secret("sluice.d/@APP@.hcl", text)
	} else {
		b.with("sluice.d/@APP@.hcl", text)
	}
}

// variable sets a sensitive variable, and returns its block.
func (b *bed) variable(settings string) string {
	if b.marker != nil {
		b.env["SLUICE_VAR_"+b.app] = b.marker.value
	}
	return "variable \"@APP@\" {\n  sensitive = true\n" + indent(2, settings) + "}\n"
}

// plugin writes an Application whose plugin runs a script, which the source branch has from the start.
func (b *bed) plugin(script, settings string) {
	b.always("apps/@APP@.yaml", applicationYAML("@APP@", "in-cluster")+"    plugin: {name: @APP@}\n")
	b.always("src/@APP@/harmless.txt", harmless)
	b.always("sluice.d/@APP@.hcl", "plugin \"@APP@\" {\n  command = [\"sh\", \"-c\", "+quote("cat harmless.txt; echo ---; "+script)+"]\n  inputs = []\n  pass_revision = false\n"+settings+"}\n")
}

// transformed makes the transformer run a command for this Application, on a file with the given text.
func (b *bed) transformed(command, text string) {
	b.directory("")
	b.exactly("extra/@APP@.txt", text)
	b.tools = append(b.tools, b.expand(`@APP@) file=extra/@APP@.txt; if [ -f $file ]; then `+command+`; fi ;;`))
}

// lookup writes a chart with one template, for a cluster that has the objects in a lookup file.
func (b *bed) lookup(template, objects string) {
	b.lookups = append(b.lookups, b.app)
	b.application("")
	b.emptyChart()
	b.always("lookups/@APP@.yaml", "items: []\n")
	b.secret("lookups/@APP@.yaml", objects)
	b.with("src/@APP@/templates/found.yaml", `{{ $found := (lookup "v1" "Secret" .Release.Namespace "db").data.@KEY@ }}`+"\n"+template)
}
