package appset

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestPathspecsMatchLikeGit(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	git := func(stdin string, args ...string) (string, error) {
		cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.Output()
		return string(out), err
	}
	var index string
	for _, name := range []string{"a.json", "ab", "a/a.json", "a/b/a.json", "a/b/b", "a/.b/a", "b/a", "b/*", "b/[a]/b", "b/a-b"} {
		files[name] = ""
		index += "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t" + name + "\n"
	}
	if _, err := git("", "init", "--object-format=sha1"); err != nil {
		t.Fatal(err)
	}
	if _, err := git(index, "update-index", "--index-info"); err != nil {
		t.Fatal(err)
	}

	tree, random, matching := sourcetest.Tree(files), rand.New(rand.NewPCG(1, 2)), 0
	tokens := []string{"a", "b", "a/", "b/", "/", "./", "*", "*", "**", "?", ".json", "[a]", "[!a]", "[a-b]", "[[:alpha:]]", `\*`, "-"}
	rounds := 200
	if testing.Short() {
		rounds = 40
	}
	for range rounds {
		pattern := ""
		for range 1 + random.IntN(4) {
			pattern += tokens[random.IntN(len(tokens))]
		}
		listed, refused := git("", "ls-files", "--", pattern)
		got, err := byPathspec(tree, pattern)
		slices.Sort(got)
		if want := strings.Fields(listed); !slices.Equal(got, want) || (err == nil) != (refused == nil) {
			t.Errorf("%q: got %q, %v; git lists %q, %v", pattern, got, err, want, refused)
		}
		matching += min(1, len(got))
	}
	if matching < rounds*15/100 {
		t.Errorf("only %d patterns match anything", matching)
	}
}
