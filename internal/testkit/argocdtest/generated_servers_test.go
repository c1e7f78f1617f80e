//go:build servers && linux

package argocdtest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"testing"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-run/sluice/internal/testkit/kustomizetree"
)

var inputCount = flag.Int("inputs", 80, "how many Applications TestGeneratedSources makes")

const (
	buildOptions = "--enable-helm"
	// batchSize is the number of inputs in one repository. The repo server walks its whole checkout for each request.
	batchSize = 40
	// Argo CD renders Secrets, which Sluice holds by default.
	secretsWaiver = `
waiver {
  rule   = "secret-data"
  reason = "The data is made up."
}
`
)

// generator makes one Application's sources, with files that are all under dir.
type generator struct {
	*rand.Rand
	name, dir string
	files     map[string]string
	objects   int
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) put(name, content string) { g.files[path.Join(g.dir, name)] = content }

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// upTo returns the results of up to n calls of next.
func upTo[T any](g *generator, n int, next func() T) (items []T) {
	for range g.IntN(n + 1) {
		items = append(items, next())
	}
	return items
}

// generate returns the input with that number. It depends on nothing but the seed and the number.
func generate(t *testing.T, number int) (g *generator, kind string, spec fields) {
	t.Helper()
	kind = []string{"helm", "directory", "helm", "directory", "kustomize"}[number%5]
	name := fmt.Sprintf("%s-%d", kind, number)
	g = &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(number))), name: name, dir: "sources/" + name, files: map[string]string{}}
	switch kind {
	case "helm":
		spec = g.helmSpec()
	case "directory":
		spec = fields{"source": g.directorySource()}
	default:
		tree := kustomizetree.New(g.Rand, g.dir)
		g.files, spec = tree.Files, fields{"source": tree.Source}
	}
	text, err := json.Marshal(spec)
	check(t, err)
	spec = nil
	check(t, kubejson.Unmarshal(text, &spec))
	// The API server's clients drop an empty block before the repo server sees it.
	maps.DeleteFunc(childMap(spec, "source"), func(_ string, block any) bool { return fmt.Sprint(block) == "map[]" })
	maps.DeleteFunc(spec, func(_ string, block any) bool { return fmt.Sprint(block) == "map[]" })
	return g, kind, spec
}

// TestGeneratedSources renders random sources with Argo CD's repo server and with `sluice run`.
// For each, both must fail, or the branch must have the repo server's objects.
func TestGeneratedSources(t *testing.T) {
	argo, pipeline := startRepoServerClient(t), readCorpus(t).files["sluice.hcl"]+secretsWaiver
	var mu sync.Mutex
	outcomes := map[string]int{}
	for first := 0; first < *inputCount; first += batchSize {
		t.Run(fmt.Sprint("from-", first), func(t *testing.T) {
			t.Parallel()
			batch := compareBatch(t, argo, pipeline, first, min(first+batchSize, *inputCount))
			mu.Lock()
			defer mu.Unlock()
			for _, outcome := range batch {
				outcomes[outcome]++
			}
		})
	}
	t.Cleanup(func() {
		for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
			t.Logf("%s: %d", outcome, outcomes[outcome])
		}
		for _, kind := range []string{"helm", "directory", "kustomize"} {
			if outcomes[kind+" sources that have the same objects"] < *inputCount/20 {
				t.Errorf("too few %s sources render objects for the comparison to mean much", kind)
			}
		}
	})
}

// compareBatch puts the inputs from first up to end in one repository, and returns the outcome of each.
func compareBatch(t *testing.T, argo repoServerClient, pipeline string, first, end int) (outcomes []string) {
	t.Helper()
	r := &repository{dir: t.TempDir()}
	r.url = "file://" + r.dir
	c := corpus{url: r.url, files: map[string]string{"sluice.hcl": pipeline}, applications: map[string]sample{}}
	kinds, files := map[string]string{}, map[string]map[string]string{}
	for number := first; number < end; number++ {
		g, kind, spec := generate(t, number)
		c.addSpecDefaults(spec)
		c.applications[g.name], kinds[g.name], files[g.name] = c.add(t, "Application", g.name, spec), kind, g.files
		maps.Copy(c.files, g.files)
	}
	writeFiles(t, r.dir, c.files)
	r.git(t, "init", "--initial-branch=main")
	r.git(t, "add", "--all")
	r.git(t, "commit", "--message=First")
	commit := r.git(t, "rev-parse", "HEAD")
	ours := hydrateCorpus(t, r, "--var=repo_url="+r.url, "--var=kube_version=1.34.2", "--var=kustomize_build_options="+buildOptions)

	for _, name := range slices.Sorted(maps.Keys(c.applications)) {
		outcome := "differ"
		t.Run(name, func(t *testing.T) {
			defer func() {
				if t.Failed() {
					logInput(t, c.files["manifests/Application/"+name+".yaml"], files[name])
				}
			}()
			theirs := argo.render(t, c.applications[name].manifest, commit)
			if _, messages := ours.errorsOf(name); theirs.failure != "" && len(messages) > 0 && ours.folders[name] == "" {
				t.Logf("both fail: %.200s", messages[0])
				outcome = "fail in both"
				return
			}
			ours.expectSame(t, name, theirs)
			outcome = "have the same objects"
			if len(theirs.objects) == 0 {
				outcome = "are empty in both"
			}
		})
		outcomes = append(outcomes, kinds[name]+" sources that "+outcome)
	}
	return outcomes
}

func logInput(t *testing.T, app string, files map[string]string) {
	t.Helper()
	t.Log(app)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		t.Logf("%s: %q", name, files[name])
	}
}
