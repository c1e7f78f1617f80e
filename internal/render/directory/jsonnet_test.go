package directory

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

func TestJsonnetErrorsLoseOnlySecrets(t *testing.T) {
	for text, want := range map[string]string{
		"{password: plum-1}":                             "Unknown variable: ***",
		"{replicas: plum}":                               "Unknown variable: plum",
		"local token = 'plum-1'; error 'bad ' + token":   "bad ***",
		"error 'bad ' + std.extVar('API_KEY')":           "bad ***",
		"error {kind: 'Secret', stringData: {a: 'xyz'}}": `"a": "***"`,
		"std.parseYaml('a: *plum')":                      "an alias has no anchor",
	} {
		request := Request{Files: []File{{"a.jsonnet", "id"}}, Jsonnet: []application.Jsonnet{{ExtVars: []application.JsonnetVar{{Name: "API_KEY", Value: "pear-2"}}}}}
		result, err := NewRenderer().Render(t.Context(), request, worker.Files{"id": []byte(text)})
		if err != nil || len(result.Findings) != 1 || !strings.Contains(result.Findings[0].Message, want) {
			t.Errorf("%s: got %v and %v, want %s", text, result.Findings, err, want)
		}
	}
}
