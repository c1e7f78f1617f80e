package helm

import (
	"strings"
	"testing"
)

func TestAChartsErrorsLoseOnlySecrets(t *testing.T) {
	for _, test := range []struct{ template, schema, want string }{
		{`{{ fail (printf "%s and %v, not %v" .Values.password .Values.token .Values.replicas) }}`, "{}", "*** and ***, not 30"},
		{`{{ fail (b64enc .Values.conn) }}`, "{}", "***"},
		{`{{ fail (printf "no %s" .Values.host) }}`, "{}", "no db.example.com"},
		{`{{ tpl .Values.apiKey . }}`, "{}", `function "***" not defined`},
		{"", `{"properties": {"a": {"additionalProperties": false}}}`, "a.password:*** is not a key"},
		{"", `{"properties": {"token": {"maximum": 3}}}`, "it is not a number that the schema allows"},
		{"", `{"properties": {"replicas": {"maximum": 3}}}`, "got 30, want 3"},
	} {
		request, files := requestFor(t, Helm3, map[string]string{
			"templates/a.yaml": test.template, "values.schema.json": test.schema,
			"templates/_h.tpl":      `{{ define "dsn" }}{{ .Values.host }}/{{ .Values.conn }}{{ end }}`,
			"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  dsn: {{ include \"dsn\" . }}\n",
		}, `{password: plum, token: 4711, conn: plum-Tractor, apiKey: "a{{plum", host: db.example.com, replicas: 30, a: {password:plum}}`)
		if findings := render(t, request, files).Findings; len(findings) != 1 || !strings.Contains(findings[0].Message, test.want) {
			t.Errorf("%s%s: got %v, want %s", test.template, test.schema, findings, test.want)
		}
	}
}
