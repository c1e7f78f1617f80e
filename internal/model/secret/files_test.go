package secret

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestInFile(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"a.yaml", "password: plum-1 # note\nreplicas: 3\n", "plum-1"},
		{"a.yaml", "\ufeffdb:\r\n  password: \"plum 1\"\r\n  host: db\r\n", "plum 1"},
		{"a.yaml", "\xff\xfet\x00o\x00k\x00e\x00n\x00:\x00 \x00p\x00-\x001\x00", "p-1"},
		{"a.yaml", "password: *plum\n", "*plum"},
		{"a.yaml", "password: {plum-1\n", "{plum-1"},
		{"a.yaml", "password: 'it''s'\n", "it''s|it's"},
		{"a.yaml", "password: \"pl\"um-1\"\n", `pl"um-1`},
		{"a.yaml", "password: plum-1\n  pear-2\n# no\nhost: db\n", "plum-1|pear-2"},
		{"a.yaml", "privateKey: |\n  plum-1\n  #pear: 2\nhost: db\n", "plum-1|#pear: 2"},
		{"a.yaml", "tokens:\n- plum-1\n- pear-2\nhosts:\n- db\n", "plum-1|pear-2"},
		{"a.yaml", "- password: plum-1\n  host: db\n", "plum-1"},
		{"a.yaml", "# password: plum-1\n# The password: set it first\n", "plum-1"},
		{"a.yaml", "kind: Secret\nmetadata: {name: db}\nstringData: {dsn:plum-1, b: pear-2}\ntype: Opaque\n", "plum-1|pear-2"},
		{"a.yaml", "data:\n\tdsn: cGx1bS0x\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  a: b\n", "cGx1bS0x|plum-1"},
		{"a.yaml", "kind: Secret\nstringData:\n  plum!1\n", "plum!1"},
		{"a.yaml", "env:\n- name: DB_PASSWORD\n  value: plum-1\n- name: HOST\n  value: db\n", "plum-1"},
		{"a.yaml", "env: [{name: DB_PASSWORD, value: plum-1}]\n", "plum-1"},
		{"a.yaml", "- op: add\n  path: /stringData/dsn\n  value: plum-1\n", "plum-1"},
		{"a.yaml", "helm:\n  values: |\n    password: plum-1\n    host: db\n", "plum-1"},
		{"a.yaml", "url: postgres://me:plum-1@db/x\nargs: [--password=pear-2, --port=1]\n", "plum-1|pear-2"},
		{"a.yaml", "secretGenerator:\n- name: db\n  literals:\n  - A=plum-1\n  - \"B=pear-2\"\n  files:\n  - password=pw.txt\n", "plum-1|pear-2"},
		{"a.json", `{"kind":"Secret","stringData":{"a":"plum-1"},"type":"Opaque"}`, "plum-1"},
		{"a.json", "{\n \"data\": {\n  \"a\": \"plum-1\"\n },\n \"kind\": \"Secret\"\n}", "plum-1"},
		{"a.json", `{"config": "{\"token\": \"plum-1\"}"}`, "plum-1"},
		{"a.env", "HOST=db\nDB_PASSWORD=plum-1\n", "plum-1"},
		{"a.jsonnet", "local password = 'plum-1';\n{token:: 'pear-2', apiKey: std.extVar('k')}", "plum-1|pear-2"},
		{"a.hcl", "variable \"word\" {\n  default = \"plum-1\"\n  sensitive = true\n}\nvariable \"b\" {\n  default = \"x\"\n}\n", "plum-1"},
		{"a.hcl", "token = var.token\npassword = \"${var.a}\"\napi_key = plum-1\nobjects = [\"Secret/db\"]\n", "plum-1"},
		{"a.hcl", "task \"exec\" \"a\" { env = merge(local.a, { TOKEN = \"plum 1\" }) }\n", "plum 1"},
		{"a.yaml", "secrets:\n  SMTP: plum-1\n  mountPath: /a\nsecret:\n  data: {a: pear-2}\n", "plum-1|pear-2"},
		{"a.yaml", "secretName: db\nminio:\n  accessId: me\n  secretKey: plum-1\n", "plum-1"},

		{"a.yaml", "db-password:\n  description: >-\n    Used to log in.\n  note: two\n    lines\n", ""},
		{"a.yaml", "secret:\n  secretName: \"{{ template \"db\" . }}\"\n", ""},
		{"a.yaml", "- secretName: db\n  secretKey: login\n- name: GOOGLE_CREDENTIALS\n  value: /etc/gcp.json\n", ""},
		{"a.yaml", "existingSecret: db\nsecretName: db\nimagePullSecrets:\n- name: a\nautomountServiceAccountToken: false\npassword: \"\"\n", ""},
		{"a.yaml", "secret:\n  create: true\n  name: db\nvolumes:\n- secret: {secretName: db}\n", ""},
		{"a.yaml", "kind: Secret\nstringData:\n  {{- if .Values.a }}\n  a: {{ .Values.a | quote }}\n  {{- end }}\n  b: <path:a#b>\n  c: ENC[AES256_GCM,data:a]\n", ""},
		{"a.yaml", "kind: SealedSecret\nspec:\n  encryptedData:\n    password: AgB4\n", ""},
		{"a.yaml", "kind: ExternalSecret\nspec:\n  data:\n  - secretKey: password\n    remoteRef: {key: db}\n", ""},
		{"a.yaml", "role: arn:aws:secretsmanager:eu:1:secret:db\nimage: a:1\n", ""},
	} {
		if got := strings.Join(InFile(test.name, []byte(test.text)), "|"); got != test.want {
			t.Errorf("%q: got %q, want %q", test.text, got, test.want)
		}
	}
}

func FuzzSpans(f *testing.F) {
	f.Add("kind: Secret\nstringData: {a:'b', \"c\": [d]}\n- name: token\n  value: \"")
	f.Fuzz(func(t *testing.T, text string) {
		for _, span := range SpansInFile("a.hcl", text) {
			if span.Start >= span.End || span.End > len(text) {
				t.Fatalf("%v is not in the text", span)
			}
		}
	})
}

func decodedYAML(t *testing.T, text string) (value any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestInValues(t *testing.T) {
	got := InValues(decodedYAML(t, "{a: {password: 1234, host: db}, config: \"token = plum-1\", env: [{name: API_KEY, value: pear-2}], secret: {name: db}, token: ''}"))
	if want := []string{"1234", "plum-1", "pear-2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHide(t *testing.T) {
	for _, test := range []struct{ message, secret, want string }{
		{"bad: plum-Tractor", "plum-Tractor", "bad: ***"},
		{"bad: cGx1bS1UcmFjdG9y", "plum-Tractor", "bad: ***"},
		{"cannot read `plum-Tr...`", "plum-Tractor", "cannot read `***`"},
		{`function "Tractor" not defined`, "plum{{Tractor", `function "***" not defined`},
		{"plum is no plumber, says .Values.plum.x of plum.", "plum", "*** is no plumber, says .Values.plum.x of ***."},
		{"the password is required", "password", "the password is required"},
	} {
		if got := Hide(test.message, []string{test.secret}); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestKeysIn(t *testing.T) {
	for _, test := range []struct{ object, key, want string }{
		{"{kind: Secret, stringData: {dsn:plum}}", "dsn:plum", "dsn:***"},
		{"{kind: Secret, data: {'dsn: plum': ''}}", "dsn: plum", "dsn: ***"},
		{"{kind: Secret, data: {a: b, plum!}}", "plum!", "***"},
		{"{kind: Secret, dsn=plum}", "dsn=plum", "dsn=***"},
		{"{env: [{name: DB_PASSWORD, value:plum}]}", "value:plum", "value:***"},
		{"{spec: {password:plum: x}}", "password:plum", "password:***"},
		{"{kind: Secret, data: {'dsn: db?password': plum}}", "dsn: db?password", "dsn: ***"},
		{"{kind: Secret, data: {my key: a}}", "my key", "my key"},
		{"{spec: {replicas:3}}", "replicas:3", "replicas:3"},
	} {
		if got := KeysIn(decodedYAML(t, test.object)).Hide(test.key); got != test.want {
			t.Errorf("%s: got %q, want %q", test.object, got, test.want)
		}
	}
}

func TestAMatchNamesNoKeyThatHasAValueInIt(t *testing.T) {
	matches := Find(decodedYAML(t, "apiVersion: v1\nkind: Secret\ndsn:plum: x"))
	if len(matches) == 0 || slices.ContainsFunc(matches, func(m Match) bool { return strings.Contains(m.Field, "plum") }) {
		t.Errorf("got %v", matches)
	}
}
