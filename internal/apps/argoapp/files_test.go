package argoapp

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestSearchTakesNoSlipForARemoval(t *testing.T) {
	const (
		app  = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n  destination: {name: prod}\n  source:\n    repoURL: git\n"
		sops = "ENC[AES256_GCM,data:abc,type:str]"
	)
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(app) }
	for text, want := range map[string]string{
		app:                           "",
		"\ufeff" + edit("\n", "\r\n"): "",
		edit("argoproj.io/v1alpha1", "app.k8s.io/v1beta1"):                "",
		edit("apiVersion: argoproj.io/v1alpha1\nkind: Application\n", ""): "",
		"kind: Secret\ndata: {password: '" + sops + "'}\nsops: {mac: x}":  "",
		app + edit("web", "db"): "read as one",
		app + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n":           "read as one",
		edit("kind: Application\n", ""):                                            `its kind ""`,
		edit("apiVersion: argoproj.io/v1alpha1\n", ""):                             `its apiVersion is ""`,
		edit("argoproj.io/v1alpha1", "apps/v1"):                                    `"apps/v1"`,
		edit("argoproj.io", "argocd.io"):                                           `"argocd.io/v1alpha1"`,
		edit("v1alpha1", "v1"):                                                     `"argoproj.io/v1"`,
		edit("argoproj", "argoprog", "Application", "Applicaion"):                  `"Applicaion"`,
		"<<<<<<< HEAD\n" + app + "=======\n>>>>>>> topic\n":                        "merge conflict",
		edit("argoproj.io/v1alpha1", sops, "Application", sops) + "sops: {mac: x}": "encrypted with SOPS",
	} {
		files, err := Search(sourcetest.Tree(map[string]string{"web.yaml": text}), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		got := files.Unreadable
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, want) || got[0].Line == 0) {
			t.Errorf("%s: got %v, want %q", text, got, want)
		}
	}
}
