package helmtest

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/scaffold/demo"
	"github.com/sluice-run/sluice/internal/task"
)

// oracle is a real Helm, and the variable that has Sluice render as it does.
type oracle struct {
	program, variable string
	// apis is an expression for the built-in API versions that it shares with Sluice's engine.
	apis string
}

func helm3Oracle(t *testing.T) oracle {
	return oracle{realHelm(t), "helm_version=3", ".Capabilities.APIVersions"}
}

func (o oracle) start(t *testing.T) (helm string, s *scratch) {
	t.Parallel()
	s = newScratch(t)
	s.Env = append(s.Env, "SLUICE_VAR_"+o.variable)
	return o.program, s
}

func TestExampleFleetEqualsHelm(t *testing.T) { compareExampleFleet(t, helm3Oracle(t)) }
func TestRandomLayersEqualHelm(t *testing.T)  { compareRandomLayers(t, helm3Oracle(t)) }

func TestHelmsOwnChartsEqualHelm(t *testing.T) {
	compareHelmsCharts(t, helm3Oracle(t), goCommand(t, "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v3"))
}

func compareExampleFleet(t *testing.T, o oracle) {
	helm, s := o.start(t)
	s.Check(demo.Make(t.Context(), s.Dir))
	s.Exec("sluice", "run")

	const selector = `selector: {matchExpressions: {%s: {key: name, operator: In, values: [%s]}}}`
	element := func(cluster, managed, more string) string {
		return fmt.Sprintf("selectedName: %s\n"+selector+"\n%s", cluster, "name", managed, more)
	}
	elements := []string{"stack/cluster-info", "stack/network-baseline", "stack/web"}
	edgeLayers := []string{"environments/lab.yaml", "sites/offline.yaml", "clusters/edge-lab.yaml"}
	compared := 0
	for _, c := range []struct {
		cluster, revision string
		charts, layers    []string
		injected          string
	}{
		{"hub-central", "main", elements, []string{"environments/prod.yaml", "sites/central.yaml", "clusters/hub-central.yaml"}, element("hub-central", "local-cluster", "")},
		{"prod-east", "main", elements, []string{"environments/prod.yaml", "sites/central.yaml", "clusters/prod-east.yaml"}, element("prod-east", "prod-east", "channel: stable")},
		{"prod-west", "v1.0.0", elements, []string{"environments/prod.yaml"}, element("prod-west", "prod-west", "channel: stable")},
		{"edge-lab", "main", elements, edgeLayers, element("edge-lab", "edge-lab", "channel: fast\nversion: 1.34.1")},
		{"edge-lab", "main", []string{"lifecycle"}, edgeLayers,
			fmt.Sprintf(selector, "hub", "local-cluster") + "\nchannel: fast\nversion: 1.34.1\nhub: hub-central\nstate: present\ninstall: {workers: 2}"},
	} {
		checkout := newScratch(t)
		checkout.Exec("git", "clone", "--quiet", "--branch", c.revision, s.Dir, ".")
		checkout.Write("injected.yaml", c.injected)
		for _, chart := range c.charts {
			layers := []string{chart + "/values.yaml", "values.yaml"}
			for _, layer := range c.layers {
				layers = append(layers, "values/"+layer)
			}
			name := path.Base(chart) + "-" + c.cluster
			checkout.Exec(helm, "dependency", "build", chart)
			want := checkout.Exec(helm, templateArgs(name, chart, path.Base(chart), append(layers, "injected.yaml")...)...)
			s.ExpectSameObjects(name, s.Exec("git", "show", "rendered:clusters/"+c.cluster+"/"+name+"/manifest.yaml"), want)
			compared++
		}
	}
	if published := strings.Fields(s.Exec("git", "ls-tree", "-r", "--name-only", "rendered", "clusters")); len(published) != compared {
		t.Errorf("compared %d Applications, and the branch has %d", compared, len(published))
	}
}

const noInjection = `pipeline "hydrate" {
  task "fetch" "source" {}
  task "cascade" "fleet" {
    source          = task.source
    injected_values = {}
    namespace       = "tests"
  }
  task "render" "manifests" { applications = [task.fleet] }
}`

// randomValues draws from few keys, so that layers collide.
func randomValues(random *rand.Rand, depth int) string {
	scalars := []string{
		"null", "null", "~", "{}", "[]", "[1, null, {a: null}]", "text", `""`, `"1.10"`, "1.10", "1000000", "9007199254740993", "1234e56", "-0.5",
		"0755", "0x1F", "1_000", "yes", "NO", "on", "off", "y", `"yes"`, "true", "2001-12-14", "12:30:45", `"a --- b"`, `"x\ny "`, "日本語",
	}
	if depth == 0 || depth < 3 && random.IntN(2) == 0 {
		return scalars[random.IntN(len(scalars))]
	}
	var entries []string
	for _, key := range []string{"a", "b", "c", "on"} {
		if random.IntN(3) > 0 {
			entries = append(entries, key+": "+randomValues(random, depth-1))
		}
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func randomLayer(random *rand.Rand, keys ...string) (text string) {
	for _, key := range keys {
		if random.IntN(4) > 0 {
			text += key + ": " + randomValues(random, 3) + "\n"
		}
	}
	return text
}

func compareRandomLayers(t *testing.T, o oracle) {
	helm, s := o.start(t)
	const seed, charts, clusters = 20261225, 4, 15
	random := rand.New(rand.NewPCG(seed, 0))
	// The values appear as text, which shows how numbers print, and as YAML, which tests the re-encoding.
	const dump = "apiVersion: example.com/v1\nkind: Dump\nmetadata: {name: {{ .Chart.Name }}}\ntext: {{ print .Values.AsMap | quote }}\nvalues:\n{{ toYaml .Values | indent 2 }}\n"
	s.Write("sluice.hcl", noInjection)
	s.Write("values.yaml", randomLayer(random, "top", "sub", "global"))
	for i := range charts {
		dir := fmt.Sprintf("stack/chart%d/", i)
		s.Write(dir+"Chart.yaml", "apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [{name: child, alias: sub, version: 1.0.0}]")
		s.Write(dir+"values.yaml", randomLayer(random, "top", "sub", "global"))
		s.Write(dir+"templates/dump.yaml", dump)
		s.Write(dir+"charts/child/Chart.yaml", "apiVersion: v2\nname: child\nversion: 1.0.0")
		s.Write(dir+"charts/child/values.yaml", randomLayer(random, "a", "b", "c", "global"))
		s.Write(dir+"charts/child/templates/dump.yaml", dump)
	}
	stacks := make([][]string, clusters)
	for i := range stacks {
		var entries []string
		for j := range 1 + random.IntN(4) {
			entries = append(entries, fmt.Sprintf("%d-%d.yaml", i, 9-j))
		}
		s.Write(fmt.Sprintf("fleet/c%d.yaml", i), "revision: main\nvalueFiles: ["+strings.Join(entries, ", ")+"]")
		for _, entry := range append(entries, fmt.Sprintf("clusters/c%d.yaml", i)) {
			stacks[i] = append(stacks[i], "values/"+entry)
			s.Write("values/"+entry, randomLayer(random, "top", "sub", "global"))
		}
	}
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	out := t.TempDir()
	s.Exec("sluice", "render", "--out", out)

	for i, stack := range stacks {
		for j := range charts {
			name, chart := fmt.Sprintf("chart%d-c%d", j, i), fmt.Sprintf("stack/chart%d", j)
			got, err := os.ReadFile(filepath.Join(out, "clusters", fmt.Sprint("c", i), name, "manifest.yaml"))
			s.Check(err)
			s.ExpectSameObjects(name, string(got), s.Exec(helm, templateArgs(name, chart, "tests", append([]string{chart + "/values.yaml", "values.yaml"}, stack...)...)...))
		}
	}
}

// copyHelmsCharts puts each outermost chart among Helm's test data into the stack.
func (s *scratch) copyHelmsCharts(module string) map[string]string {
	origins := map[string]string{}
	s.Check(filepath.WalkDir(module, func(dir string, _ fs.DirEntry, err error) error {
		if _, missing := os.Stat(filepath.Join(dir, "Chart.yaml")); missing != nil || err != nil {
			return err
		}
		element := fmt.Sprint("chart", len(origins))
		origins[element] = dir[len(module):]
		if err := os.CopyFS(s.Path("stack/"+element), os.DirFS(dir)); err != nil {
			return err
		}
		return fs.SkipDir
	}))
	return origins
}

// Two of the charts make up passwords.
var randomPassword = regexp.MustCompile(`(?m)^(  mariadb-[a-z-]*password:) .*`)

func compareHelmsCharts(t *testing.T, o oracle, module string) {
	helm, s := o.start(t)
	origins, wanted := s.copyHelmsCharts(module), map[string]string{}
	for element := range origins {
		chart := "stack/" + element
		var layers []string
		if _, err := os.Stat(s.Path(chart + "/values.yaml")); err == nil {
			layers = append(layers, chart+"/values.yaml")
		}
		stdout, stderr, err := s.Try(helm, templateArgs(element+"-c", chart, "tests", layers...)...)
		if strings.Contains(stderr, "missing in charts/ directory") {
			// Sluice would go on to download the dependency.
			s.Check(os.RemoveAll(s.Path(chart)))
		} else if err == nil {
			wanted[element+"-c"] = stdout
		}
	}
	s.Write("sluice.hcl", noInjection)
	s.Write("fleet/c.yaml", "revision: main")
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	s.Exec("git", "add", "--all", "--force")
	out := t.TempDir()
	result := s.Report("render", "--out", out)

	for _, app := range result.Applications {
		origin := origins[strings.TrimSuffix(app.Name, "-c")]
		want, renders := wanted[app.Name]
		if renders != (app.Status == task.Rendered) {
			_, why, _ := s.Try("sluice", "render", "--app", app.Name)
			t.Errorf("%s is %s, and that Helm renders it is %t\n%s", origin, app.Status, renders, why)
		} else if renders {
			got, err := os.ReadFile(filepath.Join(out, "clusters", "c", app.Name, "manifest.yaml"))
			s.Check(err)
			s.ExpectSameObjects(origin, randomPassword.ReplaceAllString(string(got), "$1"), randomPassword.ReplaceAllString(want, "$1"))
		}
	}
	t.Logf("%d charts, of which Helm renders %d", len(result.Applications), len(wanted))
	if len(wanted) < 35 || len(result.Applications) <= len(wanted) {
		t.Errorf("too few charts were tried")
	}
}
