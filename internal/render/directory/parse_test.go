package directory

import (
	"fmt"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func TestOnlyAFileThatIsNoManifestIsPassedOver(t *testing.T) {
	const (
		object  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
		value   = "ENC[AES256_GCM,data:YQ==,type:str]"
		sops    = "sops:\n  mac: " + value + "\n"
		syntax  = "error manifest-syntax"
		secret  = "error source-encrypted"
		skipped = "0 objects"
	)
	for _, test := range []struct{ file, text, want string }{
		{"a.yaml", object, "1 objects"},
		{"a.yaml", "apiVersion: v1\nmetadata: {name: a}\n", syntax},
		{"a.yaml", "apiVersion: v1\r\nKind: ConfigMap\r\nmetadata: {name: a}\r\n", syntax},
		{"a.yaml", "apiversion: v1\nknid: Thing\nmetdata: {name: a}\nother: 1\n", syntax},
		{"a.yaml", "apiVersion v1\nkind ConfigMap\nmetadata:\n  name: a\n", syntax},
		{"a.yaml", "metadata: {name: a}\nspec: {}\n", syntax},
		{"a.yaml", "apiVersion: v1\nkin", syntax},
		{"a.yaml", "replicas: 2\n---\nkind: List\nitems: []\n", syntax},
		{"a.yaml", `{"apiVersion": "v1" "kind": "ConfigMap"}`, syntax},
		{"a.yaml", `[{"apiVersion": "v1", "kind": "ConfigMap"}]`, syntax},
		{"a.yaml", object + "items:\n", syntax},
		{"a.yaml", "kind: List\nitems: [{kind: A}]\nkind: List\nitems: []\n", syntax},
		{"a.json", `{"kind": "A", "metadata": {"name": "a"}, "metadata": {"name": "b"}}`, syntax},
		{"a.json", `{"replicas": 2}`, syntax},
		{"a.yaml", "<<<<<<< HEAD\n" + object + "=======\n>>>>>>> other\n", "error yaml-syntax"},
		{"a.yaml", "k\x00i\x00n\x00d\x00", "error yaml-syntax"},
		{"a.yaml", "../base/a.yaml", "error source-unreadable"},
		{"a.yaml", "<html><body>404 Not Found</body></html>\n", syntax},
		{"a.yaml", "<!DOCTYPE html>\n<style>\na: {b: c}\n</style>\n", syntax},
		{"a.yaml", "404: Not Found", syntax},
		{"a.yaml", "# from upstream\r\n403: Forbidden\r\n", syntax},
		{"a.yaml", "error: You must be logged in to the server (Unauthorized)\n", syntax},
		{"a.yaml", `{"message": "Not Found"}`, syntax},
		{"a.yaml", "YXBpVmVyc2lvbjogdjEK\na2luZDogQQo=\n", syntax},
		{"a.yaml", "apiVersion: argoproj.io/v1al", syntax},
		{"a.yaml", "# encrypted\n---\n-----BEGIN PGP MESSAGE-----\n\nhQEM\n", secret},
		{"a.yaml", "", skipped},
		{"a.yaml", "---\n# none\nnull\n", skipped},
		{"values.yaml", "404: /missing.html\n500: /error.html\n", skipped},
		{"values.yaml", "error: true\n", skipped},
		{"hosts.yaml", "- a\n- b\n", skipped},
		{"a.yaml", object + sops, secret},
		{"a.yaml", "kind: " + value + "\n" + sops, secret},
		{"a.yaml", "data: " + value + "\n" + sops, secret},
		{"a.yaml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", secret},
		{"a.yaml", "-----BEGIN AGE ENCRYPTED FILE-----\n", secret},
		{"a.json", "-----BEGIN PGP MESSAGE-----\n", secret},
		{"a.yaml", "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\n" + sops, "1 objects"},
		{"a.yaml", "# apiVersion: v1\n# kind: ConfigMap\n# metadata: {}\n", skipped},
		{"a.yaml", "apiVersion: v1\nkind: List\nitems: []\n", skipped},
		{"values.yaml", "bind: 80\ndata: {a: 1}\nmetadata: {team: a}\nreplicas: 2\n", skipped},
		{"values.yaml", "bind: 80\ndata: {a: 1}\n", skipped},
		{"values.yaml", "a: [b\n", skipped},
		{"values.yaml", "a:\n  kind: b\n  metadata: {}\n", "warning manifest-ignored"},
		{"secrets.yaml", "password: " + value + "\n" + sops, skipped},
		{".sops.yaml", "creation_rules: [{age: a}]\n", skipped},
		{"Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0\n", skipped},
		{"datasource.yaml", "apiVersion: 1\ndatasources: []\n", skipped},
		{"package.json", `{"name": "a", "version": "1.0.0"}`, skipped},
		{"._a.yaml", "\x00\x05\x16\x07\x00", skipped},
		{"a.yaml", "# note\n" + `{"apiVersion": "v1", "kind": "A", "data": "\ud83d\udc4b"}`, syntax},
		{"a.yaml", `{"kind": "A", "data": "\ud83d\udc4b"}` + "\n---\n" + object, "2 objects"},
		{"a.yaml", `{"kind": "A"} {"kind": "B"}` + "\n---\n" + object, syntax},
		{"a.yaml", "# caf\xe9\n" + object, "1 objects"},
		{"a.yaml", object + "data: {a: caf\xe9}\n", "warning manifest-syntax"},
		{"a.png", "\x89PNG\x00", skipped},
	} {
		documents, err := parse(test.file, []byte(test.text))
		got := fmt.Sprintf("%d objects", len(documents))
		if err != nil {
			f := finding.From(err, "")
			got = fmt.Sprint(f.Severity, " ", f.Rule)
		}
		if got != test.want {
			t.Errorf("%s with %q: got %s (%v), want %s", test.file, test.text, got, err, test.want)
		}
	}
}
