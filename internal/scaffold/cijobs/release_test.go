package cijobs

import (
	"reflect"
	"strings"
	"testing"
)

var digestA, digestB = strings.Repeat("a", 64), strings.Repeat("b", 64)

func TestParseRelease(t *testing.T) {
	got, err := ParseRelease("http://[::1]:8080/a%2Fb/", "1.2.3-rc.1", []string{"sha256:" + strings.ToUpper(digestA)})
	if want := (Release{"http://[::1]:8080/a%2Fb", "v1.2.3-rc.1", []string{digestA}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, url := range []string{"example.com", "https://u:hunter2@example.com", "https://example.com/?token=hunter2", "https://example.com/$HOME", "https://example.com/'", "https://example.com/a\nb"} {
		if _, err := ParseRelease(url, "", nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", url, err)
		}
	}
	for _, version := range []string{"latest", "v1.2", "v1.2.3+dirty", "v0.0.0-20260101000000-abcdefabcdef"} {
		if _, err := ParseRelease("", version, nil); err == nil {
			t.Errorf("%s was accepted", version)
		}
	}
	if _, err := ParseRelease("", "", []string{digestA[1:]}); err == nil {
		t.Error("a short digest was accepted")
	}
}

func TestReleaseDefaults(t *testing.T) {
	old := Release{"https://mirror.example.com/sluice", "v1.0.0", []string{digestA, digestB}}
	for _, host := range []Host{GitHub, GitLab} {
		files, _, err := Generate(host, Repository{Files: tree(), Source: "main", Release: old})
		if err != nil {
			t.Fatal(err)
		}
		jobs := string(files[0].Content)
		for name, c := range map[string]struct {
			flags       Release
			build, jobs string
			want        Release
		}{
			"a release":            {build: "v1.1.0", want: Release{URL: DefaultReleaseURL, Version: "v1.1.0"}},
			"an untagged commit":   {build: "v1.0.1-0.20260101000000-abcdefabcdef", want: Release{URL: DefaultReleaseURL}},
			"jobs of old releases": {build: "devel", jobs: "env:\n  SLUICE_VERSION: latest\n", want: Release{URL: DefaultReleaseURL}},
			"the same release":     {build: "v1.0.0", jobs: strings.ReplaceAll(jobs, "\n", "\r\n"), want: old},
			"a development build":  {build: "devel", jobs: jobs, want: old},
			"an upgrade":           {build: "v1.1.0", jobs: jobs, want: Release{URL: old.URL, Version: "v1.1.0"}},
			"flags":                {flags: Release{"file:///r", "v1.0.0", []string{digestB}}, build: "v1.1.0", jobs: jobs, want: Release{"file:///r", "v1.0.0", []string{digestB}}},
		} {
			if got := c.flags.WithDefaults(c.build, []byte(c.jobs)); !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s, %s: got %v, want %v", host, name, got, c.want)
			}
		}
	}
}

func TestDigestsIn(t *testing.T) {
	r := Release{Version: "v1.0.0"}
	got, err := r.DigestsIn([]byte("\ufeff" + digestA + "  sluice_1.0.0_linux_amd64.tar.gz\r\n" + strings.Repeat("c", 64) + "  sluice_1.0.0_darwin_arm64.tar.gz\n" + digestB + " *sluice_1.0.0_linux_arm64.tar.gz"))
	if err != nil || !reflect.DeepEqual(got, []string{digestA, digestB}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"", "<html>Log in</html>", "$(id)  sluice_1.0.0_linux_amd64.tar.gz", digestA + "  sluice_1.0.1_linux_amd64.tar.gz"} {
		if got, err := r.DigestsIn([]byte(text)); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
