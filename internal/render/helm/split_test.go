package helm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/releaseutil"
	releaseutil4 "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestSplitMatchesHelm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{"---", "---", "-", "\n", "\n", "\r\n", " ", "\t", "\v", "\u00a0", "a: b", "# c"}
	for range 20_000 {
		text := ""
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		for e, fromHelm := range map[Engine]map[string]string{Helm3: releaseutil.SplitManifests(text), Helm4: releaseutil4.SplitManifests(text)} {
			var want []string
			for i := range len(fromHelm) {
				want = append(want, fromHelm[fmt.Sprint("manifest-", i)])
			}
			isEmpty := func(s string) bool { return s == "" }
			if got := e.dialect().split(text); !slices.Equal(slices.DeleteFunc(got, isEmpty), slices.DeleteFunc(want, isEmpty)) {
				t.Fatalf("Helm %d, %q: got %q, want %q", e, text, got, want)
			}
		}
	}
}
