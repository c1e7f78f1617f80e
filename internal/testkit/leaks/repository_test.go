package leaks

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const credentialsFile = "../credentials.yaml"

const configuration = `
variable "lookup_files" {
  default = { @LOOKUPS@ }
}

sealed_secrets {
  certificate  = "sealing.pem"
  applications = ["*-sealed*"]
}

waiver {
  rule         = "secret-data"
  applications = ["*-omitted*"]
  objects      = ["Secret/db*"]
  omit         = true
  reason       = "The cluster gets it another way."
}

pipeline "hydrate" {
  task "fetch" "source" {}
  task "cascade" "fleet" {
    source = task.source
  }
  task "argocd" "argocd" {
    source  = task.source
    paths   = ["apps"]
    parents = ["parent-of-*", "skipped-child-*"]
    skip    = ["left-to-argocd-*"]
  }
  task "declared" "blocks" {
    source = task.source
    fleet  = task.fleet
  }
  task "render" "manifests" {
    applications = [task.fleet, task.argocd, task.blocks]
  }
  @TOOLS@
  task "validate" "schemas" {
    manifests = task.@LAST@
  }
  task "policy" "@NAME@" {
    manifests = task.@LAST@
    paths     = ["policies"]
  }
  task "publish" "branch" {
    manifests         = task.@LAST@
    require           = [task.schemas, task.@NAME@]
    hydrator_metadata = true
    file_per          = "@FILE_PER@"
  }
}
`

const toolTasks = `task "exec" "transform" {
    role      = "transformer"
    manifests = task.manifests
    inputs    = ["extra"]
    command   = ["sh", "extra/transform.sh"]
  }
  task "exec" "gate" {
    manifests = task.transform
    severity  = "warning"
    command   = ["sh", "-c", "cat >&2; ! grep -q 'kind: Secret' rendered/manifest.yaml"]
  }`

// careless is a policy that quotes each Secret and checksum. Its warnings are also stored beside the branch.
const careless = `package main

warn contains sprintf("look at %v", [object.remove(input, ["metadata"])]) if lower(input.kind) == "secret"

warn contains sprintf("restarts on %v", [input.spec.template.metadata.annotations]) if input.kind == "Deployment"

warn contains sprintf("%s is %s", [key, base64.decode(value)]) if {
	input.kind == "Secret"
	some key, value in input.data
}
`

const elementTemplate = `{{ with .Values.password | default .Values.blend }}
` + secretHead + `stringData:
  login: {{ quote . }}
{{ end }}
`

// inputsAt writes every plant, and what the plants share.
func (t *trial) inputsAt(s stage) *inputs {
	in := &inputs{files: map[string]string{credentialsFile: ""}, env: map[string]string{}}
	for _, p := range t.plantings {
		b := &bed{planting: p, inputs: in, trial: t, marker: p.at(s)}
		if p.write(b); b.marker != nil && p.isPrivate() {
			for _, text := range append(b.guessable, b.value(), b.value()+"\n", base64Of(b.value())) {
				t.digests.addDigests(p, text)
			}
		}
	}
	if in.files[credentialsFile] != "" {
		in.env["SLUICE_VAR_credentials"] = filepath.Join(t.clone, credentialsFile)
	}

	// The controls are one Application that is published, and one that has an error. Their value changes in the working tree.
	value := "first"
	if s >= workingTree {
		value = t.controls[controlValue]
	}
	good := &bed{planting: &planting{app: t.controls[controlName]}, inputs: in, trial: t}
	good.application("")
	good.emptyChart()
	good.always("src/@APP@/values.yaml", "greeting: "+value+"\n")
	good.always("src/@APP@/templates/settings.yaml", configMapHead+"data:\n  greeting: {{ .Values.greeting }}\n")
	bad := &bed{planting: &planting{app: "bad-" + t.controls[controlName]}, inputs: in, trial: t}
	bad.directory("")
	bad.always("src/@APP@/settings.yaml", configMapHead+"unknown: field\n")

	var lookups []string
	for _, cluster := range in.lookups {
		lookups = append(lookups, quote(cluster)+` = "lookups/{cluster}.yaml"`)
	}
	tools, last := "", "manifests"
	if len(in.tools) > 0 {
		tools, last = toolTasks, "transform"
		in.files["extra/transform.sh"] = "cat\ncat rendered/manifest.yaml >&2\ncase $SLUICE_APPLICATION in\n" + strings.Join(in.tools, "\n") + "\nesac\n"
	}
	maps.Copy(in.files, map[string]string{
		"sluice.hcl": strings.NewReplacer("@LOOKUPS@", strings.Join(lookups, ", "), "@TOOLS@", tools, "@LAST@", last,
			"@NAME@", t.controls[controlName], "@FILE_PER@", t.filePer).Replace(configuration),
		"sealing.pem":                    t.certificate,
		"policies/careless.rego":         careless,
		"fleet/home.yaml":                "revision: main\n",
		"stack/db/Chart.yaml":            "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"stack/db/templates/secret.yaml": elementTemplate,
		"stack/db/templates/plain.yaml":  harmless,
	})
	return in
}

// moveTo puts a stage's files in the working tree.
func (t *trial) moveTo(s stage) {
	next := t.inputsAt(s)
	for name := range t.inputs.files {
		if _, stays := next.files[name]; !stays {
			check(t.T, os.Remove(filepath.Join(t.clone, name)))
		}
	}
	for name, text := range next.files {
		if old, exists := t.inputs.files[name]; !exists || old != text {
			t.write(filepath.Join(t.clone, name), text)
		}
	}
	t.stage, t.inputs = s, next
}

func (t *trial) write(name, text string) {
	check(t.T, os.MkdirAll(filepath.Dir(name), 0o755))
	check(t.T, os.WriteFile(name, []byte(text), 0o644))
}

func (t *trial) commit() {
	t.git(t.clone, "add", "--all")
	t.git(t.clone, "commit", "--quiet", "--allow-empty", "--message", "Change "+t.controls[controlName])
}

// encrypt gives the same file for the same text, so that a file changes only with its secret.
func (t *trial) encrypt(format, text string, flags []string) string {
	if t.encrypted[text] == "" {
		cmd := t.command(t.dir, t.sops, append(flags, "--encrypt", "--age", t.ageRecipient, "--input-type", format, "--output-type", format, "/dev/stdin")...)
		cmd.Stdin = strings.NewReader(text)
		t.encrypted[text] = t.output(cmd)
	}
	return t.encrypted[text]
}

func (t *trial) newCertificate() string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t.T, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	check(t.T, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
