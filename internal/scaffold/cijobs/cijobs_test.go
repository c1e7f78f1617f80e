package cijobs

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// tree makes files from pairs of a name and a text.
func tree(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

func TestUnsafeBranchNamesAreRejected(t *testing.T) {
	for _, name := range []string{`a"b`, "$(id)", "${{x}}", "a*", "-a", "a`b", "a;b"} {
		if _, _, err := Generate(GitLab, Repository{Files: tree(), Source: "main", Pinned: []string{name}}); err == nil || !strings.Contains(err.Error(), "can't be named") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestGiteaJobsTurnNoWorkflowOff(t *testing.T) {
	for want, files := range map[string]fstest.MapFS{
		".gitea/workflows/sluice.yml":   tree(".github/workflows/sluice.yml", "", ".github/CODEOWNERS", ""),
		".github/workflows/sluice.yml":  tree(".github/workflows/lint.yml", ""),
		".forgejo/workflows/sluice.yml": tree(".forgejo/workflows/lint.yml", "", ".gitea/workflows/lint.yml", ""),
	} {
		if got := Paths(Gitea, files); got[0] != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestArtifactActionSuitsTheServer(t *testing.T) {
	for want, origins := range map[string][]string{
		"upload-artifact@v4": {"", "/srv/a.b/c", "fleet.git/", "https://GitHub.com/o/r", "git@github.com:o/r.git", "ssh://git@ssh.github.com:443/o/r", "https://acme.ghe.com/o/r", "work:o/r", "git@github.com-work:o/r"},
		"upload-artifact@v3": {"https://github.example.com/o/r", "git@git.example.com:o/r.git", "https://user:password@github.company.com:8443/o/r"},
	} {
		for _, origin := range origins {
			files, _, err := Generate(GitHub, Repository{Files: tree(), Source: "main", Origin: origin})
			if err != nil {
				t.Fatal(err)
			}
			if text := string(files[0].Content); strings.Count(text, want) != strings.Count(text, "upload-artifact@") {
				t.Errorf("%s: not every job has %s", origin, want)
			}
		}
	}
}
