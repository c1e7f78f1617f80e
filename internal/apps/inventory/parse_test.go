package inventory

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source"
)

func TestParseTakesNoSlipForARemoval(t *testing.T) {
	const (
		sound = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: east\n  labels: {argocd.argoproj.io/secret-type: cluster}\nstringData: {name: east, server: https://east}\n"
		sops  = "'ENC[AES256_GCM,data:abc,type:str]'"
	)
	west := strings.ReplaceAll(sound, "east", "west")
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(west) }
	for text, want := range map[string]string{
		west: "",
		edit("server:", "config: "+sops+", server:"):                                                           "",
		edit("type: cluster", "type: repository"):                                                              "",
		"kind: Secret\nmetadata: {name: a}\nstringData: {server: smtp, password: " + sops + "}":                "",
		"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization":                                     "",
		"apiVersion: cluster.open-cluster-management.io/v1beta2\nkind: ManagedClusterSet\nmetadata: {name: a}": "",
		"# none":                                             "",
		"apiVersion: v1\nkind: List\nitems: []":              "",
		"error: You must be logged in to the server":         "not a Kubernetes object",
		"apiVersion: v1\nkind: List\nitem: [{kind: Secret}]": "not a Kubernetes object",
		"apiVersion: v1\nkind: Secr":                         "not a Kubernetes object",
		edit("kind: Secret", "kind: secret"):                 `its kind "secret"`,
		edit("kind: Secret\n", ""):                           `its kind ""`,
		edit("apiVersion: v1\n", ""):                         `its apiVersion is ""`,
		edit("secret-type", "secret_type"):                   "lacks the label",
		edit("type: cluster", "type: Cluster"):               "lacks the label",
		edit("labels", "lables"):                             "lacks the label",
		edit("stringData", "strngData"):                      "has no name",
		edit("server:", "sever:"):                            "has no server",
		edit("name: west,", "name: "+sops+","):               "encrypted",
		edit("kind: Secret", "kind: "+sops):                  "encrypted",
		edit("{name: west,", "{name: a, name: west,"):        "set twice",
		west + edit("west", "north"):                         "two entries are read as one",
		edit("metadata:", "metadata: ["):                     "not valid YAML",
		"apiVersion: cluster.open-cluster-management.io/v1\nkind: ManagedClustr\nmetadata: {name: west}": `its kind "ManagedClustr"`,
	} {
		clusters, problems := parse(source.Content{Path: "all.yaml", Data: []byte(sound + "---\n" + text)})
		switch {
		case len(clusters) == 0 || clusters[0].Name != "east":
			t.Errorf("%s: the sound entry is lost", text)
		case want == "" && problems != nil:
			t.Errorf("%s: %v", text, problems)
		case want != "" && (len(problems) != 1 || len(clusters) != 1 || !strings.Contains(problems[0].Message, want) || problems[0].Line < 8):
			t.Errorf("%s: got %v, want %q in the second document", text, problems, want)
		}
	}
}

func TestParsePassesOverSettings(t *testing.T) {
	for name, isSettings := range map[string]bool{"a/values.yaml": true, "values-prod.yml": true, ".sops.yaml": true, "kustomization.yaml": true, "west.yaml": false} {
		if _, problems := parse(source.Content{Path: name, Data: []byte("replicas: 2\n")}); (problems == nil) != isSettings {
			t.Errorf("%s: got %v", name, problems)
		}
	}
}
