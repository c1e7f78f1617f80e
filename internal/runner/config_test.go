package runner

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
	"github.com/sluice-run/sluice/pipelines"
)

func TestChoosePipeline(t *testing.T) {
	for name, test := range map[string]struct {
		available string
		named     *string
		defaults  []string
		// want is the chosen pipeline, and wantErr a part of the error.
		want, wantErr string
	}{
		"hydrate comes first":               {available: "check hydrate", want: "hydrate"},
		"check comes second":                {available: "check other", want: "check"},
		"the command's own defaults":        {available: "check hydrate", defaults: []string{"check", "hydrate"}, want: "check"},
		"the only pipeline":                 {available: "other", defaults: []string{"hydrate"}, want: "other"},
		"a name overrides the defaults":     {available: "hydrate other", named: new("other"), want: "other"},
		"no default exists":                 {available: "check other", defaults: []string{"hydrate"}, wantErr: `"hydrate". The pipelines are: check, other`},
		"a misspelt name gets a suggestion": {available: "hydrate", named: new("hydrat"), wantErr: "Did you mean"},
		"an empty name is not the default":  {available: "hydrate", named: new(""), wantErr: `named ""`},
	} {
		t.Run(name, func(t *testing.T) {
			graphs := map[string]*pipelines.Graph{}
			for name := range strings.FieldsSeq(test.available) {
				graphs[name] = &pipelines.Graph{Name: name}
			}
			graph, err := choosePipeline(graphs, test.named, test.defaults)
			if graph != graphs[test.want] || !hasError(err, test.wantErr) {
				t.Errorf("got %v, %v; want %q, %q", graph, err, test.want, test.wantErr)
			}
		})
	}
}

// hasError reports whether err contains text. An empty text matches only nil.
func hasError(err error, text string) bool {
	if err == nil || text == "" {
		return err == nil && text == ""
	}
	return strings.Contains(err.Error(), text)
}

func TestConfigInTree(t *testing.T) {
	for name, test := range map[string]struct{ files, want string }{
		"no configuration":       {"README.md", ""},
		"sluice.hcl comes first": {"sluice.d/b.hcl sluice.d/a.hcl sluice.hcl", "sluice.hcl sluice.d/a.hcl sluice.d/b.hcl"},
		"only sluice.d":          {"sluice.d/a.hcl", "sluice.d/a.hcl"},
		"other files":            {"other.hcl sluice.d/README.md sluice.d/old/a.hcl sub/sluice.hcl", ""},
	} {
		t.Run(name, func(t *testing.T) {
			content := map[string]string{}
			for name := range strings.FieldsSeq(test.files) {
				content[name] = "# " + name
			}
			files, err := configInTree(sourcetest.Tree(content).Reader())
			var names []string
			for _, file := range files {
				names = append(names, file.Name)
			}
			if got := strings.Join(names, " "); got != test.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

func TestListingMayRunTools(t *testing.T) {
	for config, want := range map[string]bool{
		`plugin "p" { command = ["true"] }`:                                  true,
		"pipeline \"p\" {\n task \"exec\" \"t\" { command = [\"true\"] }\n}": true,
		"pipeline \"p\" {\n task \"exec\" \"t\" { manifests = [] }\n}":       false,
		"pipeline \"p\" {\n task \"render\" \"t\" { applications = [] }\n}":  false,
	} {
		if got := listingMayRunTools(loadHCL(t, config)); got != want {
			t.Errorf("got %v for:\n%s", got, config)
		}
	}
}

func loadHCL(t *testing.T, text string) *hcl.Config {
	t.Helper()
	return hcl.Load(hcl.Input{Files: []hcl.File{{Name: configFile, Text: []byte(text)}}, Getenv: func(string) (string, bool) { return "", false }})
}
