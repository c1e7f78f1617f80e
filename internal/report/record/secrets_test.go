package record

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/source"
)

func TestWhichFilesHoldASecret(t *testing.T) {
	const secretHead = "apiVersion: v1\nkind: Secret\nmetadata:\n  labels: {{ .Values.labels }}\n"
	tree := source.InMemory(map[string][]byte{
		"k/kustomization.yaml":      []byte("secretGenerator: [{envs: [smtp], files: [a=../keys/a]}]\nconfigMapGenerator: [{envs: [plain.env]}]"),
		"broken/kustomization.yaml": []byte("secretGenerator:\n\t- envs: [smtp]"),
		"shop/Chart.yaml":           []byte("name: shop"),
		"shop/templates/s.yaml": []byte("{{ $a := .Values.extra.phrase }}\n" + secretHead +
			"data:\n  a: {{ .Values.db.conn }}{{ .Values.db.host }}{{ $a }}\n{{- range $k, $v := .Values.vars }}\n  {{ $k }}: {{ $v }}\n{{- end }}\n  b: {{ .Files.Get \"files/b\" }}\n"),
		"mail/Chart.yaml": []byte("name: mail"),
	})
	seen := &redact.Set{}
	seen.AddEntry("Secret/db", "dsn", "plum-Tractor-8812")
	seen.AddEntry("Secret/db", "pin", "kiwi")
	seen.AddEntry("Secret/db", "username", "shopper")
	screen := newScreen(tree, seen, func(name string) [][]byte {
		if strings.HasPrefix(name, "sops") {
			return [][]byte{[]byte("a: ENC[AES256_GCM,data:a]")}
		}
		return nil
	})
	for _, test := range []struct {
		name, text string
		want       bool
	}{
		{"a.txt", "it is plum-Tractor-8812", true},
		{"a.txt", "cGx1bS1UcmFjdG9yLTg4MTI=", true},
		{"a.tgz", string(compress([]byte("plum-Tractor-8812"))), true},
		{"a.yaml", `a: "plum-\x54ractor-8812"`, true},
		{"a.yaml", "a: kiwi\n", true},
		{"a.yaml", "password: x\n", true},
		{"a.yaml", "a: &a pear\npassword: *a\n", true},
		{"a.yaml", "kind: Secret\ndata: {a: Yg==", true},
		{"a.txt", "ghp_" + strings.Repeat("aB3dE6gH9", 4), true},
		{"sops.yaml", "a: b\n", true},
		{"k/smtp", "A=b\n", true},
		{"keys/a", "b", true},
		{"broken/smtp", "A=b\n", true},
		{"other.env", "A=b\n", true},
		{"shop/values.yaml", "db: {conn: b}\n", true},
		{"shop/values.yaml", "db:\n\tconn: b\n", true},
		{"shop/files/b", "b", true},
		{"values/prod.yaml", "shop: {vars: {A: b}}\n", true},
		{"values/prod.yaml", "extra: {phrase: b}\n", true},
		{"apps/a.yaml", "apiVersion: a\nkind: Application\nspec: {source: {helm: {values: 'db: {conn: b}'}}}\n", true},
		{"apps/a.yaml", "apiVersion: a\nkind: Application\nspec: {source: {helm: {parameters: [{name: db.conn, value: b}]}}}\n", true},

		{"a.yaml", "a: a kiwi is a bird\nuser: shopper\n", false},
		{"sops.yaml", "password: ENC[AES256_GCM,data:b]\nsops: {version: 3, mac: 'ENC[AES256_GCM,data:b]'}\n", false},
		{"k/plain.env", "A=b\n", false},
		{"shop/values.yaml", "db: {host: b, conn: ''}\nlabels: {a: b}\nreplicas: 3\n", false},
		{"shop/templates/t.yaml", secretHead + "data:\n  password: {{ .Values.password | b64enc }}\n", false},
		{"mail/values.yaml", "db: {conn: b}\n", false},
		{"a.yaml", "apiVersion: v1\nkind: Pod\nspec: {volumes: [{secret: {secretName: db}}], vars: {a: b}}\n", false},
		{"sluice.hcl", "waiver {\n  rule = \"secret-data\"\n  objects = [\"Secret/db\"]\n}\n", false},
	} {
		if got := screen.holdsSecret(test.name, []byte(test.text)); got != test.want {
			t.Errorf("%s with %q: got %v", test.name, test.text, got)
		}
	}
}
