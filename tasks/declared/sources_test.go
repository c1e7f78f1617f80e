package declared

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestValidateLocation(t *testing.T) {
	const url = "https://example.com/charts"
	for _, test := range []struct {
		name   string
		source application.Source
		// setting is the one that is wrong, if any.
		setting string
	}{
		{"a local folder", application.Source{Path: "charts/web"}, ""},
		{"a remote folder", application.Source{RepoURL: url, Path: "."}, ""},
		{"a remote chart", application.Source{RepoURL: url, Chart: "web", TargetRevision: "1.0.0"}, ""},
		{"chart and path", application.Source{RepoURL: url, Chart: "web", TargetRevision: "1.0.0", Path: "web"}, "chart"},
		{"a chart without a repository", application.Source{Chart: "web", TargetRevision: "1.0.0"}, "chart"},
		{"a chart without a version", application.Source{RepoURL: url, Chart: "web"}, "chart"},
		{"neither chart nor path", application.Source{RepoURL: url}, "path"},
		{"a path outside the repository", application.Source{Path: "../web"}, "path"},
		{"a local folder with a version", application.Source{Path: "web", TargetRevision: "v1"}, "version"},
		{"a URL that git would read as a flag", application.Source{RepoURL: "--help", Path: "web"}, "repository"},
	} {
		if setting, problem := validateLocation(test.source, true); setting != test.setting || (problem == "") != (setting == "") {
			t.Errorf("%s: got %q: %q, want an error in %q", test.name, setting, problem, test.setting)
		}
	}
}
