package secret

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestToolOf(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  Tool
	}{
		"nothing":           {map[string]string{"a.yaml": "kind: Secret", "README.md": "kind: SealedSecret"}, NoTool},
		"a SealedSecret":    {map[string]string{"a.yaml": "kind: SealedSecret"}, SealedSecrets},
		"its chart":         {map[string]string{"apps/a.yaml": "chart: sealed-secrets"}, SealedSecrets},
		"SOPS's settings":   {map[string]string{".sops.yaml": "creation_rules: []"}, SOPS},
		"an encrypted file": {map[string]string{"a.yaml": "a: ENC[AES256_GCM,data:YQ==]"}, SOPS},
		"the plugin":        {map[string]string{"a.yaml": "plugin: {name: argocd-vault-plugin-helm}"}, VaultPlugin},
		"a comment":         {map[string]string{"values.yaml": "  ## Such as external-secrets\nexisting: ''"}, NoTool},
		"helm-secrets":      {map[string]string{"a.yaml": "- secrets://a.yaml"}, SOPS},
		"another scheme":    {map[string]string{"a.yaml": "a: ref+awssecrets://db"}, NoTool},
		"the most used":     {map[string]string{"a.yaml": "kind: ExternalSecret", "b.yaml": "kind: ExternalSecret", "c.yaml": "kind: SealedSecret"}, ExternalSecrets},
	} {
		if got := ToolOf(sourcetest.Tree(test.files)); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
